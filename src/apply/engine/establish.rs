//! Waits until the CRDs that a job has written can be used.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use super::Engine;
use super::item::Item;
use super::kinds::defined_by;
use crate::apply::Action;
use crate::apply::desired::invalid;
use crate::base::failure::Failure;
use crate::base::object::{Fields, Key};
use crate::base::retry::{POLL, Stop};
use crate::cluster::discovery::{self, Resource};

/// How long definitions may take before they are read for the reason. They can be large.
const USUAL: Duration = Duration::from_secs(1);
/// A small definition is served after about this long. Each further rest is twice the last.
const FIRST_REST: Duration = Duration::from_millis(8);

impl Engine<'_> {
    /// Returns when the kinds of `definitions` are in discovery, which lists only Established ones.
    pub async fn establish(&self, definitions: &[Item<'_>]) -> Result<(), Stop> {
        let unserved = self.bundle.items.iter().filter(|item| !item.served);
        let needed: HashSet<&Key> =
            unserved.filter_map(|item| Some(&self.bundle.definition_of(item)?.key)).collect();
        let is_open = |own: &&Item| {
            needed.contains(&own.key) || self.changes.latest(&own.key) != Some(Action::Unchanged)
        };
        let mut awaited: Vec<(&Item, Resource)> = Vec::new();
        for own in definitions.iter().filter(is_open) {
            awaited.extend(defined_by(&own.desired.value).into_iter().map(|kind| (own, kind)));
        }

        let (mut examined, mut rest) = (Instant::now(), FIRST_REST);
        loop {
            let versions: BTreeSet<String> =
                awaited.iter().map(|(_, kind)| kind.api_version.clone()).collect();
            for version in &versions {
                let served = discovery::resources(self.client, version).await?.unwrap_or_default();
                let is_served =
                    |kind: &Resource| served.iter().any(|own| own.plural == kind.plural);
                awaited.retain(|(_, kind)| kind.api_version != *version || !is_served(kind));
            }
            let Some((definition, kind)) = awaited.first() else { return Ok(()) };
            if examined.elapsed() > USUAL {
                self.check_names(definition).await?;
                examined = Instant::now();
            }
            let not_yet = discovery::missing(&format!("{} in {} yet", kind.kind, kind.api_version));
            self.deadline.back_off(definition.blame(not_yet), rest).await?;
            rest = POLL.min(rest * 2);
        }
    }

    /// The server stores a definition whose names are taken, and only then says so.
    async fn check_names(&self, definition: &Item<'_>) -> Result<(), Failure> {
        let live = self.get(definition).await?.unwrap_or_default();
        let is_clash = |condition: &&serde_json::Value| {
            condition["type"] == "NamesAccepted" && condition["status"] == "False"
        };
        match live.list("/status/conditions").iter().find(is_clash) {
            Some(clash) => Err(definition.blame(invalid(format!(
                "its names clash with another definition's: {}.",
                clash.text("/message")
            )))),
            None => Ok(()),
        }
    }
}
