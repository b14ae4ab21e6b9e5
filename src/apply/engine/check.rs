//! The first phase: a plan for every object, or all that is wrong with them. Nothing here writes.

use std::cell::RefCell;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::item::Item;
use super::pending::Pending;
use super::plan::Plan;
use super::{Engine, is_about_the_server};
use crate::apply::Action;
use crate::apply::order::Tier;
use crate::apply::unblock::Upcoming;
use crate::base::failure::{Cause, Failure, Retry};
use crate::client::CONCURRENCY;

type Refused<'i, 'a> = Vec<(&'i Item<'a>, Failure)>;

impl<'a> Engine<'a> {
    /// Plans the objects that have no plan yet, and adds their faults to `problems`.
    pub async fn plan_all(&self, mut problems: Vec<Failure>) -> Result<Vec<Failure>, Failure> {
        problems.extend_from_slice(&self.bundle.problems);
        if self.progress.is_writing() {
            return Ok(problems);
        }
        // What is found for namespaces and definitions decides how the rest can be checked.
        let (ground, mut rest): (Vec<_>, Vec<_>) =
            self.open().partition(|item| matches!(item.tier, Tier::Namespaces | Tier::Definitions));
        rest.retain(|item| self.lacks_plan(item));
        let mut refused = self.plan_each(&ground, &Pending::default()).await?;
        let is_on_firm_ground = refused.is_empty();
        let mut unhoused = Vec::new();
        let mut pending = self.pending(&ground, &mut rest, &mut unhoused).await?;
        refused.extend(self.plan_each(&rest, &pending).await?);
        self.defer(&mut refused, &mut pending).await?;
        if !is_on_firm_ground {
            let mut plans = self.progress.plans.borrow_mut();
            rest.iter().for_each(|item| drop(plans.remove(&item.key)));
        }
        let blamed = refused.into_iter().map(|(item, problem)| item.blame(problem));
        Ok(problems.into_iter().chain(unhoused).chain(blamed).collect())
    }

    fn lacks_plan(&self, item: &Item<'_>) -> bool {
        !self.progress.plans.borrow().contains_key(&item.key)
    }

    /// Keeps each plan as it is made, and returns the objects that have none.
    async fn plan_each<'i>(
        &self,
        items: &[&'i Item<'a>],
        pending: &Pending,
    ) -> Result<Refused<'i, 'a>, Failure> {
        let unplanned = Vec::from_iter(items.iter().copied().filter(|item| self.lacks_plan(item)));
        let listed = RefCell::new(self.list(&unplanned, pending).await);
        let first_plan = async |item: &Item<'a>| {
            let listed = listed.borrow_mut().remove(&item.key);
            match listed {
                Some(listed) => self.plan_listed(item, listed, pending).await,
                None => self.plan(item, pending).await,
            }
        };
        let plan = async |item: &'i Item<'a>| match first_plan(item).await {
            Ok(plan) => {
                self.progress.plans.borrow_mut().insert(item.key.clone(), plan);
                Ok(None)
            }
            Err(failure) if is_about_the_server(&failure) => Err(failure),
            Err(problem) => Ok(Some((item, problem))),
        };
        let numbered = stream::iter(unplanned.into_iter().enumerate())
            .map(async |(place, item)| Ok(plan(item).await?.map(|refused| (place, refused))));
        // Unordered, so that a request that is being sent again does not hold up the others.
        let outcomes: Vec<_> = numbered.buffer_unordered(CONCURRENCY).try_collect().await?;
        let mut refused = Vec::from_iter(outcomes.into_iter().flatten());
        refused.sort_by_key(|(place, _)| *place);
        Ok(refused.into_iter().map(|(_, refused)| refused).collect())
    }

    /// Puts off the check of each refused object that another change of the job may unblock.
    async fn defer(
        &self,
        refused: &mut Refused<'_, 'a>,
        pending: &mut Pending,
    ) -> Result<(), Failure> {
        let is_refusal = |cause| matches!(cause, Cause::Forbidden | Cause::InvalidManifest);
        loop {
            let blocked = refused.iter().filter(|(_, problem)| is_refusal(problem.cause));
            let blocked = Vec::from_iter(blocked.map(|(item, _)| *item));
            if blocked.is_empty() {
                return Ok(());
            }
            pending.upcoming = self.upcoming();
            if pending.upcoming.is_empty() {
                return Ok(());
            }
            self.plan_each(&blocked, pending).await?;
            let unblocked = refused.extract_if(.., |(item, _)| !self.lacks_plan(item));
            let unblocked = Vec::from_iter(unblocked.map(|(item, _)| item.key.clone()));
            // One of these may in turn unblock another.
            if unblocked.is_empty() {
                return Ok(());
            }
            self.progress.deferred.borrow_mut().extend(unblocked);
        }
    }

    fn upcoming(&self) -> Vec<Upcoming> {
        let of = |item: &Item<'_>, plan: &Plan| {
            (plan.action() != Action::Unchanged)
                .then(|| Upcoming::new(&item.id, plan.action(), plan.live().as_ref()))
        };
        self.open()
            .filter_map(|item| self.progress.plan(&item.key, |plan| of(item, plan))?)
            .collect()
    }

    /// Fails with all of `problems`, if there are any.
    pub async fn refuse(&self, mut problems: Vec<Failure>) -> Result<(), Failure> {
        // A schema that this task has just changed may not be the one in force yet.
        if !problems.is_empty() && self.changes.changed() {
            let invalid =
                problems.iter_mut().filter(|problem| problem.cause == Cause::InvalidManifest);
            invalid.for_each(|problem| problem.retry = problem.retry.min(Retry::Briefly));
        }
        self.gather(problems).await
    }
}
