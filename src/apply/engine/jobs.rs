//! Jobs that delete themselves when they end, so that absence does not show that one has not run.

use serde_json::Value;

use super::Engine;
use super::item::Item;
use crate::apply::Action;
use crate::base::failure::{Cause, Failure};
use crate::base::object::is_terminating;
use crate::cluster::discovery::Query;
use crate::cluster::watch::{Event, Watch};
use crate::wait::objects::JobHistory;

/// How long the server is given to replay changes that it already has.
const REPLAY_SECONDS: &str = "2";

impl Item<'_> {
    pub fn is_self_deleting_job(&self) -> bool {
        self.id.group_kind() == ("batch", "Job") && JobHistory::deletes_itself(&self.desired.value)
    }

    fn query(&self) -> Query {
        Query::new((*self.resource).clone(), self.id.namespace.as_deref()).named(&self.id.name)
    }
}

impl Engine<'_> {
    /// Whether `item` is a Job that has run for this call, here or on another host, and has gone.
    pub async fn is_a_finished_job(
        &self,
        item: &Item<'_>,
        live: Option<&Value>,
    ) -> Result<bool, Failure> {
        if let Some(live) = live.filter(|live| !is_terminating(live)) {
            self.progress.jobs.note(live);
            return Ok(false);
        }
        let is_being_recreated = self.changes.latest(&item.key) == Some(Action::Deleted);
        let ran = match self.peers.self_deleting_job(&item.key).filter(|_| !is_being_recreated) {
            None => self.created_unseen(item).await?,
            ran => ran,
        };
        Ok(ran.inspect(|job| self.progress.jobs.note(job)).is_some())
    }

    /// Notes the moment before a Job's creation, from which the server can replay what followed.
    pub async fn mark_creation(&self, item: &Item<'_>) -> Result<(), Failure> {
        if item.is_self_deleting_job() {
            match item.query().list(self.client, |_| None::<()>).await {
                Err(failure) if failure.cause == Cause::Forbidden => {}
                listed => {
                    drop(self.progress.marks.borrow_mut().insert(item.key.clone(), listed?.1))
                }
            }
        }
        Ok(())
    }

    /// The Job as it was last, if a creation that got no answer did make it.
    async fn created_unseen(&self, item: &Item<'_>) -> Result<Option<Value>, Failure> {
        let mark = self.progress.marks.borrow().get(&item.key).cloned();
        let Some(version) = mark.filter(|_| self.changes.is_in_doubt_about(&item.key)) else {
            return Ok(None);
        };
        let request = item.query().request().query("timeoutSeconds", REPLAY_SECONDS);
        let (mut watch, mut last) = (Watch::open(self.client, request, &version).await?, None);
        loop {
            match watch.next().await? {
                Event::Written(job) => last = Some(job),
                // Without a write before it, this is the original of a recreation.
                Event::Deleted(job) if last.is_some() => return Ok(Some(job)),
                Event::Deleted(_) => {}
                Event::Refused | Event::End => return Ok(last),
            }
        }
    }
}
