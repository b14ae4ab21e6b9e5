//! First plans from what a list has shown, which spares a GET for each object.
//!
//! A listed object is older than one that was just read. That does no harm to a write, which is
//! guarded either way, and a refusal counts only once the object is seen to be still the same.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::item::Item;
use super::pending::Pending;
use super::plan::Plan;
use super::{Engine, is_about_the_server};
use crate::apply::Verb;
use crate::base::failure::Failure;
use crate::base::object::Id;
use crate::base::packed::Packed;
use crate::client::CONCURRENCY;
use crate::cluster::batch::{self, Listed};
use crate::cluster::discovery::Resource;

impl Engine<'_> {
    /// Those of `items` that came with their operation, or that are among many of their kind.
    pub async fn list(&self, items: &[&Item<'_>], pending: &Pending) -> Listed {
        let (mut listed, mut kinds) = (Listed::new(), BTreeMap::new());
        for item in items.iter().filter(|item| item.served && item.subresource().is_none()) {
            if let Some(live) = item.listed.take() {
                listed.insert(item.key.clone(), Some(live));
            } else if !matches!(item.verb, Verb::Evict(_)) && !pending.lacks_namespace(&item.id) {
                let kind = (&item.resource.api_version, &item.resource.kind);
                kinds.entry(kind).or_insert((&item.resource, Vec::new())).1.push(&item.id);
            }
        }
        let lists = stream::iter(kinds.into_values())
            .map(async |(resource, wanted)| batch::read(self.client, resource, &wanted).await);
        listed.extend(lists.buffer_unordered(CONCURRENCY).concat().await);
        listed
    }

    /// Those of the namespaces `names` that a list shows to be open for new objects.
    pub async fn listed_as_active(&self, names: &BTreeSet<&str>) -> HashSet<String> {
        let resource = Resource {
            api_version: "v1".to_owned(),
            kind: "Namespace".to_owned(),
            plural: "namespaces".to_owned(),
            namespaced: false,
            has_status: true,
            aliases: Vec::new(),
        };
        let id = |name| Id::of(&resource.complete(json!({"metadata": {"name": name}})));
        let ids = Vec::from_iter(names.iter().map(id));
        let listed = batch::read(self.client, &resource, &Vec::from_iter(&ids)).await;
        let found = listed.into_values().flatten().map(|live| live.unpack());
        let active = found.filter(|live| live["status"]["phase"] == "Active");
        active.map(|live| Id::of(&live).name).collect()
    }

    /// The plan for `item`, which a list has shown as `listed`.
    pub async fn plan_listed(
        &self,
        item: &Item<'_>,
        listed: Option<Packed>,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        let live = listed.map(|listed| item.resource.complete(listed.unpack()));
        let version = |live: &Option<Value>| {
            live.as_ref().map(|live| live["metadata"]["resourceVersion"].clone())
        };
        let listed_at = version(&live);
        match self.plan_by(item, async || Ok(live), pending).await {
            Err(problem) if !is_about_the_server(&problem) => match self.get(item).await {
                Ok(now) if version(&now) != listed_at => {
                    self.plan_by(item, async || Ok(now), pending).await
                }
                Err(outage) if is_about_the_server(&outage) => Err(outage),
                _ => Err(problem),
            },
            planned => planned,
        }
    }
}
