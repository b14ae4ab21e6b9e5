//! `kube_info`, which also answers for the lookup.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::context::extend;
use super::{Context, options};
use crate::base::failure::{Cause, Evidence, Failure};
use crate::base::retry::Stop;
use crate::client::diagnosis::answer;
use crate::client::{Client, Request};
use crate::cluster::Session;
use crate::cluster::discovery::{self, Resource};
use crate::cluster::selector::Selector;
use crate::kubeconfig::Options;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    allow_missing_kind: bool,
    cluster_info: Option<ClusterInfo>,
}

/// What the lookup can ask about the server itself. Any user may.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ClusterInfo {
    Version,
    ApiGroups,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(args.clone())?;
    let Extras { allow_missing_kind, cluster_info } = options(args.clone())?;
    let selector: Selector =
        if cluster_info.is_some() { Selector::default() } else { options(args)? };
    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let attempt = async |client: &Client| {
        Ok(match cluster_info {
            Some(subject) => json!({"changed": false, "cluster_info": subject.read(client).await?}),
            None => objects(&selector, allow_missing_kind, client).await?,
        })
    };
    let outcome = session.retry(attempt).await;
    let warnings = session.client().map(Client::warnings).filter(|heard| !heard.is_empty());
    let warnings = Map::from_iter(warnings.map(|heard| ("warnings".to_owned(), heard.into())));
    context.connected(session.target(), extend(outcome, warnings))
}

impl ClusterInfo {
    async fn read(self, client: &Client) -> Result<Value, Failure> {
        Ok(match self {
            Self::Version => {
                // The answer is no Kubernetes object: it has no `kind`.
                let response = client.send(&Request::get("version")).await?;
                let version = response.json().filter(|it| it["gitVersion"].is_string());
                let version = version.ok_or_else(|| answer::explain(client.target(), &response))?;
                json!({"kubernetes": version})
            }
            Self::ApiGroups => {
                let served = discovery::api_versions(client).await?;
                let mut groups =
                    Vec::from_iter(served.iter().filter_map(|it| it.split('/').next()));
                groups.dedup();
                groups.into()
            }
        })
    }
}

async fn objects(
    selector: &Selector,
    allow_missing_kind: bool,
    client: &Client,
) -> Result<Value, Failure> {
    let explain = |failure| not_waited_out(failure);
    let (resources, api_found) = match selector.resources(client).await {
        Err(failure) if allow_missing_kind && failure.evidence == Evidence::UnknownKind => {
            (installed(selector, client).await.map_err(explain)?, false)
        }
        all => (all.map_err(explain)?, true),
    };
    let mut result = json!({"changed": false, "api_found": api_found});
    result["resources"] = selector.read(client, &resources, |object| object).await?.into();
    Ok(result)
}

/// Those of the selector's kinds that the server has.
async fn installed(selector: &Selector, client: &Client) -> Result<Vec<Resource>, Failure> {
    let mut rest = Selector { kinds: Vec::new(), ..selector.clone() };
    for kind in &selector.kinds {
        match (Selector { kinds: vec![kind.clone()], ..selector.clone() }).resources(client).await {
            Ok(_) => rest.kinds.push(kind.clone()),
            Err(failure) if failure.evidence == Evidence::UnknownKind => {}
            Err(failure) => return Err(failure),
        }
    }
    rest.resources(client).await
}

/// On a ready server, a question about an unknown kind is answered and not waited out.
fn not_waited_out(mut failure: Failure) -> Failure {
    if failure.evidence == Evidence::UnknownKind {
        failure.fix += " To get no objects in place of this failure, set allow_missing_kind: true.";
    }
    if failure.cause == Cause::ApiMissing { failure.retry_briefly() } else { failure }
}
