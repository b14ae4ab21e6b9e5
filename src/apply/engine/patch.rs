//! Plans a patch: leave out what is done, have the server try the rest, and compare.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Engine;
use super::item::Item;
use super::pending::Pending;
use super::plan::{Plan, Step};
use super::update::keeps_changing;
use super::write::{Answer, Mode, Write};
use crate::apply::compare::content;
use crate::apply::desired::invalid;
use crate::apply::diff::drop_made_up;
use crate::apply::merge;
use crate::apply::patch::{Lookalike, Patch, Resolved, Type};
use crate::apply::removal::removed;
use crate::base::failure::{Cause, Failure, Stage};
use crate::base::packed::Packed;

/// How often to start over when the object changes between the read and the dry run.
const REREADS: usize = 4;
const ACTS_AGAIN: &str = "the patch goes by position, so the next run will change the list again. Put a test of the item before the operation.";

/// What a JSON patch does to an object, by which to tell whether it has landed.
#[derive(Serialize, Deserialize)]
pub struct Effect {
    /// As a merge patch.
    made: Value,
    /// The merge patch that takes it back, if making it twice would do harm.
    unmade: Option<Value>,
}

/// `what` is not there to be changed, though something may be about to create it.
pub fn object_missing(what: impl std::fmt::Display) -> Failure {
    Failure::new(
        Cause::ObjectMissing,
        format!("{what} does not exist."),
        "Check its name and namespace, and that whatever creates it has run. This module never creates it.",
    )
    .at(Stage::Objects)
    .retry_until_deadline()
}

