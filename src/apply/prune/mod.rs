//! Deleting what an earlier run of a set applied and this one does not name.
//!
//! The order is such that a run can be cut off anywhere: widen the set's record, write the members
//! with its label, wait, delete the strays, and only then narrow the record.

mod lockout;
mod member;
mod neighbours;
mod rights;
mod set;
mod survey;

use std::cell::Cell;

use futures_util::TryFutureExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::compare::is_empty;
use super::desired::about;
use super::protected::Protected;
use super::unblock::allocated;
use super::{ChangeSet, Job, Operation, Progress, Settings, State, Verb};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id, is_terminating};
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::manifest::{Coverage, Manifest, Origin};
use member::holds_on;
use set::{Name, Scope, Set};
pub use set::{PART_OF, Recording, set_of};
use survey::{Findings, Survey, is_home_of, not_pruned};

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
    /// Says whether the input may lack objects that the user means to keep.
    pub coverage: Coverage,
    /// The record that a removal looked for in vain.
    missing_parent: Option<Id>,
    has_begun: bool,
    /// Whether the user is known to have the right to each deletion.
    is_cleared: Cell<bool>,
    deletions: LaterJob,
    /// The last write of the parent.
    closing: LaterJob,
}

/// A job that follows the task's own.
#[derive(Default, Serialize, Deserialize)]
struct LaterJob {
    operations: Vec<Operation>,
    progress: Progress,
}

