//! How far a call has come, over all its jobs, tries and pauses.
//!
//! Each try runs the module from its start. A job that has finished then finds nothing to do, and
//! the one that was cut short goes on where it was.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::objects::Wanted;
use crate::apply::{ChangeSet, Progress};
use crate::base::object::{Fields, Id};
use crate::manifest::Manifest;
use crate::node::Evictions;
use crate::node::csr::Verdicts;

#[derive(Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub changes: ChangeSet,
    /// What was made of the call's files.
    pub wanted: RefCell<Option<Rc<Wanted>>>,
    pub deletion: RefCell<Option<Deletion>>,
    pub evictions: Evictions,
    pub verdicts: Verdicts,
    /// The jobs that are under way, by a name or by the digest of their manifests.
    jobs: RefCell<HashMap<String, Rc<Progress>>>,
}

/// The objects that were selected for deletion.
#[derive(Clone, Serialize, Deserialize)]
pub struct Deletion {
    /// Each with its uid: a controller may put a namesake in its place.
    pub objects: Vec<(Id, String)>,
    /// Once they are deleted, the second of the task at which to stop waiting for them to go.
    pub until: Option<f64>,
}

impl Deletion {
    pub fn of(objects: &[Value]) -> Self {
        let identify = |object: &Value| (Id::of(object), object.text("/metadata/uid").to_owned());
        Self { objects: objects.iter().map(identify).collect(), until: None }
    }
}

pub fn digest(manifests: &[Manifest]) -> String {
    let mut digest = Context::new(&SHA256);
    manifests.iter().for_each(|manifest| digest.update(manifest.value.to_string().as_bytes()));
    BASE64_STANDARD.encode(digest.finish())
}

impl Checkpoint {
    pub fn progress_of(&self, digest: &str) -> Rc<Progress> {
        self.jobs.borrow_mut().entry(digest.to_owned()).or_default().clone()
    }

    pub fn finish(&self, digest: &str) {
        self.jobs.borrow_mut().remove(digest);
    }

    /// Forgets the plans, for when another host has written since they were made.
    pub fn drop_plans(&self) {
        self.jobs.borrow().values().for_each(|progress| progress.drop_plans());
    }

    /// Whether writing has begun and is not finished.
    pub fn is_writing(&self) -> bool {
        self.changes.changed() && !self.jobs.borrow().is_empty()
    }
}