impl Engine<'_> {
    pub async fn plan_patch(
        &self,
        item: &Item<'_>,
        patch: &Patch,
        mut live: Option<Value>,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        for _ in 0..REREADS {
            let Some(read) = live else { return self.plan_missing(item).await };
            if self.has_landed(item, patch, &read)? {
                return Ok(Plan::KEEP);
            }
            let tried = self.try_patch(item, patch, &read, pending).await;
            // What was found may be another writer's doing, since the read.
            let is_settled = match &tried {
                Ok(plan) => plan.predicted.as_ref().is_none_or(|after| {
                    after["metadata"]["resourceVersion"] == read["metadata"]["resourceVersion"]
                }),
                Err(failure) => failure.cause != Cause::InvalidManifest,
            };
            live = if is_settled { None } else { self.get(item).await? };
            if is_settled || live.as_ref().is_some_and(|now| item.same(now, &read)) {
                return tried.map(|plan| Plan {
                    predicted: plan.predicted.filter(|_| self.settings.diff),
                    ..plan
                });
            }
        }
        Err(keeps_changing())
    }

    /// Whether this call has already made a JSON patch, which by position would do harm twice.
    fn has_landed(&self, item: &Item<'_>, patch: &Patch, live: &Value) -> Result<bool, Failure> {
        let shows = |effect: &Value| {
            let mut expected = live.clone();
            json_patch::merge(&mut expected, effect);
            item.same(&expected, live)
        };
        if patch.is_json()
            && (self.peers.wrote(&item.key) || self.peers.left(&item.key, &patch.fingerprint(live)))
        {
            return Ok(true);
        }
        let effects = self.progress.effects.borrow();
        match effects.get(&item.key).filter(|_| self.changes.is_in_doubt_about(&item.key)) {
            Some(effect) if shows(&effect.made) => Ok(true),
            Some(Effect { unmade: Some(unmade), .. }) if !shows(unmade) => Err(Failure::new(
                Cause::FieldConflict,
                "the patch got no answer and another writer has changed the same list, so it may or may not have been made. It goes by position, and is not sent again.",
                "Look at the object. With a test of the item before the operation, the patch is safe to repeat.",
            )),
            _ => Ok(false),
        }
    }

    async fn try_patch(
        &self,
        item: &Item<'_>,
        patch: &Patch,
        live: &Value,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        let present = self.present(item, patch.lookalikes(live), live).await?;
        let Resolved { requests, estimate, misfit, acts_again } = patch.resolve(live, &present)?;
        let mut warnings = Vec::from_iter(acts_again.then(|| ACTS_AGAIN.to_owned()));
        if item.resource.has_status
            && patch.names("/status")
            && !patch.writes_status()
            && !requests.is_empty()
        {
            warnings.push("its status is not written without subresource: status.".to_owned());
        }
        let warnings = Vec::from_iter(warnings.iter().map(|text| item.warning(text)));
        let mut last = None;
        for (kind, body) in requests {
            let write = Write::Patch(kind, body);
            let answer = self.dry_run_patch(item, live, &write, &estimate).await?;
            let takes_the_type = !answer.as_ref().is_err_and(|refusal| refusal.code == 415);
            last = Some((write, answer));
            if takes_the_type {
                break;
            }
        }
        let (write, mut after) = match last {
            Some((write, Ok(after))) if !item.same(live, &after) => (write, after),
            None | Some((_, Ok(_))) => return Ok(Plan { warnings, ..Plan::KEEP }),
            Some((_, Err(refusal))) if refusal.code == 415 => {
                return Err(Failure::arguments(
                    "a custom resource takes no strategic patch. Leave type out, or set type: merge.",
                ));
            }
            Some((_, Err(refusal))) if self.is_immutable(item, &refusal).await? => {
                return Err(self.immutable(live, &refusal));
            }
            Some((write, Err(refusal))) if pending.unblocks(&item.id, &refusal) => {
                (write, estimate)
            }
            Some((_, Err(refusal))) => {
                let failure = self.explain(item, &refusal, &["patch"]).await;
                let misfit = misfit.filter(|_| failure.cause == Cause::InvalidManifest);
                let fix = "Correct the path. A key's / is written ~1, and a list or map must exist before anything is added to it.";
                return Err(misfit
                    .map_or(failure, |why| Failure { fix: fix.to_owned(), ..invalid(why + ".") }));
            }
        };
        drop_made_up(&item.id, &mut after, live, live);
        // A Scale leaves out a count of zero, which is not the removal of a field.
        if after["kind"] == "Scale" && after["spec"]["replicas"].is_null() {
            after["spec"]["replicas"] = 0.into();
        }
        if patch.is_json() {
            let [before, after] = [live, &after].map(|it| content(it, patch.writes_status()));
            if acts_again {
                self.changes.leave(&item.key, patch.fingerprint(&after));
            }
            let unmade = acts_again.then(|| merge::patch(&after, &before));
            let effect = Effect { made: merge::patch(&before, &after), unmade };
            self.progress.effects.borrow_mut().insert(item.key.clone(), effect);
        }
        let plan = Plan { step: Step::Update(write), live: Some(Packed::new(live)), ..Plan::KEEP };
        Ok(Plan { removed: removed(live, &after), predicted: Some(after), warnings, ..plan })
    }

    async fn dry_run_patch(
        &self,
        item: &Item<'_>,
        live: &Value,
        write: &Write,
        estimate: &Value,
    ) -> Result<Answer, Failure> {
        if self.has_dry_run() {
            match self.send(item, Some(live), write, Mode::DryRun).await? {
                Err(refusal) if refusal.lacks_dry_run() => {}
                answer => return Ok(answer),
            }
        }
        self.check_rights(item, &["patch"]).await?;
        Ok(Ok(estimate.clone()))
    }

    /// Those of `lookalikes` that differ from what the patch adds only by the server's defaults.
    async fn present(
        &self,
        item: &Item<'_>,
        lookalikes: Vec<Lookalike>,
        live: &Value,
    ) -> Result<Vec<Lookalike>, Failure> {
        let mut present = Vec::new();
        for lookalike in lookalikes {
            let probe = Write::Patch(Type::Json, lookalike.probe.clone());
            let list = lookalike.probe[0]["path"].as_str().unwrap_or_default();
            let answer = self.dry_run_patch(item, live, &probe, live).await?;
            if answer.is_ok_and(|after| after.pointer(list) == live.pointer(list)) {
                present.push(lookalike);
            }
        }
        Ok(present)
    }

    async fn plan_missing(&self, item: &Item<'_>) -> Result<Plan, Failure> {
        // This patch has removed its last finalizer.
        if self.changes.is_in_doubt_about(&item.key) {
            return Ok(Plan::KEEP);
        }
        if let Some(subresource) = item.subresource() {
            let whole = self.client.find(&item.whole()).await?;
            if whole.is_some_and(|whole| !item.is_namesake(&whole)) {
                return Err(Failure::arguments(format!("it has no subresource {subresource}.")));
            }
        }
        // One that was selected has gone since.
        if item.uid.is_some() {
            return Ok(Plan::KEEP);
        }
        if !self.settings.check_mode {
            return Err(object_missing("it"));
        }
        let warning =
            item.warning("it does not exist. Check mode assumes that an earlier task creates it.");
        Ok(Plan {
            warnings: vec![warning],
            ..Plan::new(Step::Later, Some(item.desired.value.clone()))
        })
    }
}
