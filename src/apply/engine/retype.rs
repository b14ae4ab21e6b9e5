//! Finds all the values of a manifest that have the wrong type, of which a server names the first.

use super::Engine;
use super::item::Item;
use super::write::{Mode, Write};
use crate::apply::mistyped::{self, Mistyped, SPELLED_OUT};
use crate::apply::refusal::Refusal;

impl Engine<'_> {
    /// Those that `refusal` names, and those that dry runs name once the known ones are corrected.
    pub async fn all_mistyped(&self, item: &Item<'_>, refusal: &Refusal) -> Vec<Mistyped> {
        let mut found = refusal.mistyped().to_vec();
        if !self.has_dry_run() || !item.verb.creates() || item.edit().is_some() {
            return found;
        }
        let mut desired = item.desired.clone();
        while found.len() < SPELLED_OUT
            && let Some(value) = mistyped::corrected(&item.desired.value, &found)
        {
            desired.value = value;
            // A create is decoded and validated before the server sees that the name is taken.
            let twin = Item { desired: &desired, ..item.clone() };
            let Ok(Err(next)) = self.send(&twin, None, &Write::Post, Mode::DryRun).await else {
                break;
            };
            let new = Vec::from_iter(next.mistyped().iter().filter(|it| !found.contains(it)));
            if new.is_empty() {
                break;
            }
            found.extend(new.into_iter().cloned());
        }
        found
    }
}
