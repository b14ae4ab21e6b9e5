//! Plans for an object that exists: dry run, compare, and write only on a difference.

use serde_json::Value;

use super::item::Item;
use super::pending::Pending;
use super::plan::{Plan, Step};
use super::write::{Answer, Mode, Write};
use super::{Engine, STRICT_SINCE};
use crate::apply::compare::{covers, keeps_order};
use crate::apply::diff::drop_made_up;
use crate::apply::last_applied;
use crate::apply::merge::Versions;
use crate::apply::order::is_built_in;
use crate::apply::ownership::Ownership;
use crate::base::failure::{Cause, Failure};
use crate::base::object::remove;

/// How often to start over when the object changes between the read and the dry run.
const REREADS: usize = 4;

impl Engine<'_> {
    pub async fn plan_update(
        &self,
        item: &Item<'_>,
        mut live: Value,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        for _ in 0..REREADS {
            let Some((write, answer)) = self.dry_run_update(item, &live).await? else {
                return Ok(Plan::KEEP);
            };
            let after = match answer {
                Ok(after) if item.same(&live, &after) => return Ok(Plan::KEEP),
                Ok(after) => after,
                Err(refusal) if refusal.is_immutable() => {
                    return self.plan_recreation(item, live, &refusal).await;
                }
                Err(refusal)
                    if refusal.lacks_dry_run() || self.awaits_own(item, &refusal, pending) =>
                {
                    return self.preflight_update(item, live).await;
                }
                Err(refusal) => return Err(self.explain(item, &refusal, &["patch"]).await),
            };
            // The difference may be another writer's, made since the read.
            if after["metadata"]["resourceVersion"] != live["metadata"]["resourceVersion"] {
                match self.get(item).await? {
                    Some(now) if item.same(&now, &live) => live = now,
                    Some(now) => {
                        live = now;
                        continue;
                    }
                    None => break,
                }
            }
            self.check_binding_to_own_role(item, pending).await?;
            return self.settle_update(item, Step::Update(write), live, after);
        }
        Err(keeps_changing())
    }

    /// Chooses how to write and asks what that would give. `None` if it plainly would change nothing.
    async fn dry_run_update(
        &self,
        item: &Item<'_>,
        live: &Value,
    ) -> Result<Option<(Write, Answer)>, Failure> {
        let ownership = Ownership::of(live);
        let body = item.body(Some(live));
        // The body holds its own record, so this also shows that no field has left the manifest.
        if ownership.is_undisturbed() && last_applied::text(&body).is_some() && covers(live, &body)
        {
            return Ok(None);
        }
        let merged = self.merged(item, live);
        // Since it was planned, the object has become one that its edit deletes.
        if merged.is_null() {
            return Err(keeps_changing());
        }
        let is_needless = item.same(live, &merged);
        let hands_over_replicas = body["spec"]["replicas"].is_null() && ownership.was_scaled();
        let suits_apply = ownership.suits_apply() && !hands_over_replicas;
        if self.can_apply(item) && (suits_apply || (self.release < STRICT_SINCE && !is_needless)) {
            match self.send(item, Some(live), &Write::Apply, Mode::DryRun).await? {
                Err(refusal) if self.alone_sees(&refusal) => {
                    return Ok(Some((Write::Apply, Err(refusal))));
                }
                Err(refusal) if refusal.may_be_applys_own() || is_needless => {}
                // An old server's apply never reorders, and order matters to env and init containers.
                Ok(after) if !keeps_order(&after, &body) => {}
                answer if suits_apply => return Ok(Some((Write::Apply, answer))),
                _ => {}
            }
        }
        if is_needless {
            return Ok(None);
        }
        let write = Write::merge(live, &merged);
        if !self.has_dry_run() {
            self.check_rights(item, &["patch"]).await?;
            return Ok(Some((write, Ok(merged))));
        }
        let answer = self.send(item, Some(live), &write, Mode::DryRun).await?;
        Ok(Some((write, answer)))
    }

    /// What `kubectl apply` would make of `live`, before the server's defaults.
    pub fn merged(&self, item: &Item<'_>, live: &Value) -> Value {
        if let Some(edited) = item.edited(live) {
            return edited;
        }
        let ownership = Ownership::of(live);
        let (wanted, mut previous) = (item.body(Some(live)), ownership.previous());
        if item.resource.has_status {
            remove(&mut previous, "/status");
        }
        let versions =
            Versions { live, wanted: &wanted, previous: &previous, foreign: &ownership.foreign() };
        let mut merged = versions.merge(is_built_in(item.resource.group()));
        // A record that no longer fits must not leave an older one standing.
        if let (None, Some(annotations)) =
            (last_applied::text(&wanted), merged["metadata"]["annotations"].as_object_mut())
        {
            annotations.remove(last_applied::KEY);
        }
        merged
    }

    /// The plan that turns `live` into `after`, unless that would take a field from its owner.
    pub fn settle_update(
        &self,
        item: &Item<'_>,
        step: Step,
        live: Value,
        mut after: Value,
    ) -> Result<Plan, Failure> {
        let conflicts = if self.settings.force_conflicts {
            Vec::new()
        } else {
            Ownership::of(&live).conflicts(&after)
        };
        if !conflicts.is_empty() {
            return Err(Failure::new(
                Cause::FieldConflict,
                format!("the manifest changes what others have set: {}.", conflicts.join(", ")),
                "Take those fields out of the manifest to leave them to their owners, or set force_conflicts: true.",
            ));
        }
        drop_made_up(&item.id, &mut after, &live, &item.desired.value);
        Ok(Plan { predicted: self.settings.diff.then_some(after), ..Plan::new(step, Some(live)) })
    }
}

/// Someone else keeps writing the object.
pub fn keeps_changing() -> Failure {
    let fix = "Find what else writes it: its managedFields name each writer.";
    Failure::new(Cause::FieldConflict, "another writer keeps changing it.", fix)
        .retry_until_deadline()
}
