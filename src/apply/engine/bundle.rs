//! Finds where each of a job's objects lives, and puts them in the order of writing.

use std::collections::HashMap;

use super::item::Item;
use super::kinds::Kinds;
use crate::apply::desired::about;
use crate::apply::{Job, Operation, Verb};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Id, Key};
use crate::client::Client;

/// A job's objects in the order of writing.
pub struct Bundle<'a> {
    pub items: Vec<Item<'a>>,
    /// Objects that have no place on this server.
    pub problems: Vec<Failure>,
    /// The namespace of objects that name none.
    pub namespace: String,
    index: HashMap<Key, usize>,
}

impl<'a> Bundle<'a> {
    pub async fn locate(job: Job<'a>, client: &'a Client) -> Result<Self, Failure> {
        let mut kinds = Kinds::of(job, client).await?;
        let given = job.settings.namespace.as_deref().filter(|name| !name.is_empty());
        let namespace = given.unwrap_or(client.target().default_namespace()).to_owned();
        let mut bundle =
            Self { items: Vec::new(), problems: Vec::new(), namespace, index: HashMap::new() };
        for (mut id, operation) in in_order(job.operations) {
            let Operation { verb, ref desired, has_empty_namespace, ref uid, ref listed } =
                *operation;
            let (resource, served) = match kinds.find(&id, verb).await? {
                Ok(found) => found,
                Err(problem) => {
                    bundle.problems.push(about(&desired.origin, &id, problem));
                    continue;
                }
            };
            let falls_back = resource.namespaced && id.namespace.is_none() && given.is_none();
            if falls_back
                && verb.deletes()
                && (has_empty_namespace || job.settings.namespace.is_some())
            {
                bundle.problems.push(about(
                    &desired.origin,
                    &id,
                    empty_namespace(&bundle.namespace),
                ));
                continue;
            }
            let own = id.namespace.take().unwrap_or_else(|| bundle.namespace.clone());
            id.namespace = resource.namespaced.then_some(own);
            let manager = job.settings.field_manager.for_verb(verb);
            bundle.add(
                Item {
                    key: id.key(),
                    verb,
                    manager,
                    desired,
                    uid: uid.as_deref(),
                    listed,
                    patch: job.settings.patch.as_ref().filter(|_| matches!(verb, Verb::Patch)),
                    tier: verb.tier(&id),
                    id,
                    resource,
                    served,
                },
                job,
            );
        }
        Ok(bundle)
    }

    /// Of two manifests for one object the later wins, as it does when kubectl applies both.
    fn add(&mut self, item: Item<'a>, job: Job) {
        let index = *self.index.entry(item.key.clone()).or_insert(self.items.len());
        let Some(earlier) = self.items.get_mut(index) else { return self.items.push(item) };
        if earlier.desired.value != item.desired.value && !item.verb.deletes() {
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
        self.index.get(&Key::new(group, kind, namespace, name)).map(|&index| &self.items[index])
    }

    /// The job's own CRD for the kind of `item`.
    pub fn definition_of(&self, item: &Item) -> Option<&Item<'a>> {
        let name = format!("{}.{}", item.resource.plural, item.resource.group());
        self.find("apiextensions.k8s.io", "CustomResourceDefinition", None, &name)
    }
}

/// Writes go up the tiers, and then deletions down.
fn in_order(operations: &[Operation]) -> Vec<(Id, &Operation)> {
    let mut ordered = Vec::from_iter(
        operations.iter().map(|operation| (Id::of(&operation.desired.value), operation)),
    );
    ordered.sort_by_key(|(id, operation)| (operation.verb.deletes(), operation.verb.tier(id)));
    let writes = ordered.partition_point(|(_, operation)| !operation.verb.deletes());
    ordered[writes..].reverse();
    ordered
}

/// A variable that came out empty must not send a deletion to another namespace.
fn empty_namespace(fallback: &str) -> Failure {
    Failure::new(
        Cause::InvalidArguments,
        "its namespace is given but empty, so it is not deleted.",
        format!(
            "Check the variable that should name the namespace. To delete in {fallback}, name that."
        ),
    )
}
