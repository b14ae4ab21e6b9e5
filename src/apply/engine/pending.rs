//! What the server lacks for a job's objects: what the job will fill in, and what it must wait for.

use std::collections::{BTreeSet, HashSet};

use futures_util::{StreamExt, stream};

use super::Engine;
use super::item::Item;
use super::plan::Plan;
use crate::apply::Action;
use crate::apply::order::Tier;
use crate::apply::refusal::Refusal;
use crate::apply::unblock::Upcoming;
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id, Key};
use crate::client::CONCURRENCY;
use crate::cluster::namespace_request;
use crate::wait::{namespace_missing, namespace_terminating};

/// What the server lacks now and will have by the time an object is written.
#[derive(Default)]
pub struct Pending {
    /// Namespaces that are yet to be created.
    pub namespaces: HashSet<String>,
    /// The CRDs that are yet to be created or changed.
    pub definitions: HashSet<Key>,
    /// Whether the job's accounts, roles and classes are yet to be written.
    pub before_writing: bool,
    /// The job's changes, once an object has been refused for which they may make way.
    pub upcoming: Vec<Upcoming>,
}

impl Pending {
    pub fn lacks_namespace(&self, id: &Id) -> bool {
        id.namespace.as_ref().is_some_and(|name| self.namespaces.contains(name))
    }

    pub fn unblocks(&self, id: &Id, refusal: &Refusal) -> bool {
        self.upcoming.iter().any(|change| change.unblocks(id, refusal))
    }
}

impl Engine<'_> {
    /// Finds what the plans for `ground` have yet to write, and drops from `rest` what has no namespace.
    pub async fn pending(
        &self,
        ground: &[&Item<'_>],
        rest: &mut Vec<&Item<'_>>,
        problems: &mut Vec<Failure>,
    ) -> Result<Pending, Failure> {
        let ground = ground.iter().filter(|item| !item.verb.deletes());
        let action = |item: &Item| self.progress.plan(&item.key, Plan::action);
        let changing = ground.clone().filter(|item| action(item) != Some(Action::Unchanged));
        let own = ground.filter(|item| item.tier == Tier::Namespaces);
        let new = own.clone().filter(|item| matches!(action(item), None | Some(Action::Created)));
        let mut pending = Pending {
            namespaces: new.map(|item| item.id.name.clone()).collect(),
            definitions: changing.map(|item| item.key.clone()).collect(),
            before_writing: true,
            upcoming: Vec::new(),
        };

        let written = rest.iter().filter(|item| !item.verb.deletes());
        let mut others: BTreeSet<&str> =
            written.filter_map(|item| item.id.namespace.as_deref()).collect();
        for namespace in own {
            others.remove(namespace.id.name.as_str());
        }
        let active = self.listed_as_active(&others).await;
        let mut faults = stream::iter(others.into_iter().filter(|name| !active.contains(*name)))
            .map(async |name| (name, self.namespace_fault(name).await))
            .buffered(CONCURRENCY);
        while let Some((name, fault)) = faults.next().await {
            let Some(fault) = fault? else { continue };
            if fault.cause == Cause::NamespaceMissing && self.settings.check_mode {
                self.changes.warn(format!(
                    "{} Check mode assumes that an earlier task creates it.",
                    fault.msg
                ));
                pending.namespaces.insert(name.to_owned());
            } else {
                let inside: Vec<_> = rest
                    .extract_if(.., |item| item.id.namespace.as_deref() == Some(name))
                    .collect();
                // A set's record comes first, but is in none of the user's manifests.
                let first = inside.iter().min_by_key(|item| item.tier == Tier::Records);
                problems.extend(first.map(|item| item.blame(fault)));
            }
        }
        Ok(pending)
    }

    async fn namespace_fault(&self, name: &str) -> Result<Option<Failure>, Failure> {
        Ok(match self.client.find(&namespace_request(name)).await {
            Ok(None) => Some(namespace_missing(name)),
            Ok(Some(live)) => (live.text("/status/phase") == "Terminating")
                .then(|| namespace_terminating(name, &live)),
            // Rights inside a namespace do not include reading it. The dry runs will tell.
            Err(failure) if failure.cause == Cause::Forbidden => None,
            Err(failure) => return Err(failure),
        })
    }
}
