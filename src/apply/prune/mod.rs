//! Deleting what an earlier run of a set applied and this one does not name.
//!
//! The order is such that a run can be cut off anywhere: widen the set's record, write the members
//! with its label, wait, delete the strays, and only then narrow the record.

mod member;
mod set;
mod survey;

use std::cell::Cell;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::compare::is_empty;
use super::{ChangeSet, Job, Operation, Progress, Settings, State, Verb};
use crate::base::failure::{Cause, Failure};
use crate::base::object::Id;
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::manifest::{Manifest, Origin};
use member::Protected;
use set::{Name, Scope, Set};
pub use set::{PART_OF, Recording, set_of};
use survey::{Findings, Survey, is_home_of};

/// The options of a task that are about pruning.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    prune: Option<String>,
    prune_allow: Vec<Protected>,
    state: State,
    namespace: Option<String>,
}

/// A task's work on its set. A pause carries it.
#[derive(Serialize, Deserialize)]
pub struct Pruning {
    name: Name,
    allowed: Vec<Protected>,
    /// Whether the whole set is to go.
    is_removal: bool,
    /// Whether the input may lack objects that the user means to keep.
    pub is_partial: bool,
    has_begun: bool,
    /// Whether the user is known to have the right to each deletion.
    is_cleared: Cell<bool>,
    /// The jobs that follow the task's own: the deletions, and the last write of the parent.
    sequel: [(Vec<Operation>, Progress); 2],
}

/// What the server says has to be done for a set.
pub struct Outlook {
    set: Set,
    opening: Option<Operation>,
    deletions: Vec<Operation>,
    closing: Option<Operation>,
    warnings: Vec<String>,
}

impl Pruning {
    /// `None` for a task that names no set.
    pub fn new(
        Options { prune, prune_allow, state, namespace }: Options,
    ) -> Result<Option<Self>, Failure> {
        let Some(name) = prune else { return Ok(None) };
        if namespace.is_some_and(|it| it.trim().is_empty()) {
            let msg =
                "namespace is empty, so the set is not known. Give it a value, or leave it out.";
            return Err(Failure::arguments(msg));
        }
        Ok(Some(Self {
            name: Name::parse(&name)?,
            allowed: prune_allow,
            is_removal: state == State::Absent,
            is_partial: false,
            has_begun: false,
            is_cleared: Cell::new(false),
            sequel: Default::default(),
        }))
    }

    /// Whether the task makes sense without any manifest.
    pub fn is_removal(&self) -> bool {
        self.is_removal
    }

    /// Whether [`Self::begin`] has been called.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// Whether some of its writes are still to come.
    pub fn has_work_left(&self) -> bool {
        self.sequel.iter().any(|(all, progress)| !all.is_empty() && !progress.is_written())
    }

    /// Forgets the plans, for when another host has written since they were made.
    pub fn drop_plans(&self) {
        self.sequel.iter().for_each(|(_, progress)| progress.drop_plans());
    }

