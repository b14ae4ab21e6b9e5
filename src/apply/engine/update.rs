//! Plans for an object that exists: dry run, compare, and write only on a difference.

use serde_json::Value;

use super::item::Item;
use super::pending::Pending;
use super::plan::{Plan, Step};
use super::write::{Answer, Mode, Write};
use super::{Engine, STRICT_SINCE};
use crate::apply::choice::{Choice, Server, is_as_applied};
use crate::apply::diff::drop_made_up;
use crate::apply::last_applied;
use crate::apply::ownership::Ownership;
use crate::apply::removal::removed;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;

/// How often to start over when the object changes between the read and the dry run.
const REREADS: usize = 4;

impl Engine<'_> {
    pub async fn plan_update(
        &self,
        item: &Item<'_>,
        live: Value,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        let dropped = item.dropped_status(Some(&live));
        let mut plan = self.check_update(item, live, pending).await?;
        plan.warnings.extend(dropped);
        Ok(plan)
    }

    async fn check_update(
        &self,
        item: &Item<'_>,
        mut live: Value,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        for _ in 0..REREADS {
            let Some((write, answer)) = self.dry_run_update(item, &live).await? else {
                return Ok(self.plan_unchanged(item, live));
            };
            let after = match answer {
                Ok(after) if item.same(&live, &after) => return Ok(self.plan_unchanged(item, live)),
                Ok(after) => after,
                Err(refusal) if self.is_immutable(item, &refusal).await? => {
                    return match self.plan_keeping_account(item, &live).await? {
                        Some(plan) => Ok(plan),
                        None => self.plan_recreation(item, live, &refusal).await,
                    };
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

    fn plan_unchanged(&self, item: &Item<'_>, live: Value) -> Plan {
        if last_applied::text(&live, &item.manager.record_key()).is_some() {
            return Plan::KEEP;
        }
        match self.choice(item, &item.body(Some(&live)), &live).adoption() {
            Some(write) => Plan::new(Step::Adopt(write), Some(live)),
            None => Plan::KEEP,
        }
    }

    /// A Pod's or a Job's account cannot be dropped. kubectl writes the rest, and so does this.
    async fn plan_keeping_account(
        &self,
        item: &Item<'_>,
        live: &Value,
    ) -> Result<Option<Plan>, Failure> {
        let pod = match item.id.group_kind() {
            ("", "Pod") => "/spec",
            ("batch", "Job") => "/spec/template/spec",
            _ => return Ok(None),
        };
        let account = live.text(&format!("{pod}/serviceAccountName"));
        let (mut merged, matters) = (self.merged(item, live), account != "default");
        let spec = merged.pointer_mut(pod).filter(|spec| spec["serviceAccountName"].is_null());
        let Some(spec) =
            spec.filter(|_| !(account.is_empty() || (matters && self.settings.recreate)))
        else {
            return Ok(None);
        };
        ["serviceAccountName", "serviceAccount"]
            .iter()
            .for_each(|name| spec[name] = account.into());
        let write = Write::merge(live, &merged);
        let mut plan = match self.send(item, Some(live), &write, Mode::DryRun).await? {
            Ok(after) if item.same(live, &after) => Plan::KEEP,
            Ok(after) => self.settle_update(item, Step::Update(write), live.clone(), after)?,
            Err(_) => return Ok(None),
        };
        let kept =
            format!("it keeps the service account {account}, which only recreating it can drop.");
        plan.warnings.extend(matters.then(|| item.warning(&kept)));
        Ok(Some(plan))
    }

    /// The write that stands and what it would give, or `None` if there plainly is nothing to write.
    async fn dry_run_update(
        &self,
        item: &Item<'_>,
        live: &Value,
    ) -> Result<Option<(Write, Answer)>, Failure> {
        let body = item.body(Some(live));
        if item.edit().is_none() && is_as_applied(&body, live, &item.manager) {
            return Ok(None);
        }
        let choice = self.choice(item, &body, live);
        let writes = match item.edited(live) {
            // Since it was planned, the object has become one that its edit deletes.
            Some(Value::Null) => return Err(keeps_changing()),
            Some(edited) if item.same(live, &edited) => Vec::new(),
            Some(edited) => vec![Write::merge(live, &edited)],
            None => choice.writes(),
        };
        let mut last = None;
        for write in writes {
            if !self.has_dry_run() {
                self.check_rights(item, &["patch"]).await?;
                return Ok(Some((write, Ok(self.merged(item, live)))));
            }
            let answer = self.send(item, Some(live), &write, Mode::DryRun).await?;
            if choice.settles(&write, answer.as_ref()) {
                return Ok(Some((write, answer)));
            }
            last = Some((write, answer));
        }
        Ok(last)
    }

    fn choice<'c>(&self, item: &'c Item<'_>, body: &'c Value, live: &'c Value) -> Choice<'c> {
        let server = Server {
            applies: self.can_apply(item),
            is_strict: self.release >= STRICT_SINCE,
            has_status: item.resource.has_status,
        };
        Choice::new(body, live, &item.manager, server)
    }

    /// What `live` should become, before the server's defaults.
    pub fn merged(&self, item: &Item<'_>, live: &Value) -> Value {
        item.edited(live)
            .unwrap_or_else(|| self.choice(item, &item.body(Some(live)), live).merged())
    }

    /// A plan that says what is lost when `step` turns `live` into `after`.
    pub fn plan_with_losses(
        &self,
        item: &Item<'_>,
        step: Step,
        live: Value,
        after: &Value,
    ) -> Plan {
        let warnings = match item.edit() {
            Some(_) => Vec::new(),
            None => self.choice(item, &item.body(Some(&live)), &live).warnings(after),
        };
        Plan {
            removed: removed(&live, after),
            warnings: warnings.iter().map(|text| item.warning(text)).collect(),
            ..Plan::new(step, Some(live))
        }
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
            Ownership { live: &live, manager: &item.manager }.conflicts(&after)
        };
        if !conflicts.is_empty() {
            return Err(Failure::new(
                Cause::FieldConflict,
                format!("the manifest changes what others have set: {}.", conflicts.join(", ")),
                "Take those fields out of the manifest to leave them to their owners, or set force_conflicts: true.",
            ));
        }
        drop_made_up(&item.id, &mut after, &live, &item.desired.value);
        let plan = self.plan_with_losses(item, step, live, &after);
        Ok(Plan { predicted: self.settings.diff.then_some(after), ..plan })
    }
}

/// Someone else keeps writing the object.
pub fn keeps_changing() -> Failure {
    let fix = "Find what else writes it: its managedFields name each writer.";
    Failure::new(Cause::FieldConflict, "another writer keeps changing it.", fix)
        .retry_until_deadline()
}
