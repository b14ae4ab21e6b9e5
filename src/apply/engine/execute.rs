//! Does what was planned. Each write is guarded, so a second writer is noticed and not overwritten.

use std::cell::RefCell;

use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::item::Item;
use super::pending::Pending;
use super::plan::{Plan, Step};
use super::recreate::immutable;
use super::update::keeps_changing;
use super::write::{Answer, Mode, Write};
use super::{Engine, is_about_the_server};
use crate::apply::{Action, diff};
use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::client::CONCURRENCY;

/// How often one object is planned anew in one try.
const REPLANS: usize = 5;
/// How many guarded writes status updates may spoil before the guard is dropped.
const GUARDED_TRIES: usize = 8;

impl Engine<'_> {
    /// Records what `plan` would do, for check mode.
    pub fn predict(&self, item: &Item<'_>, plan: &Plan) {
        let wanted =
            (self.settings.diff && !matches!(plan.step, Step::Delete)).then(|| item.body(None));
        self.record(
            item,
            plan.action(),
            plan.live.as_ref(),
            plan.predicted.as_ref().or(wanted.as_ref()),
        );
    }

    fn record(
        &self,
        item: &Item<'_>,
        action: Action,
        before: Option<&Value>,
        after: Option<&Value>,
    ) {
        let shown = (self.settings.diff && action != Action::Unchanged)
            .then(|| diff(&item.id, before, after));
        self.changes.record(item.position, &item.id, action, shown);
    }

    /// Carries out one tier. After a failure nothing new starts, and what is under way finishes.
    pub async fn execute_all(&self, plans: Vec<(&Item<'_>, Plan)>) -> Result<(), Failure> {
        let failures = RefCell::new(Vec::new());
        let one = async |(item, plan): (&Item<'_>, Plan)| {
            if failures.borrow().is_empty()
                && let Err(failure) = self.execute(item, plan).await
            {
                failures.borrow_mut().push(if is_about_the_server(&failure) {
                    failure
                } else {
                    item.blame(failure)
                });
            }
        };
        stream::iter(plans).for_each_concurrent(CONCURRENCY, one).await;
        let failures = failures.into_inner();
        match failures.iter().find(|failure| is_about_the_server(failure)) {
            Some(failure) => Err(failure.clone()),
            None => self.refuse(failures).await,
        }
    }

    async fn execute(&self, item: &Item<'_>, mut plan: Plan) -> Result<(), Failure> {
        for _ in 0..REPLANS {
            if self.take_step(item, plan).await? {
                return Ok(());
            }
            plan = self.plan(item, &Pending::default()).await?;
            // Planned with everything in place and still untried, so no dry run is to be had.
            if let (Step::Later, Some(live)) = (&plan.step, &plan.live) {
                plan.step = Step::Update(Write::merge(live, &self.merged(item, live)));
            }
        }
        Err(keeps_changing())
    }

    /// Takes the planned step. `false` means that the object has to be planned again.
    async fn take_step(&self, item: &Item<'_>, plan: Plan) -> Result<bool, Failure> {
        let (position, id, action) = (item.position, &item.id, plan.action());
        let (answer, verb) = match (&plan.step, &plan.live) {
            (Step::Keep, _) => {
                self.record(item, Action::Unchanged, None, None);
                return Ok(true);
            }
            (Step::Create(write), _) => {
                let creation = self.create(item, write.clone(), Mode::IfAt(None));
                (self.changes.attempt(position, id, action, creation).await?.1, "create")
            }
            (Step::Update(write), Some(live)) => (
                self.changes.attempt(position, id, action, self.update(item, live, write)).await?,
                "patch",
            ),
            (Step::Delete | Step::Recreate, Some(live)) => (
                self.changes
                    .attempt(position, id, Action::Deleted, self.delete(item, live, false))
                    .await?,
                "delete",
            ),
            _ => return Ok(false),
        };
        let live = plan.live.as_ref();
        match (answer, action) {
            (Ok(_), Action::Deleted | Action::Recreated) => {
                self.record(item, Action::Deleted, live, None)
            }
            // Without a dry run, only the answer shows that the server's defaults made up the difference.
            (Ok(after), _) if live.is_some_and(|live| item.same(live, &after)) => {
                self.record(item, Action::Unchanged, None, None)
            }
            (Ok(after), _) => self.record(item, action, live, Some(&after)),
            (Err(refusal), _) if refusal.is_race() || (refusal.code == 404 && live.is_some()) => {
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
                return Err(immutable(id, live.unwrap_or(&Value::Null), &refusal));
            }
            (Err(refusal), _) => return Err(self.explain(item, &refusal, &[verb]).await),
        }
        Ok(action != Action::Recreated)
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
        // An edit carries what it read, so unguarded it could undo another writer's.
        let last = if item.edit.is_some() { Mode::IfAt(Some(&version)) } else { Mode::Regardless };
        self.send(item, Some(live), write, last).await
    }
}