/// What has to be done for a set, beside the task's own operations.
pub struct PrunePlan {
    set: Set,
    has_parent: bool,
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
            coverage: Coverage::default(),
            missing_parent: None,
            has_begun: false,
            is_cleared: Cell::new(false),
            deletions: LaterJob::default(),
            closing: LaterJob::default(),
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
        self.later_jobs().any(|job| !job.progress.is_written())
    }

    /// Forgets the plans, for when another host has written since they were made.
    pub fn drop_plans(&self) {
        self.later_jobs().for_each(|job| job.progress.drop_plans());
    }

    fn later_jobs(&self) -> impl Iterator<Item = &LaterJob> {
        [&self.deletions, &self.closing].into_iter().filter(|job| !job.operations.is_empty())
    }

    /// What a removal adds to its summary, if it found no such set.
    pub fn remark(&self) -> Option<String> {
        let Id { kind, namespace, name, .. } = self.missing_parent.as_ref()?;
        let namespace = namespace.as_deref().unwrap_or_default();
        Some(format!("there is no set {name} in namespace {namespace} (no {kind} of that name)"))
    }

    /// Compares the set on the server with the task's own `operations`. Writes nothing.
    pub async fn plan(
        &self,
        client: &Client,
        operations: &[Operation],
        settings: &Settings,
    ) -> Result<PrunePlan, Failure> {
        let namespace = settings.namespace.as_deref();
        let set = self.name.within(namespace.unwrap_or(client.target().default_namespace()));
        let mut named = Vec::from_iter(operations.iter().map(|it| Id::of(&it.desired.value)));
        let mut wanted =
            Scope { is_recursive: self.coverage.enters_subdirectory, ..Scope::default() };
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
            operations,
            named: &named,
            is_removal,
        };
        let parent = survey
            .parent()
            .or_else(async |it| Err(rights::explain(client, &set, &wanted, it).await))
            .await?;
        let recorded = parent.as_ref().map(|live| set.recorded(live)).transpose()?;
        let widest = wanted.union(&recorded.clone().unwrap_or_default());
        let mut findings = survey
            .run(&widest)
            .or_else(async |it| Err(rights::explain(client, &set, &widest, it).await))
            .await?;
        self.hold_back_if_partial(&widest, &mut findings);
        let removed = named.iter().cloned().chain(findings.going.iter().map(Id::of));
        let loses_its_home =
            is_removal && removed.into_iter().any(|it| is_home_of(&it, &set.parent));
        for id in lockout::spare(client, &set, &mut findings.going).await? {
            let why = "the task's own user depends on it. Prune it as another user";
            findings.warnings.extend((!loses_its_home).then(|| not_pruned(&id, why)));
            findings.left.cover(&id, &set);
        }
        if !is_removal {
            Failure::gather(
                operations.iter().filter_map(|it| clash(it, &findings.going)).collect(),
            )?;
        }
        if !settings.wait {
            self.keep_track_of_held(&set, &mut findings);
        }
        let record = |recording, scope: &Scope| {
            let manifest = Manifest { origin: Origin::default(), value: set.manifest(scope) };
            Operation::new(Verb::Record(recording), manifest)
        };
        let widens = !is_removal && recorded.as_ref() != Some(&widest);
        let opening = widens.then(|| record(Recording::Widen, &wanted)).transpose()?;
        let last = if is_removal { findings.left } else { wanted.union(&findings.left) };
        let has_parent = parent.is_some();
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
        let deletions = findings.going.iter().map(|live| deletion(live, &set));
        let (deletions, warnings) = (deletions.collect::<Result<_, _>>()?, findings.warnings);
        Ok(PrunePlan { set, has_parent, opening, deletions, closing, warnings })
    }

    /// Prunes nothing of `scope` if the input may lack objects that are to stay.
    fn hold_back_if_partial(&self, scope: &Scope, findings: &mut Findings) {
        let why = match self.coverage {
            _ if self.is_removal || findings.going.is_empty() => return,
            Coverage { has_gap: true, .. } => "a part of the input was not read",
            Coverage { skips_subdirectory: true, .. } if scope.is_recursive => {
                "the set was applied with `recursive`, and this task passes over subdirectories. \
                 Set recursive: true, or to prune their objects move them away"
            }
            _ => return,
        };
        let warnings = vec![format!("Nothing is pruned, because {why}.")];
        *findings = Findings { going: Vec::new(), left: scope.clone(), warnings };
    }

    /// Leaves in the record each object that may outlast its deletion, which the task does not see.
    fn keep_track_of_held(&self, set: &Set, findings: &mut Findings) {
        for live in &findings.going {
            let (id, finalizers) = (Id::of(live), holds_on(live).join(", "));
            if !finalizers.is_empty() {
                findings.left.cover(&id, set);
                let warning =
                    format!("{id} stays in the set until its finalizers let it go: {finalizers}.");
                findings
                    .warnings
                    .extend((self.is_removal || is_terminating(live)).then_some(warning));
            }
        }
        findings.going.retain(|live| !is_terminating(live));
    }

    /// Makes members of the objects of `operations`, and lines up the rest of the work.
    pub fn begin(&mut self, plan: PrunePlan, operations: &mut Vec<Operation>, changes: &ChangeSet) {
        let PrunePlan { set, has_parent, opening, deletions, closing, warnings } = plan;
        for operation in operations.iter_mut() {
            // Labels that are no map are left for the server to refuse.
            if let labels @ (Value::Null | Value::Object(_)) =
                &mut operation.desired.value["metadata"]["labels"]
            {
                labels[PART_OF] = set.id.as_str().into();
            }
        }
        operations.extend(opening);
        if self.is_removal {
            // In one job, so that all of the set goes in reverse order.
            operations.extend(deletions);
            self.missing_parent = (!has_parent).then(|| set.parent.clone());
        } else {
            self.deletions.operations = deletions;
        }
        self.closing.operations.extend(closing);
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
        let deletions = &self.deletions.operations;
        if !self.is_cleared.get() && !deletions.is_empty() {
            let trial = Job { operations: deletions, progress: &Progress::default(), ..job };
            // Any other refusal may be one that the task's writes lift.
            match trial.check(client, deadline, &[]).await? {
                Err(failure) if failure.cause == Cause::Forbidden => return Err(failure.into()),
                _ => self.is_cleared.set(true),
            }
        }
        let later = self.later_jobs().map(|LaterJob { operations, progress }| Job {
            operations,
            progress,
            ..job
        });
        for job in [job].into_iter().chain(later) {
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

/// The deletion of `live`, for as long as it is in `set`.
fn deletion(live: &Value, set: &Set) -> Result<Operation, Failure> {
    let mut operation = Operation::on(Verb::Delete, live)?;
    operation.desired.value["metadata"]["labels"] = json!({PART_OF: set.id});
    // A dead webhook must not refuse the dry runs of the job that removes it.
    let hooks = live.list("/webhooks").iter().map(|hook| json!({"name": hook["name"]}));
    operation.desired.value["webhooks"] = hooks.collect();
    Ok(operation)
}

/// The problem of a Service that asks for a node port or an address which one of `going` holds.
fn clash(operation: &Operation, going: &[Value]) -> Option<Failure> {
    let claims = |object: &Value| {
        let is_service = Id::of(object).group_kind() == ("", "Service");
        let mut claims = if is_service { allocated(&object["spec"]) } else { Vec::new() };
        claims.retain(|it| it != "None");
        claims
    };
    let (manifest, wanted) = (&operation.desired, claims(&operation.desired.value));
    let (claim, holder) = wanted.iter().find_map(|claim| {
        let holder = going.iter().find(|it| !is_terminating(it) && claims(it).contains(claim))?;
        Some((claim, Id::of(holder)))
    })?;
    let failure = Failure::new(
        Cause::InvalidManifest,
        format!(
            "{claim} is already allocated, to {holder}, which is pruned only after the rest is written."
        ),
        format!("Delete {holder} first with kube_delete, or choose another port or address."),
    );
    Some(about(&manifest.origin, &Id::of(&manifest.value), failure))
}
