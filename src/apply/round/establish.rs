//! Waits until the CRDs that a job has written can be used.

use futures_util::future::try_join_all;

use super::Round;
use super::bundle::defined_by;
use super::item::Item;
use crate::apply::Action;
use crate::apply::desired::invalid;
use crate::client::{CONCURRENCY, discovery};
use crate::clock::{POLL, Stop};
use crate::failure::{Failure, Outlook, Stage};
use crate::object::Fields;

impl Round<'_> {
    /// Returns when each of `definitions` is Established and in discovery.
    pub async fn establish(&self, definitions: &[Item<'_>]) -> Result<(), Stop> {
        let awaited = self
            .bundle
            .items
            .iter()
            .filter(|item| !item.served)
            .filter_map(|item| self.bundle.definition_of(item));
        let needed: std::collections::HashSet<usize> =
            awaited.map(|definition| definition.position).collect();
        let is_open = |own: &&Item| {
            needed.contains(&own.position)
                || self.ledger.done(own.position) != Some(Action::Unchanged)
        };
        for group in definitions.iter().filter(is_open).collect::<Vec<_>>().chunks(CONCURRENCY) {
            while let Err(failure) =
                try_join_all(group.iter().map(|definition| self.usable(definition))).await
            {
                if failure.stage != Some(Stage::Apis) || failure.outlook != Outlook::Passing {
                    return Err(failure.into());
                }
                self.clock.bide(failure, POLL).await?;
            }
        }
        Ok(())
    }

    async fn usable(&self, definition: &Item<'_>) -> Result<(), Failure> {
        let live = self.get(definition).await?.unwrap_or_default();
        let condition = |name: &str| {
            live.list("/status/conditions").iter().find(|condition| condition["type"] == name)
        };
        if let Some(clash) =
            condition("NamesAccepted").filter(|condition| condition["status"] == "False")
        {
            return Err(definition.blame(invalid(format!(
                "its names clash with another definition's: {}.",
                clash.text("/message")
            ))));
        }
        let not_yet = || definition.blame(discovery::missing("its kind yet"));
        condition("Established")
            .filter(|condition| condition["status"] == "True")
            .ok_or_else(not_yet)?;
        for defined in defined_by(&live) {
            let served = discovery::resources(self.client, &defined.api_version).await?;
            served
                .iter()
                .flatten()
                .find(|resource| resource.plural == defined.plural)
                .ok_or_else(not_yet)?;
        }
        Ok(())
    }
}
