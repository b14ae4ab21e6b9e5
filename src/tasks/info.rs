//! `kube_info`.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::context::extend;
use super::{Context, options};
use crate::base::failure::{Cause, Evidence, Failure};
use crate::base::retry::Stop;
use crate::client::Client;
use crate::cluster::Session;
use crate::cluster::discovery::Resource;
use crate::cluster::selector::Selector;
use crate::kubeconfig::Options;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Leniency {
    allow_missing_kind: bool,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(args.clone())?;
    let Leniency { allow_missing_kind } = options(args.clone())?;
    let selector: Selector = options(args)?;
    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let attempt = async |client: &Client| {
        let (resources, api_found) = match selector.resources(client).await {
            Err(failure) if allow_missing_kind && failure.evidence == Evidence::UnknownKind => {
                (installed(&selector, client).await.map_err(not_waited_out)?, false)
            }
            all => (all.map_err(not_waited_out)?, true),
        };
        let mut result = json!({"changed": false, "api_found": api_found});
        result["resources"] = selector.read(client, &resources, |object| object).await?.into();
        Ok(result)
    };
    let outcome = session.retry(attempt).await;
    let warnings = session.client().map(Client::warnings).filter(|heard| !heard.is_empty());
    let warnings = Map::from_iter(warnings.map(|heard| ("warnings".to_owned(), heard.into())));
    context.connected(session.target(), extend(outcome, warnings))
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
        failure.fix += " To ask whether it is, set allow_missing_kind: true and read api_found.";
    }
    if failure.cause == Cause::ApiMissing { failure.retry_briefly() } else { failure }
}
