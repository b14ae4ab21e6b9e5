//! A kind as the server serves it, and how the two forms of discovery list one.

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::object::{Fields, group_of};
use crate::client::Request;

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

    /// Whether `other` is this kind, in any version.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        (self.group(), &self.kind) == (other.group(), &other.kind)
    }

    /// An item of a list as a whole object. Those of built-in kinds do not say their kind.
    pub fn complete(&self, mut item: Value) -> Value {
        if let Some(fields) = item.as_object_mut() {
            fields.insert("apiVersion".to_owned(), self.api_version.as_str().into());
            fields.insert("kind".to_owned(), self.kind.as_str().into());
        }
        item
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
}

/// The path below which an API is served.
pub fn root(api_version: &str) -> Vec<&str> {
    match api_version.split_once('/') {
        Some((group, version)) => vec!["apis", group, version],
        None => vec!["api", api_version],
    }
}

/// How a word names a kind, the better way first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// It is its kind, plural or singular.
    Exact,
    Short,
}

/// A kind, with what is needed only to find it.
#[derive(Clone)]
pub struct Entry {
    pub resource: Resource,
    singular: String,
    pub categories: Vec<String>,
}

impl Entry {
    /// The kinds in the `resources` of an `APIResourceList`.
    pub fn all_listed(api_version: &str, listed: &[Value]) -> Vec<Self> {
        let whole = listed.iter().filter(|entry| !entry.text("/name").contains('/'));
        let read = |entry: &Value| {
            let plural = entry.text("/name");
            let is_status =
                |part: &Value| part.text("/name").strip_suffix("/status") == Some(plural);
            let resource = Resource {
                api_version: api_version.to_owned(),
                kind: entry.text("/kind").to_owned(),
                plural: plural.to_owned(),
                namespaced: entry["namespaced"] == true,
                has_status: listed.iter().any(is_status),
                aliases: Vec::new(),
            };
            Self::new(resource, entry.text("/singularName"), entry)
        };
        whole.map(read).collect()
    }

    /// The kinds in the `resources` of one version in an `APIGroupDiscoveryList`.
    pub fn all_aggregated(api_version: &str, listed: &[Value]) -> Vec<Self> {
        // An entry without a kind only holds subresources.
        let whole = listed.iter().filter(|entry| !entry.text("/responseKind/kind").is_empty());
        let read = |entry: &Value| {
            let mut parts = entry.list("/subresources").iter();
            let resource = Resource {
                api_version: api_version.to_owned(),
                kind: entry.text("/responseKind/kind").to_owned(),
                plural: entry.text("/resource").to_owned(),
                namespaced: entry["scope"] == "Namespaced",
                has_status: parts.any(|part| part["subresource"] == "status"),
                aliases: Vec::new(),
            };
            Self::new(resource, entry.text("/singularResource"), entry)
        };
        whole.map(read).collect()
    }

    fn new(mut resource: Resource, singular: &str, entry: &Value) -> Self {
        let aliases = entry.texts("/shortNames").into_iter().chain([singular]);
        resource.aliases = aliases.filter(|alias| !alias.is_empty()).map(String::from).collect();
        let categories = entry.texts("/categories").into_iter().map(String::from).collect();
        Self { resource, singular: singular.to_owned(), categories }
    }

    /// How `word` names this kind, if it does.
    pub fn naming(&self, word: &str) -> Option<Naming> {
        let is_word = |name: &String| !name.is_empty() && name.eq_ignore_ascii_case(word);
        if [&self.resource.kind, &self.resource.plural, &self.singular].into_iter().any(is_word) {
            return Some(Naming::Exact);
        }
        self.resource.aliases.iter().any(is_word).then_some(Naming::Short)
    }
}
