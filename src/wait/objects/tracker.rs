//! Keeps up with one goal: a list, and then a watch from that list's version.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use serde_json::Value;

use super::ended::Jobs;
use super::fresh::Fresh;
use super::goal::{Goal, Members, Seen, Sightings, Until};
use super::job_history::JobHistory;
use super::rules::Progress;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Id;
use crate::client::{Client, Request};
use crate::cluster::discovery;
use crate::cluster::discovery::Resource;
use crate::cluster::watch::{Event, Watch};

/// The rest before looking again where a watch is not to be had, or has ended.
const REST: Duration = Duration::from_millis(200);

pub struct Tracker<'a> {
    pub goal: Goal,
    jobs: Option<Jobs<'a>>,
    fresh: Option<Fresh>,
    sightings: RefCell<Sightings>,
    /// How many of the sightings are ready, and how many have lost the goal.
    tally: Cell<(usize, usize)>,
    /// The version of the latest list.
    version: RefCell<Option<String>>,
    /// The user may get the named objects, and may not list them.
    get_only: Cell<bool>,
    /// Why the goal's JSONPath does not suit one of the objects.
    wrong_path: RefCell<Option<String>>,
}

impl<'a> Tracker<'a> {
    pub fn new(goal: Goal, history: &'a JobHistory) -> Self {
        let (fresh, sightings, tally, version, get_only, wrong_path) = Default::default();
        let jobs = Jobs::of(&goal, history);
        Self { goal, jobs, fresh, sightings, tally, version, get_only, wrong_path }
    }

    /// With `Some`, a Node counts only once its kubelet has reported.
    pub fn with_fresh(self, fresh: Option<Fresh>) -> Self {
        Self { fresh, ..self }
    }

    /// Fails if an object has shown that the goal's JSONPath is wrong.
    pub fn check_path(&self) -> Result<(), Failure> {
        self.wrong_path.borrow().clone().map_or(Ok(()), |why| Err(Failure::arguments(why)))
    }

    pub fn count(&self) -> usize {
        self.sightings.borrow().len()
    }

    pub fn holds(&self) -> bool {
        self.tally.get().0 >= self.goal.needs(self.count())
    }

    pub fn is_lost(&self) -> bool {
        self.tally.get().1 > 0
    }

    pub fn obstacles(&self) -> Vec<Seen> {
        if self.holds() { Vec::new() } else { self.goal.obstacles(&self.sightings.borrow()) }
    }

    /// Reads the objects as they are now.
    pub async fn survey(&self, client: &Client) -> Result<(), Failure> {
        if let Some(fresh) = &self.fresh {
            fresh.survey(client).await?;
        }
        let (mut found, version) = match self.read(client).await {
            Err(_) if self.goal.until == Until::Gone && self.kind_is_gone(client).await => {
                (Vec::new(), None)
            }
            outcome => outcome?,
        };
        if let Some(jobs) = &self.jobs {
            let ended = jobs.recall(client, &self.goal, &found, version.as_deref()).await?;
            found.extend(ended);
        }
        self.fresh.iter().for_each(Fresh::note_absence);
        self.sightings.take();
        self.tally.take();
        self.version.replace(version);
        found.into_iter().for_each(|seen| self.record(seen.key(), Some(seen)));
        Ok(())
    }

    /// Follows changes, and returns `true` once the goal holds. Otherwise it is time for a survey,
    /// which is also what reports any fault: the watch only saves the time between surveys.
    pub async fn follow(&self, client: &Client) -> bool {
        let settled = tokio::select! {
            settled = self.watch(client) => settled,
            settled = self.watch_kubelets(client) => settled,
        };
        if settled.is_none() {
            tokio::time::sleep(REST).await;
        }
        self.holds()
    }

