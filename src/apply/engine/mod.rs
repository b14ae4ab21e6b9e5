//! One try at a job: find where each object lives, plan every one, and only then write.

mod bundle;
mod establish;
mod execute;
mod item;
mod pending;
mod plan;
mod preflight;
mod recreate;
mod rights;
mod update;
mod write;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::order::Tier;
use super::{Action, ChangeSet, Job, Settings, State};
use crate::base::failure::{Cause, Failure, Retry, Stage};
use crate::base::retry::{Deadline, Stop};
use crate::client::{CONCURRENCY, Client};
use crate::cluster::discovery;
use crate::rbac::Reviewer;
use crate::wait::objects::{Known, until_gone, until_ready};
use bundle::Bundle;
use item::Item;
use pending::Pending;
use plan::{Plan, Step};

/// Before this release a dry run is refused or, worse, carried out.
const DRY_RUN_SINCE: u32 = 13;
const APPLY_SINCE: u32 = 18;
/// From this release every write can refuse unknown fields. Before it, only an apply does.
const STRICT_SINCE: u32 = 25;

struct Engine<'a> {
    client: &'a Client,
    deadline: &'a Deadline,
    settings: &'a Settings,
    changes: &'a ChangeSet,
    bundle: &'a Bundle<'a>,
    reviewer: Reviewer<'a>,
    /// The server's minor version.
    release: u32,
}

pub async fn run(job: &Job, client: &Client, deadline: &Deadline) -> Result<(), Stop> {
    let (release, bundle) =
        tokio::try_join!(discovery::minor_version(client), Bundle::locate(job, client))?;
    let (settings, changes) = (&job.settings, &job.changes);
    let engine = Engine {
        client,
        deadline,
        settings,
        changes,
        bundle: &bundle,
        reviewer: Reviewer::new(client),
        release,
    };

    let mut problems = [job.problems.as_slice(), &bundle.problems].concat();
    let plans = engine.plan_all(&mut problems).await?;
    engine.refuse(problems).await?;
    if settings.check_mode {
        plans.iter().for_each(|(item, plan)| engine.predict(item, plan));
        return Ok(());
    }
    if settings.read_only && plans.iter().any(|(_, plan)| !matches!(plan.step, Step::Keep)) {
        return Err(Stop::NeedsLock);
    }
    engine.write_all(plans).await
}

impl<'a> Engine<'a> {
    /// Plans every object that an earlier try has not dealt with. Writes nothing.
    async fn plan_all(
        &self,
        problems: &mut Vec<Failure>,
    ) -> Result<Vec<(&'a Item<'a>, Plan)>, Failure> {
        let is_open = |item: &&Item| match self.changes.done(item.position) {
            // Half of a recreation.
            Some(Action::Deleted) => self.settings.state != State::Absent,
            done => done.is_none(),
        };
        // What is found for namespaces and definitions decides how the rest can be checked.
        let (ground, mut rest): (Vec<_>, Vec<_>) = self
            .bundle
            .items
            .iter()
            .filter(is_open)
            .partition(|item| item.tier <= Tier::Definitions);
        let mut plans = self.plan_each(&ground, &Pending::default(), problems).await?;
        let pending = self.pending(&ground, &plans, &mut rest, problems).await?;
        plans.extend(self.plan_each(&rest, &pending, problems).await?);
        Ok(plans)
    }

    async fn plan_each(
        &self,
        items: &[&'a Item<'a>],
        pending: &Pending,
        problems: &mut Vec<Failure>,
    ) -> Result<Vec<(&'a Item<'a>, Plan)>, Failure> {
        let plan = async |item: &'a Item<'a>| match self.plan(item, pending).await {
            Err(failure) if is_about_the_server(&failure) => Err(failure),
            planned => Ok(planned.map(|plan| (item, plan)).map_err(|problem| item.blame(problem))),
        };
        let planned: Vec<_> = stream::iter(items.iter().copied())
            .map(plan)
            .buffered(CONCURRENCY)
            .try_collect()
            .await?;
        Ok(planned
            .into_iter()
            .filter_map(|planned| planned.map_err(|problem| problems.push(problem)).ok())
            .collect())
    }

    /// Fails with all of `problems`, if there are any.
    async fn refuse(&self, mut problems: Vec<Failure>) -> Result<(), Failure> {
        // A schema that this task has just changed may not be the one in force yet.
        if self.changes.changed() {
            let invalid =
                problems.iter_mut().filter(|problem| problem.cause == Cause::InvalidManifest);
            invalid.for_each(|problem| problem.retry = problem.retry.min(Retry::Briefly));
        }
        let grant = self.offer_grant(&mut problems).await;
        Failure::gather(problems).map_err(|mut failure| {
            failure.details.extend(grant);
            failure
        })
    }

    async fn write_all(&self, mut plans: Vec<(&'a Item<'a>, Plan)>) -> Result<(), Stop> {
        let (absent, wait) = (self.settings.state == State::Absent, self.settings.wait);
        for tier in self.bundle.items.chunk_by(|one, other| one.tier == other.tier) {
            let own = plans.extract_if(.., |(item, _)| item.tier == tier[0].tier).collect();
            self.execute_all(own).await?;
            if absent && wait {
                // Tier by tier, because a finalizer needs its controller, which goes later.
                let going = self.known(tier).filter(|known| known.uid.is_some());
                until_gone(self.client, self.deadline, &going.collect::<Vec<_>>()).await?;
            } else if !absent && tier[0].tier == Tier::Definitions {
                self.establish(tier).await?;
            }
        }
        if !absent && wait {
            let all: Vec<Known> = self.known(&self.bundle.items).collect();
            until_ready(self.client, self.deadline, &all).await?;
        }
        Ok(())
    }

    fn known(&self, items: &'a [Item<'a>]) -> impl Iterator<Item = Known<'a>> {
        items.iter().map(|item| Known {
            resource: &item.resource,
            id: &item.id,
            uid: self.changes.uid(item.position),
        })
    }
}

/// Whether every other object would meet the same failure, so that the try ends here.
fn is_about_the_server(failure: &Failure) -> bool {
    failure.stage.is_some_and(|stage| stage <= Stage::Auth)
}
