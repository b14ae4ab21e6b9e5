//! How far a job has come. It outlives a lost connection, and a pause carries it.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::patch::Effect;
use super::plan::Plan;
use crate::base::object::Key;
use crate::wait::objects::{Awaited, JobHistory};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// Objects are being checked, and nothing is written until all have passed.
    #[default]
    Plan,
    Write,
    /// All is written.
    Wait,
}

/// A job's phase, and what has been planned, written and seen.
#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub(super) phase: Cell<Phase>,
    /// A plan leaves when its write begins, so a write that was cut short is planned anew.
    pub(super) plans: RefCell<HashMap<Key, Plan>>,
    /// The objects that the server refuses until another of the job's is written.
    pub(super) deferred: RefCell<HashSet<Key>>,
    pub(super) done: RefCell<HashSet<Key>>,
    /// The uid of each object that was found for deletion: a namesake may take its place.
    pub(super) deleted: RefCell<HashMap<Key, String>>,
    pub(super) effects: RefCell<HashMap<Key, Effect>>,
    /// The version of the cluster just before each self-deleting Job was sent for creation.
    pub(super) marks: RefCell<HashMap<Key, String>>,
    /// What the last phase waits for.
    pub(super) awaited: RefCell<Rc<Awaited>>,
    /// The Jobs that have been seen, which may delete themselves when they end.
    pub jobs: JobHistory,
}

impl Progress {
    /// Whether objects have passed their checks, and some are still to be written.
    pub fn is_writing(&self) -> bool {
        self.phase.get() == Phase::Write
    }

    /// Whether all is written, so that the manifests are no longer needed.
    pub fn is_written(&self) -> bool {
        self.phase.get() == Phase::Wait
    }

    /// Forgets the plans, for when another host has written since they were made.
    pub fn drop_plans(&self) {
        if !self.is_written() {
            self.phase.set(Phase::Plan);
            self.plans.take();
            self.deferred.take();
        }
    }

    /// Whether the job has finished with an object.
    pub fn is_done(&self, key: &Key) -> bool {
        self.done.borrow().contains(key)
    }

    /// What `read` makes of an object's plan, if it has one.
    pub(super) fn plan<T>(&self, key: &Key, read: impl FnOnce(&Plan) -> T) -> Option<T> {
        self.plans.borrow().get(key).map(read)
    }
}
