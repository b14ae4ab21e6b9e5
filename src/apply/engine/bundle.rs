//! Finds the resource and the namespace of each of a job's objects, and puts them in order.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::is_about_the_server;
use super::item::Item;
use crate::apply::desired::{Desired, about};
use crate::apply::order::{Tier, is_built_in, tier};
use crate::apply::{Job, State};
use crate::base::failure::{Failure, Retry};
use crate::base::object::{Fields, Id, group_of};
use crate::client::{CONCURRENCY, Client};
use crate::cluster::discovery::{self, Resource};

/// Group, kind, namespace and name: the same object whatever its version.
type Key = (String, String, Option<String>, String);

/// A job's objects in the order of writing.
pub struct Bundle<'a> {
    pub items: Vec<Item<'a>>,
    /// Objects whose kind the server does not have.
    pub problems: Vec<Failure>,
    index: HashMap<Key, usize>,
}

/// What the server answered about each `apiVersion` in the job.
type Served = HashMap<String, Result<Vec<Rc<Resource>>, Failure>>;

impl<'a> Bundle<'a> {
    pub async fn locate(job: &'a Job, client: &Client) -> Result<Self, Failure> {
        let mut ordered: Vec<(Id, &Desired)> =
            job.objects.iter().map(|desired| (Id::of(&desired.value), desired)).collect();
        ordered.sort_by_key(|(id, _)| tier(id));
        if job.settings.state == State::Absent {
            ordered.reverse();
        }
        let mut served = Served::new();
        discover(
            client,
            ordered.iter().map(|(id, _)| id.api_version.clone()).collect(),
            &mut served,
        )
        .await?;
        let definitions = ordered.iter().filter(|(id, _)| tier(id) == Tier::Definitions);
        let defined: Vec<Rc<Resource>> =
            definitions.flat_map(|(_, desired)| defined_by(&desired.value)).map(Rc::new).collect();

        let mut bundle = Self { items: Vec::new(), problems: Vec::new(), index: HashMap::new() };
        let mut kinds = HashMap::new();
        for (position, (mut id, desired)) in ordered.into_iter().enumerate() {
            let kind = (id.api_version.clone(), id.kind.clone());
            if !kinds.contains_key(&kind) {
                kinds.insert(kind.clone(), resolve(job, client, &id, &defined, &mut served).await?);
            }
            match kinds[&kind].clone() {
                Ok((resource, served)) => {
                    let given = job.settings.namespace.as_deref().filter(|name| !name.is_empty());
                    let default =
                        || given.unwrap_or(client.target().default_namespace()).to_owned();
                    id.namespace =
                        resource.namespaced.then(|| id.namespace.take().unwrap_or_else(default));
                    bundle.add(
                        Item {
                            position,
                            desired,
                            tier: tier(&id),
                            id,
                            resource,
                            served,
                            edit: job.settings.edit,
                        },
                        job,
                    );
                }
                Err(problem) => bundle.problems.push(about(&desired.origin, &id, problem)),
            }
        }
        Ok(bundle)
    }

    /// Of two manifests for one object the later wins, as it does when kubectl applies both.
    fn add(&mut self, item: Item<'a>, job: &Job) {
        let (group, kind) = item.id.group_kind();
        let key =
            (group.to_owned(), kind.to_owned(), item.id.namespace.clone(), item.id.name.clone());
        let index = *self.index.entry(key).or_insert(self.items.len());
        let Some(earlier) = self.items.get_mut(index) else { return self.items.push(item) };
        if earlier.desired.value != item.desired.value && job.settings.state != State::Absent {
            let (first, last) = (&earlier.desired.origin, &item.desired.origin);
            job.changes.warn(format!(
                "{} is given at {first} and differently at {last}, which wins.",
                item.id
            ));
        }
        *earlier = item;
    }

    /// The job's own manifest for an object.
    pub fn find(
        &self,
        group: &str,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Option<&Item<'a>> {
        let key = (group.to_owned(), kind.to_owned(), namespace.map(String::from), name.to_owned());
        self.index.get(&key).map(|&index| &self.items[index])
    }

    /// The job's own CRD for the kind of `item`.
    pub fn definition_of(&self, item: &Item) -> Option<&Item<'a>> {
        let name = format!("{}.{}", item.resource.plural, item.resource.group());
        self.find("apiextensions.k8s.io", "CustomResourceDefinition", None, &name)
    }
}

async fn discover(
    client: &Client,
    wanted: BTreeSet<String>,
    served: &mut Served,
) -> Result<(), Failure> {
    let ask = async |api_version: String| match discovery::resources(client, &api_version).await {
        Err(failure) if is_about_the_server(&failure) => Err(failure),
        answer => Ok((
            api_version,
            answer.map(|kinds| kinds.into_iter().flatten().map(Rc::new).collect()),
        )),
    };
    let answers: Served =
        stream::iter(wanted).map(ask).buffer_unordered(CONCURRENCY).try_collect().await?;
    served.extend(answers);
    Ok(())
}

/// The resource for the kind of `id` and whether it is served yet, or the problem with that kind.
async fn resolve(
    job: &Job,
    client: &Client,
    id: &Id,
    defined: &[Rc<Resource>],
    served: &mut Served,
) -> Result<Result<(Rc<Resource>, bool), Failure>, Failure> {
    let is_it = |resource: &&Rc<Resource>| {
        resource.kind == id.kind && resource.api_version == id.api_version
    };
    let absent = job.settings.state == State::Absent;
    match (
        served[&id.api_version].as_ref().map(|kinds| kinds.iter().find(is_it)),
        defined.iter().find(is_it),
    ) {
        (Err(unanswered), _) => return Ok(Err(unanswered.clone())),
        (Ok(Some(resource)), _) => return Ok(Ok((resource.clone(), true))),
        (_, Some(resource)) if !absent => return Ok(Ok((resource.clone(), false))),
        _ => {}
    }
    let group = group_of(&id.api_version);
    let mut versions = discovery::api_versions(client).await?;
    versions.push("v1".to_owned());
    // The kinds of `extensions` moved to other groups, and took their objects with them.
    versions.retain(|other| {
        group_of(other) == group || (group == "extensions" && is_built_in(group_of(other)))
    });
    discover(client, versions.iter().cloned().collect(), served).await?;
    let mut elsewhere = None;
    for version in &versions {
        match &served[version] {
            Ok(kinds) => {
                elsewhere = elsewhere.or(kinds.iter().find(|resource| resource.kind == id.kind))
            }
            Err(unanswered) => return Ok(Err(unanswered.clone())),
        }
    }
    let mut missing = discovery::missing(&format!("{} in {}", id.kind, id.api_version));
    Ok(match elsewhere {
        // An object outlives the version in which it was written.
        Some(resource) if absent => Ok((resource.clone(), true)),
        Some(resource) => {
            missing.fix = format!("Write it for {}, which this server has.", resource.api_version);
            Err(if is_built_in(group) {
                Failure { retry: Retry::Never, ..missing }
            } else {
                missing
            })
        }
        None if absent => Ok((assumed(id), false)),
        None if is_built_in(group) => Err(Failure { retry: Retry::Never, ..missing }),
        None if job.settings.check_mode => {
            job.changes
                .warn(format!("{} Check mode assumes that an earlier task adds it.", missing.msg));
            Ok((assumed(id), false))
        }
        None => Err(missing),
    })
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
