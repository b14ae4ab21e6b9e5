//! Does what was planned. Each write is guarded, so a second writer is noticed and not overwritten.

use serde_json::Value;

use super::Engine;
use super::eviction::blocked;
use super::item::Item;
use super::pending::Pending;
use super::plan::{Plan, Step};
use super::update::keeps_changing;
use super::write::{Answer, Mode, Write};
use crate::apply::change_set::Change;
use crate::apply::outline::Outline;
use crate::apply::{Action, diff};
use crate::base::failure::Failure;
use crate::base::object::Fields;

/// How often one object is planned in one try.
const REPLANS: usize = 6;
/// How many guarded writes status updates may spoil before the guard is dropped.
const GUARDED_TRIES: usize = 8;

impl Engine<'_> {
    /// Records what each plan would do, for check mode.
    pub fn predict_all(&self) {
        for item in self.open() {
            if let Some(plan) = self.progress.plans.borrow_mut().remove(&item.key) {
                self.record(item, &plan, self.expected(item, &plan));
            }
        }
    }

    fn expected(&self, item: &Item<'_>, plan: &Plan) -> Change {
        let shows_manifest = self.settings.diff
            && !item.verb.deletes()
            && !matches!(plan.step, Step::Keep | Step::Delete);
        let wanted = shows_manifest.then(|| item.body(None));
        self.change(item, plan, plan.action(), plan.predicted.as_ref().or(wanted.as_ref()))
    }

    fn change(
        &self,
        item: &Item<'_>,
        plan: &Plan,
        action: Action,
        after: Option<&Value>,
    ) -> Change {
        let is_shown = self.settings.diff && action != Action::Unchanged;
        let with_status =
            action == Action::Approved || item.patch.is_some_and(|patch| patch.names("/status"));
        let diff = is_shown.then(|| diff(&item.id, plan.live().as_ref(), after, with_status));
        Change { action, removed: plan.removed.clone(), diff }
    }

    fn record(&self, item: &Item<'_>, plan: &Plan, change: Change) {
        plan.warnings.iter().cloned().for_each(|warning| self.changes.warn(warning));
        if self.settings.outline
            && let Some(outline) =
                Outline::of(&item.id, item.verb, &item.manager, &item.desired.value)
        {
            self.changes.outline(&item.key, outline.pruned_if(item.is_pruned()));
        }
        self.changes.record(&item.id, change);
    }

    /// Carries out the plan for `item`, or a new one if that no longer fits.
    pub async fn execute(&self, item: &Item<'_>) -> Result<(), Failure> {
        let mut kept = self.progress.plans.borrow_mut().remove(&item.key);
        // What the job has written since may have the replacement refused.
        kept.take_if(|plan| matches!(plan.step, Step::Recreate) && self.changes.changed());
        for _ in 0..REPLANS {
            let plan = match kept.take() {
                Some(plan) => plan,
                None => self.plan_again(item).await?,
            };
            if self.take_step(item, plan).await? {
                return Ok(());
            }
        }
        Err(keeps_changing())
    }

    async fn plan_again(&self, item: &Item<'_>) -> Result<Plan, Failure> {
        let mut plan = self.plan(item, &Pending::default()).await?;
        // Planned with everything in place and still untried, so no dry run is to be had.
        if let (Step::Later, Some(live)) = (&plan.step, &plan.live()) {
            plan.step = Step::Update(Write::merge(live, &self.merged(item, live)));
        }
        Ok(plan)
    }

    /// Takes the planned step. `false` means that the object has to be planned again.
    async fn take_step(&self, item: &Item<'_>, plan: Plan) -> Result<bool, Failure> {
        let (id, action, live) = (&item.id, plan.action(), plan.live());
        let live = live.as_ref();
        if !matches!(plan.step, Step::Keep | Step::Adopt(_) | Step::Cascade | Step::Later) {
            self.changes.expect(id, || self.expected(item, &plan));
        }
        let (answer, verb) = match (&plan.step, live) {
            (Step::Keep, _) => {
                self.keep(item, &plan);
                return Ok(true);
            }
            // It is no change of content, so a refusal is no failure: the next run tries again.
            (Step::Adopt(write), Some(live)) => {
                self.send(item, Some(live), write, Mode::Bookkeeping).await?.ok();
                self.keep(item, &plan);
                return Ok(true);
            }
            (Step::Cascade, Some(live)) => match self.delete(item, live, false).await? {
                Err(refusal) if !refusal.is_race() && refusal.code != 404 => {
                    (Err(refusal), "delete")
                }
                answer => {
                    self.keep(item, &answer.map_or(Plan::KEEP, |_| plan));
                    return Ok(true);
                }
            },
            (Step::Create(write), _) => {
                self.mark_creation(item).await?;
                (self.create(item, write.clone(), Mode::IfAt(None)).await?.1, "create")
            }
            (Step::Update(write), Some(live)) => (self.update(item, live, write).await?, "patch"),
            (Step::Delete | Step::Recreate, Some(live)) => {
                self.progress.jobs.forget(&item.key);
                (self.delete(item, live, false).await?, "delete")
            }
            (Step::Evict(eviction), _) => {
                let answer = self.evict(item, *eviction).await?;
                if let Some(failure) = answer.as_ref().err().and_then(|it| blocked(id, it)) {
                    return Err(failure);
                }
                (answer, item.verb.rights()[0])
            }
            (Step::Approve, Some(live)) => (self.approve(item, live, false).await?, "update"),
            _ => return Ok(false),
        };
        match (answer, action) {
            (Ok(_), Action::Evicted | Action::Approved) => {
                self.record(item, &plan, self.expected(item, &plan))
            }
            (Ok(_), Action::Deleted | Action::Recreated) => {
                self.record(item, &plan, self.change(item, &plan, Action::Deleted, None))
            }
            // Without a dry run, only the answer shows that the server's defaults made up the difference.
            (Ok(after), _) if live.is_some_and(|live| item.same(live, &after)) => {
                self.changes.doubt(id, None);
                self.changes.record(id, Action::Unchanged.into())
            }
            (Ok(after), _) => {
                self.progress.jobs.note(&after);
                self.record(item, &plan, self.change(item, &plan, action, Some(&after)))
            }
            (Err(refusal), _) if refusal.is_race() || (refusal.code == 404 && live.is_some()) => {
                // The other writer may be this task, by a request whose answer was lost.
                if self.changes.is_in_doubt_about(&item.key) {
                    plan.warnings.iter().cloned().for_each(|warning| self.changes.warn(warning));
                }
                return Ok(false);
            }
            // A patch that no longer fits is refused before its guard is looked at.
            (Err(_), _) if item.patch.is_some() && self.has_changed(item, live).await? => {
                return Ok(false);
            }
            // The loser of a race for a fixed address is told that the address is taken.
            (Err(refusal), Action::Created)
                if refusal.is_allocated() && self.get(item).await?.is_some() =>
            {
                return Ok(false);
            }
            // Without dry runs, this is the first that is heard of it.
            (Err(refusal), Action::Updated)
                if refusal.is_immutable() && !self.has_dry_run() && self.settings.recreate =>
            {
                let plan =
                    self.plan_recreation(item, live.cloned().unwrap_or_default(), &refusal).await?;
                return Box::pin(self.take_step(item, plan)).await;
            }
            (Err(refusal), Action::Updated) if refusal.is_immutable() => {
                return Err(self.immutable(live.unwrap_or(&Value::Null), &refusal));
            }
            (Err(refusal), _) => return Err(self.explain(item, &refusal, &[verb]).await),
        }
        Ok(action != Action::Recreated)
    }

    async fn has_changed(&self, item: &Item<'_>, read: Option<&Value>) -> Result<bool, Failure> {
        Ok(self.get(item).await?.zip(read).is_none_or(|(now, read)| !item.same(&now, read)))
    }

    /// Records an object that is as it should be, which settles a write that got no answer.
    fn keep(&self, item: &Item<'_>, plan: &Plan) {
        if self.peers.wrote(&item.key) {
            self.changes.doubt(&item.id, None);
        }
        // Another writer made the replacement, but the deletion was ours.
        let was_replaced =
            item.verb.creates() && self.changes.latest(&item.key) == Some(Action::Deleted);
        let action = if was_replaced { Action::Created } else { Action::Unchanged };
        self.record(item, plan, action.into());
    }

    /// Writes an update, unless the object's content has changed since it was read as `live`.
    async fn update(
        &self,
        item: &Item<'_>,
        live: &Value,
        write: &Write,
    ) -> Result<Answer, Failure> {
        let mut version = live.text("/metadata/resourceVersion").to_owned();
        for _ in 0..GUARDED_TRIES {
            match self.send(item, Some(live), write, Mode::IfAt(Some(&version))).await? {
                Err(refusal) if refusal.is_race() => match self.get(item).await? {
                    Some(now) if item.same(&now, live) => {
                        version = now.text("/metadata/resourceVersion").to_owned()
                    }
                    _ => return Ok(Err(refusal)),
                },
                answer => return Ok(answer),
            }
        }
        // An edit or a patch may carry what it read, so unguarded it could undo another writer's.
        let carries = item.edit().is_some() || item.patch.is_some();
        let last = if carries { Mode::IfAt(Some(&version)) } else { Mode::Regardless };
        self.send(item, Some(live), write, last).await
    }
}
