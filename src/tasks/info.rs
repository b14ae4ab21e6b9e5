//! `kube_info`.

use serde_json::{Map, Value, json};

use super::context::extend;
use super::{Context, options};
use crate::base::failure::{Cause, Failure};
use crate::base::retry::Stop;
use crate::client::Client;
use crate::cluster::Session;
use crate::cluster::selector::Selector;
use crate::kubeconfig::Options;

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(args.clone())?;
    let selector: Selector = options(args)?;
    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let attempt = async |client: &Client| {
        let resources = selector.resources(client).await.map_err(not_waited_out)?;
        let mut result = json!({"changed": false});
        result["resources"] = selector.read(client, &resources, |object| object).await?.into();
        Ok(result)
    };
    let outcome = session.retry(attempt).await;
    let warnings = session.client().map(Client::warnings).filter(|heard| !heard.is_empty());
    let warnings = Map::from_iter(warnings.map(|heard| ("warnings".to_owned(), heard.into())));
    context.connected(session.target(), extend(outcome, warnings))
}

/// On a ready server, a question about an unknown kind is answered and not waited out.
fn not_waited_out(failure: Failure) -> Failure {
    if failure.cause == Cause::ApiMissing { failure.retry_briefly() } else { failure }
}
