//! A task's operations, how to carry them out, and how far they have come.

use serde::{Deserialize, Serialize};

use super::{ChangeSet, Manager, Operation, Patch, Peers, Progress, engine};
use crate::base::failure::Failure;
use crate::base::object::Id;
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::FirstReads;

/// What becomes of a deleted object's dependents. It is read as kubectl spells it.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all(deserialize = "lowercase"))]
pub enum Cascade {
    /// They are deleted after it.
    Background,
    /// They are deleted before it.
    Foreground,
    /// They stay.
    Orphan,
}

/// What holds for all the operations of a job.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The namespace of objects that name none, if not the context's.
    pub namespace: Option<String>,
    /// Wait until the objects are ready, or gone.
    pub wait: bool,
    /// The seconds that a deleted object gets to stop, if not its own.
    pub grace_period: Option<i64>,
    /// What becomes of a deleted object's dependents.
    pub cascade: Cascade,
    /// Replace an object whose immutable field differs.
    pub recreate: bool,
    /// Take over fields that another manager has set to something else.
    pub force_conflicts: bool,
    /// The name under which the written fields are owned.
    pub field_manager: Manager,
    /// Put the live objects in the result.
    pub return_resources: bool,
    /// Give the controller an outline of each manifest.
    pub outline: bool,
    /// What [`Verb::Patch`](super::Verb::Patch) does.
    #[serde(skip)]
    pub patch: Option<Patch>,
    /// How a user of this module asks for `recreate`, as a fix should say it.
    #[serde(skip)]
    pub how_to_recreate: &'static str,
    /// Check and predict, and write nothing.
    #[serde(skip)]
    pub check_mode: bool,
    /// Record each change's before and after.
    #[serde(skip)]
    pub diff: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            namespace: None,
            wait: false,
            grace_period: None,
            cascade: Cascade::Background,
            recreate: false,
            force_conflicts: true,
            field_manager: Manager::Default,
            return_resources: false,
            outline: false,
            patch: None,
            how_to_recreate: "set recreate: true",
            check_mode: false,
            diff: false,
        }
    }
}

/// Operations that are checked together before any is carried out.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// What to do.
    pub operations: &'a [Operation],
    /// How to do it.
    pub settings: &'a Settings,
    /// The other hosts that make the same call.
    pub peers: &'a Peers,
    /// How far the job has come, over all tries and pauses.
    pub progress: &'a Progress,
    /// What the task has changed, in this job and in any before it.
    pub changes: &'a ChangeSet,
}

/// What a job of `operations` reads before it looks at any object.
pub fn first_reads(
    operations: &[Operation],
    settings: &Settings,
    progress: &Progress,
) -> Option<FirstReads> {
    let given = settings.namespace.as_ref().filter(|name| !name.is_empty());
    let (mut reads, mut own) = (FirstReads::default(), Vec::new());
    for operation in operations {
        let id = Id::of(&operation.desired.value);
        if id.group_kind() == ("", "Namespace") {
            own.push(Some(id.name));
        } else if !operation.verb.deletes() && !progress.is_writing() {
            reads.namespaces.insert(id.namespace.or(given.cloned()));
        }
        reads.api_versions.insert(id.api_version);
    }
    own.iter().for_each(|name| _ = reads.namespaces.remove(name));
    (!operations.is_empty()).then_some(reads)
}

impl Job<'_> {
    /// Tries once to do all that is left. It can be dropped at any point and tried again.
    pub async fn attempt(self, client: &Client, deadline: &Deadline) -> Result<(), Stop> {
        engine::run(self, client, deadline).await
    }

    /// One failure for the `known` problems and all that the server finds. Writes nothing.
    ///
    /// The outer failure is trouble with the server itself.
    pub async fn check(
        self,
        client: &Client,
        deadline: &Deadline,
        known: &[Failure],
    ) -> Result<Result<(), Failure>, Failure> {
        engine::check(self, client, deadline, known).await
    }
}
