//! Which kinds a server has, and where they live.
//!
//! One dead aggregated API breaks full discovery, so only the groups in question are asked.

use futures_util::{StreamExt, stream};
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use super::query::Query;
use crate::base::failure::{Cause, Evidence, Failure, Stage};
use crate::base::object::{Fields, group_of};
use crate::client::{CONCURRENCY, Client, Request};

/// A kind as the server serves it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resource {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Such as `deployments`.
    pub plural: String,
    /// Whether its objects live in a namespace.
    pub namespaced: bool,
    /// Whether its `status` is written apart from the rest.
    pub has_status: bool,
    /// Its singular and short names.
    pub aliases: Vec<String>,
}

impl Resource {
    /// Its API group. The core group is empty.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// A request for one object, or without `name` for the collection.
    pub fn request(&self, method: Method, namespace: Option<&str>, name: Option<&str>) -> Request {
        let mut path = root(&self.api_version);
        if let Some(namespace) = namespace.filter(|_| self.namespaced) {
            path.extend(["namespaces", namespace]);
        }
        path.push(&self.plural);
        Request::new(method, path.into_iter().chain(name))
    }

    fn answers_to(&self, name: &str) -> bool {
        let mut names = [&self.kind, &self.plural].into_iter().chain(&self.aliases);
        names.any(|own| own.eq_ignore_ascii_case(name))
    }
}

fn root(api_version: &str) -> Vec<&str> {
    match api_version.split_once('/') {
        Some((group, version)) => vec!["apis", group, version],
        None => vec!["api", api_version],
    }
}

/// The kinds of `api_version`, or `None` if the server does not serve it.
pub async fn resources(
    client: &Client,
    api_version: &str,
) -> Result<Option<Vec<Resource>>, Failure> {
    let response = client.send(&Request::new(Method::GET, root(api_version))).await?;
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
    let listed = client.object(&response)?;
    let whole = listed.list("/resources").iter().filter(|entry| !entry.text("/name").contains('/'));
    let resource = |entry: &Value| Resource {
        api_version: api_version.to_owned(),
        kind: entry.text("/kind").to_owned(),
        plural: entry.text("/name").to_owned(),
        namespaced: entry["namespaced"] == true,
        has_status: listed
            .list("/resources")
            .iter()
            .any(|part| part.text("/name").strip_suffix("/status") == entry["name"].as_str()),
        aliases: entry
            .texts("/shortNames")
            .into_iter()
            .chain(entry["singularName"].as_str())
            .filter(|alias| !alias.is_empty())
            .map(String::from)
            .collect(),
    };
    Ok(Some(whole.map(resource).collect()))
}

/// Every `apiVersion` outside the core group, in the server's order of preference.
pub async fn api_versions(client: &Client) -> Result<Vec<String>, Failure> {
    let listed = client.fetch(&Request::get("apis")).await?;
    let versions = listed.list("/groups").iter().flat_map(|group| group.list("/versions"));
    Ok(versions.map(|version| version.text("/groupVersion").to_owned()).collect())
}

/// Finds a kind by any name that kubectl takes: `ConfigMap`, `cm`, `deploy.apps`, `jobs.v1.batch`.
pub async fn find(
    client: &Client,
    kind: &str,
    api_version: Option<&str>,
) -> Result<Resource, Failure> {
    let (name, qualifier) = kind.split_once('.').unwrap_or((kind, ""));
    let search = async |api_version: &str| {
        let served = resources(client, api_version).await?.unwrap_or_default();
        Ok::<_, Failure>(served.into_iter().find(|resource| resource.answers_to(name)))
    };
    if let Some(api_version) = api_version {
        return search(api_version)
            .await?
            .ok_or_else(|| missing(&format!("{kind} in {api_version}")));
    }
    if matches!(qualifier, "" | "v1" | "v1.")
        && let Some(found) = search("v1").await?
    {
        return Ok(found);
    }
    let mut candidates = api_versions(client).await?;
    candidates.retain(|candidate| qualifies(candidate, &qualifier.to_ascii_lowercase()));
    let mut searches =
        stream::iter(&candidates).map(|candidate| search(candidate)).buffered(CONCURRENCY);
    let mut unanswered = None;
    while let Some(outcome) = searches.next().await {
        match outcome {
            Ok(Some(found)) => return Ok(found),
            Ok(None) => {}
            Err(failure) => unanswered = Some(failure),
        }
    }
    // The kind may be in the group that gave no answer.
    Err(unanswered.map_or_else(
        || missing(kind),
        |mut failure| {
            failure.msg = format!("No API that answers has the kind {kind}. {}", failure.msg);
            failure
        },
    ))
}

/// Whether `qualifier` is this API's group, the start of it, or its `version.group`.
fn qualifies(api_version: &str, qualifier: &str) -> bool {
    let (group, version) = api_version.split_once('/').unwrap_or_default();
    qualifier.is_empty()
        || format!("{group}.").starts_with(&format!("{qualifier}."))
        || qualifier == format!("{version}.{group}")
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

/// The server's minor version: 34 for 1.34.
pub async fn minor_version(client: &Client) -> Result<u32, Failure> {
    let version = client.fetch(&Request::get("version")).await?;
    let minor = version.text("/gitVersion").split('.').nth(1).and_then(|minor| minor.parse().ok());
    // Some builds leave gitVersion at v0.0.0, and some write the minor as "11+".
    let stated = version.text("/minor").trim_end_matches('+').parse().ok();
    Ok(stated.or(minor).unwrap_or_default())
}
