//! `kube_info`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, options};
use crate::base::failure::{Cause, Failure};
use crate::base::retry::Stop;
use crate::client::Client;
use crate::cluster::Session;
use crate::cluster::discovery;
use crate::cluster::discovery::Query;
use crate::kubeconfig::Options;

#[derive(Deserialize)]
struct Args {
    kind: String,
    api_version: Option<String>,
    name: Option<String>,
    namespace: Option<String>,
    #[serde(default)]
    label_selectors: Vec<String>,
    #[serde(default)]
    field_selectors: Vec<String>,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(args.clone())?;
    let args = tidy(options(args)?)?;
    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let attempt = async |client: &Client| {
        let mut resources = Vec::new();
        for kind in args.kind.split(',') {
            resources.extend(read(client, kind.trim(), &args).await?);
        }
        let mut result = json!({"changed": false});
        result["resources"] = resources.into();
        Ok(result)
    };
    let outcome = session.retry(attempt).await;
    context.connected(session.target(), outcome)
}

fn tidy(mut args: Args) -> Result<Args, Failure> {
    args.api_version.take_if(|given| given.is_empty());
    args.namespace.take_if(|given| given.is_empty());
    for selectors in [&mut args.label_selectors, &mut args.field_selectors] {
        selectors.retain(|selector| !selector.trim().is_empty());
    }
    if let Some((kind, name)) = args.kind.split_once('/').filter(|_| args.name.is_none()) {
        (args.name, args.kind) = (Some(name.to_owned()), kind.to_owned());
    }
    if args.kind.contains('/') || args.kind.split(',').any(|kind| kind.trim().is_empty()) {
        return Err(Failure::arguments(
            "kind must be like ConfigMap, cm, deploy.apps or cm,secret.",
        ));
    }
    // A variable that came out empty must not turn one Secret into all of them.
    if args.name.as_deref() == Some("") {
        return Err(Failure::arguments("name is empty. Leave it out to list."));
    }
    Ok(args)
}

async fn read(client: &Client, kind: &str, args: &Args) -> Result<Vec<Value>, Failure> {
    // On a ready server, a question about an unknown kind is answered and not waited out.
    let not_waited_out = |failure: Failure| {
        if failure.cause == Cause::ApiMissing { failure.retry_briefly() } else { failure }
    };
    let resource =
        discovery::find(client, kind, args.api_version.as_deref()).await.map_err(not_waited_out)?;
    let fallback = args.name.as_ref().map(|_| client.target().default_namespace());
    let query = Query {
        labels: args.label_selectors.clone(),
        fields: args.field_selectors.clone(),
        ..Query::new(resource, args.namespace.as_deref().or(fallback))
    };
    let query = match &args.name {
        Some(name) if query.labels.is_empty() && query.fields.is_empty() => {
            return Ok(Vec::from_iter(query.get(client, name).await?));
        }
        Some(name) => query.named(name),
        None => query,
    };
    Ok(query.list(client, Some).await?.0)
}
