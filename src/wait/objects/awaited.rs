//! The objects that a task has written or deleted, and is to wait for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::goal::{Goal, Members, Until};
use super::tracker::Tracker;
use super::{JobHistory, claims, reach};
use crate::base::object::Id;
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::discovery::{Query, Resource};

/// Up to this many objects of a kind and namespace are watched one by one, and more as a whole.
const ONE_BY_ONE: usize = 8;

/// Objects by kind and namespace.
#[derive(Default, Serialize, Deserialize)]
pub struct Awaited(BTreeMap<String, Group>);

#[derive(Serialize, Deserialize)]
struct Group {
    resource: Resource,
    namespace: Option<String>,
    until_gone: bool,
    /// Each with its uid if it is to go: a controller may put a namesake in its place.
    names: BTreeMap<String, Option<String>>,
}

impl Awaited {
    /// Adds an object that is to be ready by the rule of its kind.
    pub fn until_ready(&mut self, resource: &Resource, id: &Id) {
        self.add(resource, id, None);
    }

    /// Adds an object that is to go.
    pub fn until_gone(&mut self, resource: &Resource, id: &Id, uid: &str) {
        self.add(resource, id, Some(uid.to_owned()));
    }

    fn add(&mut self, resource: &Resource, id: &Id, uid: Option<String>) {
        let (namespace, until_gone) = (id.namespace.clone(), uid.is_some());
        let place =
            format!("{} {} {namespace:?} {until_gone}", resource.api_version, resource.plural);
        let blank =
            || Group { resource: resource.clone(), namespace, until_gone, names: BTreeMap::new() };
        self.0.entry(place).or_insert_with(blank).names.insert(id.name.clone(), uid);
    }

    /// Whether there is nothing to wait for.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Waits for all of them.
    pub async fn wait(
        &self,
        client: &Client,
        deadline: &Deadline,
        jobs: &JobHistory,
    ) -> Result<(), Stop> {
        let mut trackers = Vec::new();
        for group in self.0.values() {
            let query = Query::new(group.resource.clone(), group.namespace.as_deref());
            let until = if group.until_gone { Until::Gone } else { Until::Ready };
            let mut names = group.names.clone();
            if until == Until::Ready {
                for unused in claims::unused(client, &query, names.keys()).await? {
                    names.remove(&unused);
                }
            }
            let track = |query, names| {
                Tracker::new(
                    Goal { query, members: Members::Named(names), until: until.clone() },
                    jobs,
                )
            };
            if names.len() > ONE_BY_ONE {
                trackers.push(track(query, names));
            } else {
                trackers.extend(
                    names.into_iter().map(|one| track(query.clone().named(&one.0), [one].into())),
                );
            }
        }
        reach(client, deadline, &trackers).await
    }
}
