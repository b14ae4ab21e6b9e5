//! Finds the resource for each kind of a job: one that the server has, or that a CRD of the job adds.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::item::Item;
use super::plan::Plan;
use super::{Engine, is_about_the_server};
use crate::apply::order::{Tier, is_built_in, tier};
use crate::apply::{Job, Verb};
use crate::base::failure::{Failure, Retry};
use crate::base::object::{Fields, Id, group_of};
use crate::client::{CONCURRENCY, Client};
use crate::cluster::discovery::{self, Query, Resource};

/// A kind's resource and whether it is served yet, or the problem with that kind.
pub type Found = Result<(Rc<Resource>, bool), Failure>;

pub struct Kinds<'a> {
    job: Job<'a>,
    client: &'a Client,
    /// What the server answered about each `apiVersion`.
    served: HashMap<String, Result<Vec<Rc<Resource>>, Failure>>,
    /// What the job's own CRDs define.
    defined: Vec<Rc<Resource>>,
    found: HashMap<(String, String, bool), Found>,
}

impl<'a> Kinds<'a> {
    pub async fn of(job: Job<'a>, client: &'a Client) -> Result<Self, Failure> {
        let manifests = job.operations.iter().map(|operation| &operation.desired.value);
        let definitions =
            manifests.clone().filter(|value| tier(&Id::of(value)) == Tier::Definitions);
        let defined = definitions.flat_map(defined_by).map(Rc::new).collect();
        let mut kinds =
            Self { job, client, served: HashMap::new(), defined, found: HashMap::new() };
        kinds
            .discover(manifests.map(|value| value.text("/apiVersion").to_owned()).collect())
            .await?;
        Ok(kinds)
    }

    pub async fn find(&mut self, id: &Id, verb: Verb) -> Result<Found, Failure> {
        let question = (id.api_version.clone(), id.kind.clone(), verb.deletes());
        if let Some(found) = self.found.get(&question) {
            return Ok(found.clone());
        }
        let found = self.resolve(id, verb.deletes()).await?;
        self.found.insert(question, found.clone());
        Ok(found)
    }

    async fn discover(&mut self, mut wanted: BTreeSet<String>) -> Result<(), Failure> {
        wanted.retain(|api_version| !self.served.contains_key(api_version));
        let client = self.client;
        let ask = async |api_version: String| match discovery::resources(client, &api_version).await
        {
            Err(failure) if is_about_the_server(&failure) => Err(failure),
            answer => Ok((
                api_version,
                answer.map(|kinds| kinds.into_iter().flatten().map(Rc::new).collect()),
            )),
        };
        let answers: Vec<_> =
            stream::iter(wanted).map(ask).buffer_unordered(CONCURRENCY).try_collect().await?;
        self.served.extend(answers);
        Ok(())
    }

    async fn resolve(&mut self, id: &Id, deletes: bool) -> Result<Found, Failure> {
        let is_it = |resource: &&Rc<Resource>| {
            resource.kind == id.kind && resource.api_version == id.api_version
        };
        let served = self.served[&id.api_version].as_ref().map(|kinds| kinds.iter().find(is_it));
        match (served, self.defined.iter().find(is_it)) {
            (Err(unanswered), _) => return Ok(Err(unanswered.clone())),
            (Ok(Some(resource)), _) => return Ok(Ok((resource.clone(), true))),
            (_, Some(resource)) if !deletes => return Ok(Ok((resource.clone(), false))),
            _ => {}
        }
        let group = group_of(&id.api_version);
        let mut versions = discovery::api_versions(self.client).await?;
        versions.push("v1".to_owned());
        // The kinds of `extensions` moved to other groups, and took their objects with them.
        versions.retain(|other| {
            group_of(other) == group || (group == "extensions" && is_built_in(group_of(other)))
        });
        self.discover(versions.iter().cloned().collect()).await?;
        let mut elsewhere = None;
        for version in &versions {
            match &self.served[version] {
                Ok(kinds) => {
                    elsewhere = elsewhere.or(kinds.iter().find(|resource| resource.kind == id.kind))
                }
                Err(unanswered) => return Ok(Err(unanswered.clone())),
            }
        }
        let mut missing = discovery::missing(&format!("{} in {}", id.kind, id.api_version));
        if is_built_in(group) {
            missing.retry = Retry::Never;
        }
        Ok(match elsewhere {
            // An object outlives the version in which it was written.
            Some(resource) if deletes => Ok((resource.clone(), true)),
            Some(resource) => {
                missing.fix =
                    format!("Write it for {}, which this server has.", resource.api_version);
                Err(missing)
            }
            None if deletes => Ok((assumed(id), false)),
            None if self.job.settings.check_mode && !is_built_in(group) => {
                let assumption = "Check mode assumes that an earlier task adds it.";
                self.job.changes.warn(format!("{} {assumption}", missing.msg));
                Ok((assumed(id), false))
            }
            None => Err(missing),
        })
    }
}

impl Engine<'_> {
    /// The object that `item` names, if it exists and only its version is yet to be defined.
    pub async fn in_another_version(&self, item: &Item<'_>) -> Result<Option<Value>, Failure> {
        let before = |own: &Item| self.progress.plan(&own.key, Plan::live)?;
        let definition = self.bundle.definition_of(item).filter(|_| !item.served).and_then(before);
        let Some(resource) = definition.and_then(|live| defined_by(&live).pop()) else {
            return Ok(None);
        };
        let query = Query::new(resource, item.id.namespace.as_deref());
        let mut live = query.get(self.client, &item.id.name).await?;
        live.iter_mut().for_each(|it| it["apiVersion"] = item.id.api_version.as_str().into());
        Ok(live)
    }
}

/// A stand-in for a kind that nothing describes. No request is made for it.
fn assumed(id: &Id) -> Rc<Resource> {
    Rc::new(Resource {
        api_version: id.api_version.clone(),
        kind: id.kind.clone(),
        plural: String::new(),
        namespaced: id.namespace.is_some(),
        has_status: false,
        aliases: Vec::new(),
    })
}

/// The resources that a CRD makes the server serve.
pub fn defined_by(definition: &Value) -> Vec<Resource> {
    let spec = &definition["spec"];
    let resource = |name: &str, version: &Value| Resource {
        api_version: format!("{}/{name}", spec.text("/group")),
        kind: spec.text("/names/kind").to_owned(),
        plural: spec.text("/names/plural").to_owned(),
        namespaced: spec["scope"] != "Cluster",
        has_status: [version, spec]
            .iter()
            .any(|part| part.pointer("/subresources/status").is_some()),
        aliases: Vec::new(),
    };
    match spec["version"].as_str().filter(|_| spec["versions"].is_null()) {
        Some(only) => vec![resource(only, spec)],
        None => (spec.list("/versions").iter().filter(|version| version["served"] == true))
            .map(|version| resource(version.text("/name"), version))
            .collect(),
    }
}
