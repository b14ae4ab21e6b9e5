//! The last that was seen of each Job.
//!
//! `ttlSecondsAfterFinished` may delete a Job the moment it ends, so how it ended is remembered.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::rules::{self, Progress};
use crate::base::object::{Id, Key};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sighting {
    /// Its identity and status, and nothing of its pods' template, which may hold secrets.
    job: Value,
    /// The selectors that it was found by.
    selectors: BTreeSet<String>,
}

/// The Jobs that a task has seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JobHistory(RefCell<BTreeMap<Key, Sighting>>);

impl JobHistory {
    /// Whether `job` is deleted some time after it ends.
    pub fn deletes_itself(job: &Value) -> bool {
        job["spec"]["ttlSecondsAfterFinished"].is_number()
    }

    /// Whether `job` has completed or failed.
    pub fn has_ended(job: &Value) -> bool {
        !matches!(rules::ready(job), Progress::Waiting(_))
    }

    /// Remembers `object` as it is now, if it is a Job.
    pub fn note(&self, object: &Value) {
        self.note_found(object, None);
    }

    /// As [`Self::note`], for a Job that a selector found.
    pub(super) fn note_found(&self, object: &Value, selector: Option<&str>) {
        let id = Id::of(object);
        if id.group_kind() != ("batch", "Job") {
            return;
        }
        let job = json!({
            "apiVersion": id.api_version,
            "kind": id.kind,
            "metadata": {
                "name": id.name,
                "namespace": id.namespace,
                "uid": object["metadata"]["uid"],
                "resourceVersion": object["metadata"]["resourceVersion"],
            },
            "spec": {"ttlSecondsAfterFinished": object["spec"]["ttlSecondsAfterFinished"]},
            "status": {"conditions": object["status"]["conditions"]},
        });
        let mut all = self.0.borrow_mut();
        let mut selectors = all.remove(&id.key()).map(|old| old.selectors).unwrap_or_default();
        selectors.extend(selector.map(String::from));
        all.insert(id.key(), Sighting { job, selectors });
    }

    /// Notes that a Job was still the same at `version`. A server replays only its latest changes.
    pub(super) fn advance(&self, key: &Key, version: &str) {
        if let Some(sighting) = self.0.borrow_mut().get_mut(key) {
            sighting.job["metadata"]["resourceVersion"] = version.into();
        }
    }

    /// Forgets a Job that was deleted by someone's choice, and whose end says nothing any more.
    pub fn forget(&self, key: &Key) {
        self.0.borrow_mut().remove(key);
    }

    /// The last that was seen of one Job.
    pub fn last(&self, key: &Key) -> Option<Value> {
        self.0.borrow().get(key).map(|sighting| sighting.job.clone())
    }

    pub(super) fn found_by(&self, selector: &str) -> Vec<Value> {
        let all = self.0.borrow();
        let found = all.values().filter(|sighting| sighting.selectors.contains(selector));
        found.map(|sighting| sighting.job.clone()).collect()
    }

    /// Whether no Job has been seen.
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}
