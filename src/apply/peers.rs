//! What a host knows of the other hosts that make the same call on the same cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ChangeSet;
use crate::base::object::{Fields, Key};
use crate::wait::objects::JobHistory;

/// Where this host stands with the controller's write lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lock {
    /// No other host is at work.
    #[default]
    Unneeded,
    /// This host has it, and gives it up before it waits.
    Held,
    /// This host must ask for it before it writes.
    Lacking,
}

/// What a host tells the others about its work. It holds no secret.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    written: BTreeSet<Key>,
    jobs: JobHistory,
    /// The uids of what it selected to go.
    chosen: BTreeSet<String>,
    /// How it leaves each object that it patches by position.
    fingerprints: BTreeMap<Key, String>,
    /// Set by the controller for a host of another `serial` batch, whose deletions are repeated.
    #[serde(skip_serializing)]
    other_batch: bool,
}

/// The lock, and the others' notes.
#[derive(Debug, Default)]
pub struct Peers {
    /// Whether this host may write.
    pub lock: Lock,
    /// The latest of each other host.
    pub notes: Vec<Note>,
}

impl Peers {
    /// This host's own note, if it has anything to tell.
    pub fn note(&self, changes: &ChangeSet, jobs: &JobHistory) -> Option<Note> {
        // Only a host that runs at the same time can have a write of its own in doubt.
        let written = if self.lock == Lock::Unneeded { BTreeSet::new() } else { changes.written() };
        let fingerprints = changes.fingerprints();
        let has_news = !written.is_empty() || !jobs.is_empty() || !fingerprints.is_empty();
        let chosen = if written.is_empty() { BTreeSet::new() } else { changes.chosen() };
        has_news.then(|| Note {
            written,
            jobs: jobs.clone(),
            chosen,
            fingerprints,
            other_batch: false,
        })
    }

    /// Whether another host has written this object.
    pub(super) fn wrote(&self, key: &Key) -> bool {
        self.notes.iter().any(|note| note.written.contains(key))
    }

    /// Whether another host's patch, in any batch, has left this object with that fingerprint.
    pub(super) fn left(&self, key: &Key, fingerprint: &str) -> bool {
        self.notes.iter().any(|note| note.fingerprints.get(key).is_some_and(|it| it == fingerprint))
    }

    /// Whether a controller has put `live` in the place of what another host deleted for this call.
    pub fn spares(&self, live: &Value) -> bool {
        let uid = live.text("/metadata/uid");
        let mut choices = self.notes.iter().filter(|it| !it.other_batch && !it.chosen.is_empty());
        !live.list("/metadata/ownerReferences").is_empty()
            && choices.clone().next().is_some()
            && choices.all(|note| !note.chosen.contains(uid))
    }

    /// The last that another host saw of this Job, if it is one that deletes itself when it ends.
    pub(super) fn self_deleting_job(&self, key: &Key) -> Option<Value> {
        let seen = self.notes.iter().filter_map(|note| note.jobs.last(key));
        seen.filter(JobHistory::deletes_itself).max_by_key(JobHistory::has_ended)
    }
}
