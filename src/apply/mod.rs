//! Making a cluster hold a set of objects: check everything, then write what differs.
//!
//! The files here are pure decisions about objects. [`engine`] is the part that talks to a server.

mod change_set;
mod compare;
mod desired;
mod diff;
mod edit;
mod engine;
mod last_applied;
mod merge;
mod order;
mod ownership;
mod refusal;
mod schema;

use serde::Deserialize;

use crate::base::failure::Failure;
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::manifest::Manifest;
pub use change_set::{Action, ChangeSet};
use desired::Desired;
pub use diff::diff;
pub use edit::{Edit, overlay};

/// The name under which Muster owns fields. It is stored in users' clusters, so it never changes.
pub const MANAGER: &str = "muster";

/// What is wanted of the objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// They exist, as the manifests say.
    #[default]
    Present,
    /// They exist. Those that already do are not touched.
    Created,
    /// They do not exist.
    Absent,
}

/// How to apply.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// What is wanted.
    pub state: State,
    /// The namespace of objects that name none, if not the context's.
    pub namespace: Option<String>,
    /// Wait until the objects are ready, or gone.
    pub wait: bool,
    /// Replace an object whose immutable field differs.
    pub recreate: bool,
    /// Take over fields that another manager has set to something else.
    pub force_conflicts: bool,
    /// How to change objects that exist, if not by an apply.
    #[serde(skip)]
    pub edit: Option<Edit>,
    /// Check and predict, and write nothing.
    #[serde(skip)]
    pub check_mode: bool,
    /// Record each change's before and after.
    #[serde(skip)]
    pub diff: bool,
    /// Stop with [`Stop::NeedsLock`] rather than write.
    #[serde(skip)]
    pub read_only: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            state: State::Present,
            namespace: None,
            wait: false,
            recreate: false,
            force_conflicts: true,
            edit: None,
            check_mode: false,
            diff: false,
            read_only: false,
        }
    }
}

/// A task's objects, and what has been done about them.
pub struct Job {
    settings: Settings,
    objects: Vec<Desired>,
    /// Faults found without a server. While there is one, nothing is written.
    pub problems: Vec<Failure>,
    /// What has been done, over all tries.
    pub changes: ChangeSet,
}

impl Job {
    /// Prepares `manifests`, adding their faults to the `problems` met in reading them.
    pub fn new(
        manifests: Vec<Manifest>,
        mut problems: Vec<Failure>,
        settings: Settings,
        changes: ChangeSet,
    ) -> Self {
        let prepared = manifests.into_iter().map(|manifest| Desired::new(manifest, settings.state));
        let objects = prepared
            .filter_map(|desired| desired.map_err(|problem| problems.push(problem)).ok())
            .collect();
        Self { settings, objects, problems, changes }
    }

    /// Whether there is no object to ask a server about.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// Tries once to do all that is left. It can be dropped at any point and tried again.
    pub async fn attempt(&self, client: &Client, deadline: &Deadline) -> Result<(), Stop> {
        engine::run(self, client, deadline).await
    }
}