    /// Compares the set on the server with the task's own `operations`. Writes nothing.
    pub async fn look(
        &self,
        client: &Client,
        operations: &[Operation],
        settings: &Settings,
    ) -> Result<Outlook, Failure> {
        let namespace = settings.namespace.as_deref();
        let set = self.name.within(namespace.unwrap_or(client.target().default_namespace()));
        let mut named = Vec::from_iter(operations.iter().map(|it| Id::of(&it.desired.value)));
        let mut wanted = Scope::default();
        for id in &mut named {
            id.namespace.get_or_insert_with(|| set.namespace().to_owned());
            if id.key() == set.parent.key() && !self.is_removal {
                return Err(set.taken("is one of the task's own objects"));
            }
            wanted.cover(id, &set);
        }
        let (manager, is_removal) = (&settings.field_manager, self.is_removal);
        let survey = Survey {
            client,
            set: &set,
            manager,
            allowed: &self.allowed,
            named: &named,
            is_removal,
        };
        let parent = survey.parent().await?;
        let recorded = parent.as_ref().map(|live| set.recorded(live)).transpose()?;
        let widest = wanted.union(&recorded.clone().unwrap_or_default());
        let mut findings = survey.run(&widest).await?;
        if self.is_partial && !is_removal && !findings.deletions.is_empty() {
            let warning = "Nothing is pruned, because a part of the input could not be read.";
            let (left, warnings) = (widest.clone(), vec![warning.to_owned()]);
            findings = Findings { deletions: Vec::new(), left, warnings };
        }
        let record = |recording, scope: &Scope| {
            let manifest = Manifest { origin: Origin::default(), value: set.manifest(scope) };
            Operation::new(Verb::Record(recording), manifest)
        };
        let widens = !is_removal && recorded.as_ref() != Some(&widest);
        let opening = widens.then(|| record(Recording::Widen, &wanted)).transpose()?;
        let last = if is_removal { findings.left } else { wanted.union(&findings.left) };
        let mut going = operations.iter().chain(&findings.deletions).filter(|_| is_removal);
        let loses_its_home = going.any(|it| is_home_of(&Id::of(&it.desired.value), &set.parent));
        let closing = match parent {
            // Someone may have come to keep data in it.
            Some(parent)
                if loses_its_home || (last.kinds.is_empty() && is_empty(&parent["data"])) =>
            {
                Some(Operation::on(Verb::Delete, &parent)?)
            }
            Some(_) if last != widest => Some(record(Recording::Narrow, &last)?),
            _ => None,
        };
        let (deletions, warnings) = (findings.deletions, findings.warnings);
        Ok(Outlook { set, opening, deletions, closing, warnings })
    }

    /// Makes members of the objects of `operations`, and lines up the rest of the work.
    pub fn begin(
        &mut self,
        outlook: Outlook,
        operations: &mut Vec<Operation>,
        changes: &ChangeSet,
    ) {
        let Outlook { set, opening, deletions, closing, warnings } = outlook;
        for operation in operations.iter_mut() {
            // Labels that are no map are left for the server to refuse.
            if let labels @ (Value::Null | Value::Object(_)) =
                &mut operation.desired.value["metadata"]["labels"]
            {
                labels[PART_OF] = set.id.as_str().into();
            }
        }
        operations.extend(opening);
        // In one job, so that all of the set goes in reverse order.
        self.sequel[0].0 = deletions;
        if self.is_removal {
            operations.append(&mut self.sequel[0].0);
        }
        self.sequel[1].0.extend(closing);
        changes.leave_unlisted(&set.parent);
        warnings.into_iter().for_each(|warning| changes.warn(warning));
        self.has_begun = true;
    }

    /// Tries once to do all that is left of the task's own `job`, and of the pruning after it.
    pub async fn attempt(
        &self,
        job: Job<'_>,
        client: &Client,
        deadline: &Deadline,
    ) -> Result<(), Stop> {
        let (deletions, _) = &self.sequel[0];
        if !self.is_cleared.get() && !deletions.is_empty() {
            let trial = Job { operations: deletions, progress: &Progress::default(), ..job };
            // Any other refusal may be one that the task's writes lift.
            match trial.check(client, deadline, &[]).await? {
                Err(failure) if failure.cause == Cause::Forbidden => return Err(failure.into()),
                _ => self.is_cleared.set(true),
            }
        }
        let sequel = self.sequel.iter().filter(|(operations, _)| !operations.is_empty());
        let sequel = sequel.map(|(operations, progress)| Job { operations, progress, ..job });
        for job in [job].into_iter().chain(sequel) {
            match job.attempt(client, deadline).await {
                // The lock stays over this wait, so that one host makes all the changes.
                Err(Stop::ReleasesLock) if self.has_work_left() => {
                    job.attempt(client, deadline).await?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }
}
