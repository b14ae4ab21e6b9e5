//! Webhooks and aggregated APIs that are down. /readyz stays ok while they break requests.

use futures_util::future::join_all;
use http::Method;
use serde_json::Value;

use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::client::{Client, Request};

/// Those that this user may see.
pub async fn broken(client: &Client) -> Vec<Failure> {
    let list = async |path| client.fetch(&Request::get(path)).await.unwrap_or_default();
    let (services, mutating, validating) = tokio::join!(
        list("apis/apiregistration.k8s.io/v1/apiservices"),
        list("apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"),
        list("apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"),
    );
    let configurations = mutating.list("/items").iter().chain(validating.list("/items"));
    let webhooks = join_all(configurations.map(|found| dead_webhook(client, found))).await;
    let apis = services.list("/items").iter().filter_map(unavailable);
    webhooks.into_iter().flatten().chain(apis).collect()
}

fn unavailable(service: &Value) -> Option<Failure> {
    let mut conditions = service.list("/status/conditions").iter();
    let down =
        conditions.find(|found| found["type"] == "Available" && found["status"] == "False")?;
    let msg = format!(
        "The APIService {} is not available ({}), which breaks discovery and the deletion of namespaces.",
        service.text("/metadata/name"),
        down.text("/message")
    );
    let fix = "Bring up the pods behind its Service, or delete the APIService if it is left over.";
    Some(Failure::new(Cause::ApiMissing, msg, fix))
}

async fn dead_webhook(client: &Client, configuration: &Value) -> Option<Failure> {
    let mut webhooks = configuration.list("/webhooks").iter();
    let webhook = webhooks.find(|webhook| {
        webhook["failurePolicy"] == "Fail" && webhook["clientConfig"]["service"].is_object()
    })?;
    let service = &webhook["clientConfig"]["service"];
    let (namespace, name) = (service.text("/namespace"), service.text("/name"));
    let get = async |plural| {
        let request =
            Request::new(Method::GET, ["api", "v1", "namespaces", namespace, plural, name]);
        client.find(&request).await.ok().map(Option::unwrap_or_default)
    };
    let (service, endpoints) = tokio::join!(get("services"), get("endpoints"));
    let has_pods = endpoints?.list("/subsets").iter().any(|set| !set.list("/addresses").is_empty());
    if has_pods || service?["spec"]["type"] == "ExternalName" {
        return None;
    }
    let msg = format!(
        "The webhook {} of {} has no ready pod behind the Service {namespace}/{name}, so the writes that it matches fail.",
        webhook.text("/name"),
        configuration.text("/metadata/name")
    );
    let fix =
        "Bring up the pods behind that Service, or remove the configuration if it is left over.";
    Some(Failure::new(Cause::WebhookUnavailable, msg, fix))
}