    async fn read(&self, client: &Client) -> Result<(Vec<Seen>, Option<String>), Failure> {
        let Goal { query, members, .. } = &self.goal;
        let names = match members {
            Members::Named(names) => Some(names),
            _ => None,
        };
        if !self.get_only.get() {
            match query.list(client, |object| self.see(&object)).await {
                Err(failure) if failure.cause == Cause::Forbidden && names.is_some() => {
                    self.get_only.set(true)
                }
                outcome => return outcome.map(|(found, version)| (found, Some(version))),
            }
        }
        let mut found = Vec::new();
        for name in names.into_iter().flat_map(|names| names.keys()) {
            // A starting server forbids everything, so a refused `get` says nothing about `list`.
            let object = query.get(client, name).await.inspect_err(|_| self.get_only.set(false))?;
            found.extend(object.and_then(|object| self.see(&object)));
        }
        Ok((found, None))
    }

    /// Whether the objects' definition has been deleted, and they with it.
    async fn kind_is_gone(&self, client: &Client) -> bool {
        let resource = &self.goal.query.resource;
        let served = discovery::resources(client, &resource.api_version).await;
        let lacks = |served: Option<Vec<_>>| {
            !served.iter().flatten().any(|it: &Resource| it.plural == resource.plural)
        };
        served.is_ok_and(lacks) && is_ready(client).await
    }

    /// `Some` once the goal is met or lost.
    async fn watch(&self, client: &Client) -> Option<()> {
        let version = self.version.take()?;
        let mut watch = Watch::open(client, self.goal.query.request(), &version).await.ok()?;
        while !self.holds() && !self.is_lost() {
            self.check_path().ok()?;
            let (seen, object) = match watch.next().await.ok()? {
                Event::Written(object) => (self.see(&object), object),
                Event::Deleted(object) => (self.see_leave(&object), object),
                Event::Refused | Event::End => return None,
            };
            let id = Id::of(&object);
            self.record((id.namespace, id.name), seen);
        }
        Some(())
    }

    /// `Some` once a kubelet's report has met the goal.
    async fn watch_kubelets(&self, client: &Client) -> Option<()> {
        let Some(fresh) = &self.fresh else { return std::future::pending().await };
        let is_enough = |seen: Seen| {
            self.record(seen.key(), Some(seen));
            self.holds()
        };
        fresh.watch(client, is_enough).await
    }

    fn see(&self, object: &Value) -> Option<Seen> {
        if let Some(why) = self.goal.wrong_path(object) {
            self.wrong_path.replace(Some(why));
        }
        match (&self.jobs, &self.fresh) {
            (Some(jobs), _) => jobs.see(&self.goal, object),
            (_, Some(fresh)) => fresh.see(object, self.goal.see(object)),
            _ => self.goal.see(object),
        }
    }

    /// What still counts of `object`, which has just left the goal's selection.
    fn see_leave(&self, object: &Value) -> Option<Seen> {
        self.fresh.iter().for_each(|fresh| fresh.forget(object));
        self.jobs.as_ref()?.see_leave(&self.goal, object)
    }

    /// Keeps the tally as it goes, so that an event costs the same among 10 objects or 10,000.
    fn record(&self, key: (Option<String>, String), seen: Option<Seen>) {
        let marks = |seen: Option<&Seen>| {
            let progress = seen.map(|seen| &seen.progress);
            let lost = progress.is_some_and(|progress| self.goal.is_lost_by(progress));
            (usize::from(progress == Some(&Progress::Ready)), usize::from(lost))
        };
        let mut sightings = self.sightings.borrow_mut();
        let (old, new) = (marks(sightings.remove(&key).as_ref()), marks(seen.as_ref()));
        let (ready, lost) = self.tally.get();
        self.tally.set((ready + new.0 - old.0, lost + new.1 - old.1));
        sightings.extend(seen.map(|seen| (key, seen)));
    }
}

/// A server that is starting lacks kinds too, and so does a proxy that answers 404 to everything.
async fn is_ready(client: &Client) -> bool {
    let answer = client.send(&Request::get("readyz")).await;
    answer.is_ok_and(|answer| answer.is_success())
}
