//! A job's three phases: plan every object, then write tier by tier, then wait.
//!
//! A try can be dropped at any await. The next one finds in [`Progress`] where to go on.

mod approval;
mod bundle;
mod check;
mod deletion;
mod dependents;
mod establish;
mod eviction;
mod execute;
mod item;
mod jobs;
mod kinds;
mod listing;
mod patch;
mod pending;
mod plan;
mod preflight;
mod progress;
mod recreate;
mod retype;
mod rights;
mod tiers;
mod update;
mod write;

use std::rc::Rc;

use tokio::sync::OnceCell;

use super::{ChangeSet, Job, Lock, Peers, Settings};
use crate::base::failure::{Failure, Stage};
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::discovery::{self, Resource};
use crate::rbac::Reviewer;
use bundle::Bundle;
pub use dependents::storage_owners;
use item::Item;
#[cfg(test)]
pub use kinds::defined_by;
pub use patch::object_missing;
use plan::{Plan, Step};
use progress::Phase;
pub use progress::Progress;

/// Before this release a dry run is refused or, worse, carried out.
const DRY_RUN_SINCE: u32 = 13;
const APPLY_SINCE: u32 = 18;
/// From this release every write can refuse unknown fields. Before it, only an apply does.
const STRICT_SINCE: u32 = 25;

struct Engine<'a> {
    client: &'a Client,
    deadline: &'a Deadline,
    settings: &'a Settings,
    peers: &'a Peers,
    progress: &'a Progress,
    changes: &'a ChangeSet,
    bundle: Bundle<'a>,
    reviewer: Reviewer<'a>,
    /// The server's minor version.
    release: u32,
    /// Every kind that the server has, once that has had to be asked.
    all_kinds: OnceCell<Vec<Resource>>,
}

pub async fn run(job: Job<'_>, client: &Client, deadline: &Deadline) -> Result<(), Stop> {
    if !job.progress.is_written() {
        let engine = Engine::new(job, client, deadline).await?;
        engine.refuse(engine.plan_all(Vec::new()).await?).await?;
        engine.bundle.items.iter().for_each(|item| job.changes.reserve(&item.id));
        let going = job.operations.iter().filter(|operation| operation.verb.deletes());
        job.changes.choose(going.filter_map(|operation| operation.uid.as_ref()));
        if job.settings.check_mode {
            engine.predict_all();
            return Ok(());
        }
        job.progress.phase.set(Phase::Write);
        if job.peers.lock == Lock::Lacking && engine.needs_lock() {
            return Err(Stop::NeedsLock);
        }
        let awaited = Rc::new(engine.write_all().await?);
        job.progress.awaited.replace(awaited.clone());
        job.progress.phase.set(Phase::Wait);
        if job.peers.lock == Lock::Held && !awaited.is_empty() {
            return Err(Stop::ReleasesLock);
        }
    }
    let awaited = job.progress.awaited.borrow().clone();
    awaited.wait(client, deadline, &job.progress.jobs).await
}

pub async fn check(
    job: Job<'_>,
    client: &Client,
    deadline: &Deadline,
    known: &[Failure],
) -> Result<Result<(), Failure>, Failure> {
    let engine = Engine::new(job, client, deadline).await?;
    Ok(engine.refuse(engine.plan_all(known.to_vec()).await?).await)
}

impl<'a> Engine<'a> {
    async fn new(
        job: Job<'a>,
        client: &'a Client,
        deadline: &'a Deadline,
    ) -> Result<Self, Failure> {
        let (release, bundle) =
            tokio::try_join!(discovery::minor_version(client), Bundle::locate(job, client))?;
        let Job { settings, peers, progress, changes, .. } = job;
        let (reviewer, all_kinds) = (Reviewer::new(client), OnceCell::new());
        Ok(Self {
            client,
            deadline,
            settings,
            peers,
            progress,
            changes,
            bundle,
            reviewer,
            release,
            all_kinds,
        })
    }

    /// The objects that no try has finished with.
    fn open(&self) -> impl Iterator<Item = &Item<'a>> {
        self.bundle.items.iter().filter(|item| !self.progress.is_done(&item.key))
    }

    /// A write in doubt needs the lock too: only then is it known what the other hosts wrote.
    fn needs_lock(&self) -> bool {
        let keeps = |plan: &Plan| matches!(plan.step, Step::Keep);
        let writes = |item: &Item| self.progress.plan(&item.key, keeps) != Some(true);
        self.changes.is_in_doubt() || self.open().any(writes)
    }
}

/// Whether every other object would meet the same failure, so that the try ends here.
pub fn is_about_the_server(failure: &Failure) -> bool {
    failure.stage.is_some_and(|stage| stage <= Stage::Auth)
}
