//! The objects that `kube_patch` or `kube_delete` is for.

use serde::Deserialize;
use serde_json::Value;

use super::options;
use crate::apply::{Operation, Verb};
use crate::base::failure::Failure;
use crate::base::object::Id;
use crate::client::Client;
use crate::cluster::selector::{Scope, Selector, refuse_empty};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reach {
    all: bool,
    all_namespaces: bool,
}

/// A selector that no variable which came out empty can have widened.
pub struct Targets(pub Selector);

impl Targets {
    pub fn new(args: &Value) -> Result<Self, Failure> {
        let mut selector: Selector = options(args.clone())?;
        let Reach { all, all_namespaces } = options(args.clone())?;
        selector.refuse_blanks()?;
        for (option, given) in
            [("label_selectors", &selector.labels), ("field_selectors", &selector.fields)]
        {
            if !args[option].is_null() {
                refuse_empty(option, given)?;
            }
        }
        let is_aimed = selector.name.is_some() || selector.labels.len() + selector.fields.len() > 0;
        let fault = match () {
            () if selector.name.as_ref().is_some_and(|name| name.trim().is_empty()) => {
                "name is empty."
            }
            () if !is_aimed && !all => {
                "Give name or a selector, or all: true for every object of the kind."
            }
            () if is_aimed && all => "all does not go with name or selectors.",
            () if all_namespaces && selector.scope != Scope::Unstated => {
                "all_namespaces does not go with namespace."
            }
            () => {
                if all_namespaces {
                    selector.scope = Scope::All;
                }
                return Ok(Self(selector));
            }
        };
        Err(Failure::arguments(fault))
    }

    /// `verb` for each object that matches now, or for the named one whether or not it exists.
    pub async fn operations(&self, client: &Client, verb: Verb) -> Result<Vec<Operation>, Failure> {
        let selector = self.0.clone().or_in(client.target().default_namespace());
        let resources = selector.resources(client).await?;
        let selects = selector.labels.len() + selector.fields.len() > 0;
        let named = match (&selector.name, &selector.scope, resources.as_slice()) {
            (Some(name), Scope::Namespace(namespace), [resource]) if !selects => Some(Id {
                api_version: resource.api_version.clone(),
                kind: resource.kind.clone(),
                namespace: resource.namespaced.then(|| namespace.clone()),
                name: name.clone(),
            }),
            _ => None,
        };
        // A patch is for whichever object has the name when it is made.
        let found = match named {
            Some(_) if !verb.deletes() => Vec::new(),
            _ => {
                selector.read(client, &resources, |live| Operation::on_listed(verb, &live)).await?
            }
        };
        match named.filter(|_| found.is_empty()) {
            Some(id) => Ok(vec![Operation::named(verb, &id)?]),
            None => found.into_iter().collect(),
        }
    }
}
