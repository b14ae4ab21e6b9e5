//! Which objects a call means, read as `oc get` reads them.

use serde_json::Value;

use super::answer;
use super::cluster::Cluster;
use super::legacy;
use crate::apply::object_missing;
use crate::base::failure::{Cause, Evidence, Failure};
use crate::base::object::Id;
use crate::base::retry::Stop;
use crate::cluster::discovery::{Catalog, Resource};
use crate::cluster::selector::{Scope, Selector};

#[derive(Clone, Default)]
pub struct Pick {
    /// One kind or several, by any of their names.
    pub kind: String,
    /// `None` for the context's.
    pub namespace: Option<String>,
    pub all_namespaces: bool,
    pub name: Option<String>,
    pub selector: Option<String>,
    pub field_selector: Option<String>,
}

impl Pick {
    pub fn new(kind: &str, namespace: Option<String>, name: Option<String>) -> Self {
        Self { kind: kind.to_owned(), namespace, name, ..Self::default() }
    }

    /// The `oc` line that would do `verb` to these objects.
    pub fn command(&self, verb: &str) -> String {
        let words = [
            self.name.clone(),
            self.selector.as_ref().map(|selector| format!("--selector={selector}")),
            self.field_selector.as_ref().map(|selector| format!("--field-selector={selector}")),
            (verb == "get").then(|| "-o json".to_owned()),
            match self.all_namespaces {
                true => Some("--all-namespaces".to_owned()),
                false => self.namespace.as_ref().map(|namespace| format!("-n {namespace}")),
            },
        ];
        words
            .into_iter()
            .flatten()
            .fold(format!("oc {verb} {}", self.kind), |line, word| line + " " + &word)
    }

    /// Its kinds on this server. Unless `strict`, those that the server lacks are left out.
    pub async fn resources(
        &self,
        cluster: &Cluster<'_>,
        strict: bool,
    ) -> Result<Vec<Resource>, Failure> {
        let (catalog, mut resources) = (Catalog::new(cluster.client, None), Vec::new());
        for (kind, is_required) in legacy::kinds(&self.kind) {
            match catalog.kind(kind).await {
                Ok(resource) if resources.contains(&resource) => {}
                Ok(resource) => resources.push(resource),
                Err(failure) if failure.cause != Cause::ApiMissing => return Err(failure),
                // On a ready server, a question about an unknown kind is answered and not waited out.
                Err(failure) if strict && is_required => return Err(failure.retry_briefly()),
                Err(failure) if failure.evidence == Evidence::ApiDown => {
                    cluster.changes.warn(failure.msg)
                }
                Err(_) => {}
            }
        }
        Ok(resources)
    }

    pub async fn find(
        &self,
        cluster: &Cluster<'_>,
        resources: &[Resource],
    ) -> Result<Vec<Value>, Failure> {
        let scope = match &self.namespace {
            _ if self.all_namespaces => Scope::All,
            given => given.clone().map_or(Scope::Unstated, Scope::Namespace),
        };
        let selector = Selector {
            name: self.name.clone(),
            scope,
            labels: Vec::from_iter(self.selector.clone()),
            fields: Vec::from_iter(self.field_selector.clone()),
            ..Selector::default()
        };
        selector.refuse_blanks()?;
        let selector = selector.or_in(cluster.client.target().default_namespace());
        selector.read(cluster.client, resources, |object| object).await
    }

    /// The one object that it names, which only in check mode may be missing.
    pub async fn existing(&self, cluster: &Cluster<'_>) -> Result<Option<Value>, Failure> {
        let mut found = self.find(cluster, &self.resources(cluster, true).await?).await?;
        match found.as_slice() {
            [] => {
                let namespace = self.namespace.as_ref().map(|name| format!(" (namespace {name})"));
                let (name, namespace) =
                    (self.name.as_deref().unwrap_or_default(), namespace.unwrap_or_default());
                let missing = object_missing(format!("The {} {name}{namespace}", self.kind));
                cluster.lacks(missing.retry_briefly()).map(|()| None)
            }
            [one] if cluster.call.has_empty_namespace && Id::of(one).namespace.is_some() => {
                let id = Id::of(one);
                let msg =
                    format!("namespace is given but empty, so {id} may not be the one meant.");
                Err(Failure::arguments(msg))
            }
            [_] => Ok(found.pop()),
            _ => Err(Failure::arguments("kind must be one kind.")),
        }
    }

    /// The `module_results` for what was `found`.
    pub fn answer(&self, resources: &[Resource], found: Vec<Value>) -> Value {
        let command = self.command("get");
        match (&self.name, resources) {
            (Some(name), [resource, ..]) if found.is_empty() => {
                answer::missing(&command, resource, name)
            }
            (Some(_), [] | [_]) if found.len() == 1 => answer::found(&command, found),
            _ => answer::listed(&command, found),
        }
    }

    pub async fn read(&self, cluster: &Cluster<'_>) -> Result<Value, Failure> {
        let resources = self.resources(cluster, true).await?;
        Ok(self.answer(&resources, self.find(cluster, &resources).await?))
    }

    pub async fn delete(&self, cluster: &Cluster<'_>) -> Result<Value, Stop> {
        cluster
            .delete(async { self.find(cluster, &self.resources(cluster, false).await?).await })
            .await?;
        Ok(answer::done(&self.command("delete")))
    }
}
