//! Reading a collection page by page.

use http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::discovery::Resource;
use crate::base::failure::{Evidence, Failure};
use crate::client::diagnosis::answer;
use crate::client::{Client, Request};
use crate::yaml::json;

/// How many objects one page asks for, as in kubectl.
const PAGE: usize = 500;
/// By what a page is divided when it cannot be read to its end.
const SHRINKAGE: usize = 8;

#[derive(Deserialize)]
#[serde(bound = "O: DeserializeOwned")]
pub(super) struct Page<O> {
    #[serde(default)]
    pub metadata: PageMetadata,
    /// Null in an empty list, but never left out: a proxy's `{}` is no list.
    #[serde(deserialize_with = "Option::deserialize")]
    pub items: Option<Vec<O>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PageMetadata {
    resource_version: Option<String>,
    pub r#continue: Option<String>,
    /// The server does not count them under a selector.
    pub remaining_item_count: Option<usize>,
}

/// Some objects of one kind.
#[derive(Clone, Debug)]
pub struct Query {
    /// Their kind.
    pub resource: Resource,
    /// `None` for all namespaces.
    pub namespace: Option<String>,
    /// Label selectors, which must all match.
    pub labels: Vec<String>,
    /// Field selectors, which must all match.
    pub fields: Vec<String>,
}

impl Query {
    /// Every object of a kind in `namespace`, which a kind of the whole cluster ignores.
    pub fn new(resource: Resource, namespace: Option<&str>) -> Self {
        let namespace = namespace.filter(|_| resource.namespaced).map(String::from);
        Self { resource, namespace, labels: Vec::new(), fields: Vec::new() }
    }

    /// Narrows the query to one name.
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        self.fields.push(format!("metadata.name={}", escaped(name)));
        self
    }

    /// Narrows the query to the objects of any other name.
    #[must_use]
    pub fn except(mut self, name: &str) -> Self {
        self.fields.push(format!("metadata.name!={}", escaped(name)));
        self
    }

    /// The request for the collection, with the selectors.
    pub fn request(&self) -> Request {
        let request = self.resource.request(Method::GET, self.namespace.as_deref(), None);
        let selectors = [("labelSelector", &self.labels), ("fieldSelector", &self.fields)];
        let given = selectors.into_iter().filter(|(_, terms)| !terms.is_empty());
        given.fold(request, |request, (key, terms)| request.query(key, terms.join(",")))
    }

    /// The request for the page at `token`, which is empty for the first.
    pub(super) fn page(&self, limit: Option<usize>, token: &str) -> Request {
        let mut request = self.request();
        if let Some(limit) = limit {
            request = request.query("limit", limit.to_string());
        }
        if token.is_empty() { request } else { request.query("continue", token) }
    }

    /// The object called `name`, if there is one. The selectors play no part.
    pub async fn get(&self, client: &Client, name: &str) -> Result<Option<Value>, Failure> {
        client
            .find(&self.resource.request(Method::GET, self.namespace.as_deref(), Some(name)))
            .await
    }

    /// What `keep` makes of each object, and the version from which to watch them.
    ///
    /// Only one page is held at a time. The pages are all of one moment.
    pub async fn list<T>(
        &self,
        client: &Client,
        mut keep: impl FnMut(Value) -> Option<T>,
    ) -> Result<(Vec<T>, String), Failure> {
        let complete = |item: Map<String, Value>| keep(self.resource.complete(item.into()));
        self.list_as(client, complete).await
    }

    /// As [`Self::list`], but each object is read as an `O`, which may leave most of it out.
    pub async fn list_as<O: DeserializeOwned, T>(
        &self,
        client: &Client,
        mut keep: impl FnMut(O) -> Option<T>,
    ) -> Result<(Vec<T>, String), Failure> {
        let (mut kept, mut token, mut limit) = (Vec::new(), String::new(), Some(PAGE));
        loop {
            let response = match client.send(&self.page(limit, &token)).await {
                // A path that keeps breaking in the middle of a page may still carry a smaller one.
                Err(failure) if failure.evidence == Evidence::CutShort && limit > Some(1) => {
                    limit = limit.map(|limit| limit.div_ceil(SHRINKAGE));
                    continue;
                }
                response => response?,
            };
            // That moment has been compacted away. Paging again might lose the same race.
            if response.code == 410 && limit.is_some() {
                (kept, token, limit) = (Vec::new(), String::new(), None);
                continue;
            }
            let page = json::from_slice(&response.body).ok().filter(|_| response.is_success());
            let Page::<O> { metadata, items } =
                page.ok_or_else(|| answer::explain(client.target(), &response))?;
            kept.extend(items.into_iter().flatten().filter_map(&mut keep));
            token = metadata.r#continue.unwrap_or_default();
            if token.is_empty() {
                return Ok((kept, metadata.resource_version.unwrap_or_default()));
            }
        }
    }
}

/// `value` as a field selector takes it.
fn escaped(value: &str) -> String {
    value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=")
}
