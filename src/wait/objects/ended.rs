//! Finds out how a Job ended that is no longer there.

use std::collections::HashSet;

use serde_json::Value;

use super::goal::{Goal, Members, Seen, Until};
use super::job_history::JobHistory;
use super::rules::Progress;
use crate::base::failure::Failure;
use crate::base::object::{Fields, Id, Key, is_terminating};
use crate::client::Client;
use crate::cluster::discovery::Query;
use crate::cluster::watch::{Event, Watch};

/// How long the server is given to replay changes that it already has.
const REPLAY_SECONDS: &str = "2";

/// The Jobs of one goal, with their history.
pub struct Jobs<'a> {
    history: &'a JobHistory,
    /// Names the goal's selection in the history.
    selector: String,
}

impl<'a> Jobs<'a> {
    /// `None` unless `goal` waits for Jobs to get somewhere.
    pub fn of(goal: &Goal, history: &'a JobHistory) -> Option<Self> {
        let Query { resource, namespace, labels, fields } = &goal.query;
        let is_job = (resource.group(), resource.kind.as_str()) == ("batch", "Job");
        let selector = format!("{namespace:?} {labels:?} {fields:?}");
        (is_job && goal.until != Until::Gone).then_some(Self { history, selector })
    }

    /// Judges `job`, and remembers it.
    pub fn see(&self, goal: &Goal, job: &Value) -> Option<Seen> {
        let key = Id::of(job).key();
        let is_known = || self.history.last(&key).is_some_and(|last| is_same(&last, job));
        let is_expiring =
            JobHistory::has_ended(job) && (JobHistory::deletes_itself(job) || is_known());
        if is_terminating(job) && !is_expiring {
            return goal.see(job);
        }
        let live = goal.see(job);
        if live.is_some() || !matches!(goal.members, Members::Named(_)) {
            self.history.note_found(job, Some(&self.selector));
        }
        // What is remembered has no mark of its deletion.
        if is_terminating(job) { goal.see(&self.history.last(&key)?) } else { live }
    }

    /// What still counts of `job`, which has just left the goal's selection.
    pub fn see_leave(&self, goal: &Goal, job: &Value) -> Option<Seen> {
        if JobHistory::has_ended(job) {
            return self.see(goal, job);
        }
        self.history.forget(&Id::of(job).key());
        None
    }

    /// The goal's Jobs that were seen before, are not among those `found` at `version`, and have ended.
    pub async fn recall(
        &self,
        client: &Client,
        goal: &Goal,
        found: &[Seen],
        version: Option<&str>,
    ) -> Result<Vec<Seen>, Failure> {
        let mut gone = match &goal.members {
            Members::Named(names) => {
                let key =
                    |name: &String| Key::new("batch", "Job", goal.query.namespace.as_deref(), name);
                names.keys().filter_map(|name| self.history.last(&key(name))).collect()
            }
            _ => self.history.found_by(&self.selector),
        };
        let present: HashSet<Key> = found.iter().map(|seen| seen.id.key()).collect();
        if let Some(version) = version {
            present.iter().for_each(|key| self.history.advance(key, version));
        }
        gone.retain(|job| !present.contains(&Id::of(job).key()));
        let mut ended = Vec::new();
        for job in gone {
            ended.extend(match JobHistory::has_ended(&job) {
                true => goal.see(&job),
                false => self.replay(client, goal, &job).await?,
            });
        }
        Ok(ended)
    }

    /// Has the server tell what happened to `job` since it was last seen.
    async fn replay(
        &self,
        client: &Client,
        goal: &Goal,
        job: &Value,
    ) -> Result<Option<Seen>, Failure> {
        let id = Id::of(job);
        let query =
            Query::new(goal.query.resource.clone(), id.namespace.as_deref()).named(&id.name);
        let request = query.request().query("timeoutSeconds", REPLAY_SECONDS);
        let mut watch = Watch::open(client, request, job.text("/metadata/resourceVersion")).await?;
        loop {
            match watch.next().await? {
                Event::Written(then) if !JobHistory::has_ended(&then) => {}
                Event::Written(then) | Event::Deleted(then) => {
                    return Ok(self.see_leave(goal, &then));
                }
                Event::Refused if JobHistory::deletes_itself(job) => {
                    let why = "it has deleted itself, and the server does not say how it ended. \
                               Let the user watch jobs, or raise its ttlSecondsAfterFinished";
                    let unknown = |seen| Seen { progress: Progress::Failed(why.into()), ..seen };
                    return Ok(goal.see(job).map(unknown));
                }
                Event::Refused | Event::End => return Ok(None),
            }
        }
    }
}

fn is_same(one: &Value, other: &Value) -> bool {
    one["metadata"]["uid"] == other["metadata"]["uid"]
}
