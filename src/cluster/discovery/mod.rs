//! Which kinds a server has, and where they live.
//!
//! One dead aggregated API breaks full discovery, so only the groups in question are asked.

mod catalog;
mod resource;
mod version;

use http::Method;
use serde_json::Value;

pub use super::query::Query;
use crate::base::failure::{Cause, Evidence, Failure, Stage};
use crate::base::object::Fields;
use crate::client::diagnosis::answer;
use crate::client::{Client, Request};
pub use catalog::Catalog;
use resource::Entry;
pub use resource::Resource;
pub use version::minor_version;
pub(super) use version::request as version_request;

/// The kinds of `api_version`, or `None` if the server does not serve it.
pub async fn resources(
    client: &Client,
    api_version: &str,
) -> Result<Option<Vec<Resource>>, Failure> {
    let entries = entries(client, api_version).await?;
    Ok(entries.map(|entries| entries.into_iter().map(|entry| entry.resource).collect()))
}

pub(super) fn kinds_request(api_version: &str) -> Request {
    Request::new(Method::GET, resource::root(api_version))
}

async fn entries(client: &Client, api_version: &str) -> Result<Option<Vec<Entry>>, Failure> {
    let response = client.send(&kinds_request(api_version)).await?;
    if response.code == 404 {
        return Ok(None);
    }
    if response.code == 503 && !response.from_gateway {
        let fix = "Check the APIService of that name and the pods behind its Service.";
        let msg = format!(
            "The API {api_version} is registered but does not answer: {}.",
            response.message()
        );
        return Err(Failure::new(Cause::ApiMissing, msg, fix)
            .at(Stage::Apis)
            .because(Evidence::ApiDown)
            .retry_until_deadline());
    }
    if response.code >= 500 && !response.from_gateway && api_version != "v1" {
        return Err(answer::explain(client.target(), &response).because(Evidence::ApiDown));
    }
    // Some aggregated servers leave the list's `kind` out.
    let listed =
        response.json().filter(|body| response.is_success() && has_list(body, "resources"));
    let listed = listed.ok_or_else(|| answer::explain(client.target(), &response))?;
    Ok(Some(Entry::all_listed(api_version, listed.list("/resources"))))
}

/// Every `apiVersion` outside the core group, in the server's order of preference.
pub async fn api_versions(client: &Client) -> Result<Vec<String>, Failure> {
    group_versions(client, &client.fetch(&Request::get("apis")).await?)
}

fn group_versions(client: &Client, listed: &Value) -> Result<Vec<String>, Failure> {
    if !has_list(listed, "groups") {
        return Err(answer::not_an_object(client.target(), 200));
    }
    let versions = listed.list("/groups").iter().flat_map(|group| group.list("/versions"));
    Ok(versions.map(|version| version.text("/groupVersion").to_owned()).collect())
}

/// Whether `body` has the list `key`, which Go writes as null when it is empty.
fn has_list(body: &Value, key: &str) -> bool {
    body.get(key).is_some_and(|list| list.is_array() || list.is_null())
}

/// Finds a kind by any name that kubectl takes: `ConfigMap`, `cm`, `deploy.apps`, `jobs.v1.batch`.
pub async fn find(
    client: &Client,
    kind: &str,
    api_version: Option<&str>,
) -> Result<Resource, Failure> {
    Catalog::new(client, api_version).kind(kind).await
}

/// The server does not have `what`, though a CRD may yet bring it.
pub fn missing(what: &str) -> Failure {
    Failure::new(
        Cause::ApiMissing,
        format!("The server does not serve {what}."),
        "Check the spelling against `kubectl api-resources`, and that its CustomResourceDefinition or APIService is installed first.",
    )
    .at(Stage::Apis)
.because(Evidence::UnknownKind)
    .retry_until_deadline()
}
