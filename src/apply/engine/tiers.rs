//! The second phase: the tiers in order, and the objects of each side by side.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};

use super::item::Item;
use super::{Engine, is_about_the_server};
use crate::apply::Verb;
use crate::apply::order::Tier;
use crate::base::failure::Failure;
use crate::base::retry::Stop;
use crate::client::CONCURRENCY;
use crate::wait::objects::Awaited;

/// How long a raised quota or a relaxed policy is given to come into force.
const TAKES_EFFECT: Duration = Duration::from_secs(15);
const REST: Duration = Duration::from_millis(250);

impl<'a> Engine<'a> {
    /// Writes all that is left, and returns what the job has then to wait for.
    pub async fn write_all(&self) -> Result<Awaited, Stop> {
        let is_beside = |one: &Item, other: &Item| {
            (one.tier, one.verb.deletes()) == (other.tier, other.verb.deletes())
        };
        let mut deferred = Vec::new();
        let mut going = Awaited::default();
        for tier in self.bundle.items.chunk_by(is_beside) {
            // A finalizer needs its controller, which goes in a later tier.
            std::mem::take(&mut going)
                .wait(self.client, self.deadline, &self.progress.jobs)
                .await?;
            let open = tier.iter().filter(|item| !self.progress.is_done(&item.key));
            let (later, now): (Vec<_>, Vec<_>) =
                open.partition(|item| self.progress.deferred.borrow().contains(&item.key));
            // One pod that has to stay must not keep the others from going.
            let halts = !matches!(tier[0].verb, Verb::Evict(_));
            self.refuse(self.execute_each(&now, halts).await?).await?;
            deferred.extend(later);
            self.try_deferred(&mut deferred).await?;
            if tier[0].verb.deletes() {
                going = self.going(tier);
            } else if tier[0].tier == Tier::Definitions {
                self.establish(tier).await?;
            }
        }
        self.finish_deferred(deferred).await?;
        let written = self.bundle.items.iter().filter(|item| !item.verb.deletes());
        let written = written.filter(|item| item.tier != Tier::Records);
        for item in written.filter(|_| self.settings.wait) {
            going.until_ready(&item.resource, &item.id);
        }
        Ok(going)
    }

    fn going(&self, tier: &[Item<'_>]) -> Awaited {
        let (mut going, deleted) = (Awaited::default(), self.progress.deleted.borrow());
        for item in tier.iter().filter(|_| self.settings.wait) {
            if let Some(uid) = deleted.get(&item.key) {
                going.until_gone(&item.resource, &item.id, uid);
            }
        }
        going
    }

    /// Writes those of `deferred` that the server now takes, and returns why the rest remain.
    async fn try_deferred(&self, deferred: &mut Vec<&Item<'a>>) -> Result<Vec<Failure>, Failure> {
        let problems = self.execute_each(deferred, false).await?;
        deferred.retain(|item| !self.progress.is_done(&item.key));
        Ok(problems)
    }

    async fn finish_deferred(&self, mut deferred: Vec<&Item<'a>>) -> Result<(), Failure> {
        let (started, limit) = (Instant::now(), self.deadline.limit(TAKES_EFFECT));
        loop {
            let problems = self.try_deferred(&mut deferred).await?;
            if problems.is_empty() || started.elapsed() > limit {
                // They have had their time, and from here on fail as any other object does.
                self.progress.deferred.take();
                return self.refuse(problems).await;
            }
            tokio::time::sleep(REST).await;
        }
    }

    /// Carries out `items` side by side, and returns their problems.
    ///
    /// After trouble with the server, or a problem if `halts`, nothing new starts. What is under
    /// way finishes, so that its outcome is known.
    async fn execute_each(
        &self,
        items: &[&Item<'a>],
        halts: bool,
    ) -> Result<Vec<Failure>, Failure> {
        let (problems, outage) = (RefCell::new(Vec::new()), RefCell::new(None));
        let one = async |item: &&Item<'a>| {
            if outage.borrow().is_some() || (halts && !problems.borrow().is_empty()) {
                return;
            }
            match self.execute(item).await {
                Ok(()) => drop(self.progress.done.borrow_mut().insert(item.key.clone())),
                Err(failure) if is_about_the_server(&failure) => {
                    outage.borrow_mut().get_or_insert(failure);
                }
                Err(problem) => problems.borrow_mut().push(item.blame(problem)),
            }
        };
        stream::iter(items).for_each_concurrent(CONCURRENCY, one).await;
        outage.into_inner().map_or(Ok(problems.into_inner()), Err)
    }
}
