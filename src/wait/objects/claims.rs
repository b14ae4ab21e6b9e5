//! Claims that nothing can bind until a pod uses them.
//!
//! A task that makes one has nothing to wait for. If it also makes the pod, it waits for that.

use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde_json::Value;

use super::explain::core;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::client::{CONCURRENCY, Client, Request};
use crate::cluster::discovery::Query;

const ON_DEMAND: &str = "WaitForFirstConsumer";

/// Those of `names` that are such claims.
pub async fn unused(
    client: &Client,
    query: &Query,
    names: impl Iterator<Item = &String>,
) -> Result<Vec<String>, Failure> {
    if (query.resource.group(), query.resource.kind.as_str()) != ("", "PersistentVolumeClaim") {
        return Ok(Vec::new());
    }
    let ask = async |name: &String| match query.get(client, name).await? {
        Some(claim) if awaits_a_pod(client, &claim).await? => Ok(vec![name.clone()]),
        _ => Ok(Vec::new()),
    };
    stream::iter(names).map(ask).buffer_unordered(CONCURRENCY).try_concat().await
}

async fn awaits_a_pod(client: &Client, claim: &Value) -> Result<bool, Failure> {
    let annotations = &claim["metadata"]["annotations"];
    let class = annotations["volume.beta.kubernetes.io/storage-class"]
        .as_str()
        .unwrap_or(claim.text("/spec/storageClassName"));
    let is_placed = annotations["volume.kubernetes.io/selected-node"].is_string()
        || !claim.text("/spec/volumeName").is_empty();
    if is_placed || class.is_empty() {
        return Ok(false);
    }
    let request =
        Request::new(Method::GET, ["apis", "storage.k8s.io", "v1", "storageclasses", class]);
    match client.find(&request).await {
        // A user who may not read classes can still read what the controller says of the claim.
        Err(failure) if failure.cause == Cause::Forbidden => {}
        class => return Ok(class?.is_some_and(|class| class["volumeBindingMode"] == ON_DEMAND)),
    }
    let fields = vec![
        format!("involvedObject.uid={}", claim.text("/metadata/uid")),
        format!("reason={ON_DEMAND}"),
    ];
    let events = Query { fields, ..core("Event", "events", claim.text("/metadata/namespace")) };
    match events.list(client, |_| Some(())).await {
        Err(failure) if failure.cause == Cause::Forbidden => Ok(false),
        listed => Ok(!listed?.0.is_empty()),
    }
}
