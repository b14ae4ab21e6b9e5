//! The objects that a task is about, described as `kubectl get` takes them.

use serde::Deserialize;
use serde_json::Value;

use super::discovery::{Catalog, Query, Resource};
use crate::base::failure::Failure;
use crate::client::Client;

/// Some objects, by kind, name, labels and fields. It is read from `kube_info`'s options.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Options")]
pub struct Selector {
    /// Each a kind by any of its names, or a category such as `all`.
    pub kinds: Vec<String>,
    /// `None` for the version that the server prefers.
    pub api_version: Option<String>,
    /// `None` for all that match.
    pub name: Option<String>,
    /// Where to look, for the kinds that live in a namespace.
    pub scope: Scope,
    /// Label selectors, which must all match.
    pub labels: Vec<String>,
    /// Field selectors, which must all match.
    pub fields: Vec<String>,
}

/// The namespaces that a selector covers.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Scope {
    /// None was given: the context's for a name, and all of them for a list.
    #[default]
    Unstated,
    /// This one. If it is empty, that counts as none.
    Namespace(String),
    /// All of them.
    All,
}

/// A selector as a task gives it.
#[derive(Default, Deserialize)]
pub struct Options {
    /// One kind, several joined by commas, or `KIND/NAME`.
    pub kind: String,
    pub api_version: Option<String>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub label_selectors: Vec<String>,
    #[serde(default)]
    pub field_selectors: Vec<String>,
}

impl TryFrom<Options> for Selector {
    type Error = &'static str;

    fn try_from(given: Options) -> Result<Self, Self::Error> {
        let (kinds, name) = match (given.kind.split_once('/'), given.name) {
            (Some((kind, name)), None) => (kind, Some(name.to_owned())),
            (_, name) => (given.kind.as_str(), name),
        };
        let kinds: Vec<String> = kinds.split(',').map(|kind| kind.trim().to_owned()).collect();
        if kinds.iter().any(|kind| kind.is_empty() || kind.contains('/')) {
            return Err("kind must be like ConfigMap, cm, deploy.apps or cm,secret.");
        }
        // A variable that came out empty must not turn one Secret into all of them.
        if name.as_deref() == Some("") {
            return Err("name is empty. Check the variable that should give it.");
        }
        Ok(Self {
            kinds,
            api_version: given.api_version.filter(|given| !given.is_empty()),
            name,
            scope: given.namespace.map_or(Scope::Unstated, Scope::Namespace),
            labels: given.label_selectors,
            fields: given.field_selectors,
        })
    }
}

impl Selector {
    /// Keeps to `namespace` unless it states a scope, as kubectl does without `--all-namespaces`.
    #[must_use]
    pub fn or_in(mut self, namespace: &str) -> Self {
        if self.scope != Scope::All && self.stated_namespace().is_none() {
            self.scope = Scope::Namespace(namespace.to_owned());
        }
        self
    }

    /// Refuses an empty namespace or selector, which reading disregards.
    ///
    /// A task that writes calls this first: a variable that came out empty would send its write
    /// to other objects than were meant.
    pub fn refuse_blanks(&self) -> Result<(), Failure> {
        let blank = match &self.scope {
            Scope::Namespace(namespace) if is_blank(namespace) => "The namespace",
            _ if self.labels.iter().any(|terms| is_blank(terms)) => "A label selector",
            _ if self.fields.iter().any(|terms| is_blank(terms)) => "A field selector",
            _ => return Ok(()),
        };
        Err(Failure::arguments(format!("{blank} is empty. Give it a value, or leave it out.")))
    }

    /// Its kinds on this server, each once.
    pub async fn resources(&self, client: &Client) -> Result<Vec<Resource>, Failure> {
        let catalog = Catalog::new(client, self.api_version.as_deref());
        let mut resources: Vec<Resource> = Vec::new();
        for word in &self.kinds {
            for resource in catalog.kinds(word).await? {
                if !resources.contains(&resource) {
                    resources.push(resource);
                }
            }
        }
        Ok(resources)
    }

    /// The question to list or watch its objects of one kind with.
    pub fn query(&self, client: &Client, resource: Resource) -> Query {
        let is_of_context = self.name.is_some() && self.scope != Scope::All;
        let fallback = is_of_context.then(|| client.target().default_namespace());
        let said = |all: &[String]| all.iter().filter(|terms| !is_blank(terms)).cloned().collect();
        let query = Query {
            labels: said(&self.labels),
            fields: said(&self.fields),
            ..Query::new(resource, self.stated_namespace().or(fallback))
        };
        self.name.iter().fold(query, |query, name| query.named(name))
    }

    /// What `keep` makes of each of its objects of the kinds `resources`.
    pub async fn read<T>(
        &self,
        client: &Client,
        resources: &[Resource],
        mut keep: impl FnMut(Value) -> T,
    ) -> Result<Vec<T>, Failure> {
        let selects = self.labels.iter().chain(&self.fields).any(|terms| !is_blank(terms));
        let mut found = Vec::new();
        for resource in resources {
            let query = self.query(client, resource.clone());
            let is_in_one_place = query.namespace.is_some() || !resource.namespaced;
            match &self.name {
                // A user may be allowed to get an object and not to list its kind.
                Some(name) if is_in_one_place && !selects => {
                    found.extend(query.get(client, name).await?.map(&mut keep));
                }
                _ => found.extend(query.list(client, |object| Some(keep(object))).await?.0),
            }
        }
        Ok(found)
    }

    fn stated_namespace(&self) -> Option<&str> {
        match &self.scope {
            Scope::Namespace(namespace) if !namespace.is_empty() => Some(namespace),
            _ => None,
        }
    }
}

/// Refuses the selectors given as `option` if there are none, or if one says nothing.
pub fn refuse_empty(option: &str, selectors: &[String]) -> Result<(), Failure> {
    if selectors.is_empty() || selectors.iter().any(|terms| is_blank(terms)) {
        let msg =
            format!("{option} is empty, or has an empty item. Give it a value, or leave it out.");
        return Err(Failure::arguments(msg));
    }
    Ok(())
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|c| ",=!".contains(c) || c.is_whitespace())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn selector(options: Value) -> Result<Selector, serde_json::Error> {
        Selector::deserialize(options)
    }

    #[test]
    fn a_kind_may_be_a_list_or_carry_the_name() {
        let pair = selector(json!({"kind": "cm, secret/a", "timeout": 5})).unwrap();
        assert_eq!((pair.kinds, pair.name), (vec!["cm".into(), "secret".into()], Some("a".into())));
        for (kind, name) in
            [("", None), ("cm,", None), ("cm/", None), ("cm/a", Some("b")), ("cm", Some(""))]
        {
            assert!(selector(json!({"kind": kind, "name": name})).is_err(), "{kind} {name:?}");
        }
    }

    #[test]
    fn what_came_out_empty_is_disregarded_in_reading_and_refused_in_writing() {
        let blanks = [
            ("namespace", json!("")),
            ("label_selectors", json!([" "])),
            ("field_selectors", json!([""])),
            ("field_selectors", json!(["="])),
        ];
        for (option, blank) in blanks {
            let selector = selector(json!({"kind": "cm", option: blank})).unwrap();
            assert!(selector.refuse_blanks().is_err(), "{option}");
            assert_eq!(selector.or_in("a").scope, Scope::Namespace("a".into()));
        }
        assert_eq!(
            selector(json!({"kind": "cm", "namespace": "b"})).unwrap().refuse_blanks(),
            Ok(())
        );
    }
}
