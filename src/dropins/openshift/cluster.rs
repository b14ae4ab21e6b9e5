//! One try's access to the cluster. Every write is a job for the apply engine.

use std::time::Duration;

use serde_json::{Value, json};

use super::Call;
use super::checkpoint::{self, Checkpoint, Deletion};
use crate::apply::{
    ChangeSet, Edit, Job, Lock, Manager, Operation, Patch, PatchOptions, PatchType, Settings, Verb,
};
use crate::base::failure::{Cause, Failure};
use crate::base::object::Id;
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::discovery::{self, Query, Resource};
use crate::dropins::refuse_empty_namespace;
use crate::manifest::{Manifest, Reader};
use crate::tasks::Context;
use crate::wait::objects::{Awaited, JobHistory};

/// How many seconds a deletion is waited for.
const DELETION: f64 = 60.0;
/// Time to see that an object has gone at once, however long its deletion took.
const LEAST_WAIT: Duration = Duration::from_secs(2);
const FORCE: &str = "use oc_obj, oc_edit or oc_secret with force: true";
/// The name of the patch among a call's jobs. No call has two.
const PATCH: &str = "patch";

pub struct Cluster<'a> {
    pub client: &'a Client,
    pub deadline: &'a Deadline,
    pub context: &'a Context,
    pub(super) call: &'a Call<'a>,
    pub checkpoint: &'a Checkpoint,
    pub changes: &'a ChangeSet,
}

/// Checks objects that were made from a task's options, as a file's would be checked.
pub fn manifests(objects: Vec<Value>) -> Result<Vec<Manifest>, Failure> {
    let mut manifests = Vec::new();
    for object in objects {
        let mut reader = Reader::default();
        reader.definition(object);
        let read = reader.finish();
        Failure::gather(read.problems)?;
        manifests.extend(read.manifests);
    }
    manifests
        .iter_mut()
        .for_each(|manifest: &mut Manifest| manifest.origin.file = "options".into());
    Ok(manifests)
}

/// A manifest that only says which object is meant.
pub fn stub(id: &Id) -> Value {
    json!({"apiVersion": id.api_version, "kind": id.kind, "metadata": {"namespace": id.namespace, "name": id.name}})
}

/// Creates what is missing, and changes the rest by `revise`.
pub fn creating(revise: fn(&Value, &Value) -> Value) -> Verb {
    Verb::Edit(Edit { revise, creates: true })
}

/// Changes by `revise` what exists, and creates nothing.
pub fn changing(revise: fn(&Value, &Value) -> Value) -> Verb {
    Verb::Edit(Edit { revise, creates: false })
}

/// A patch that sets `fields`, and replaces a list whole.
pub fn merge_patch(fields: Value) -> Result<Patch, Failure> {
    PatchOptions { patch: fields, kind: Some(PatchType::Merge), ..Default::default() }.try_into()
}

impl Cluster<'_> {
    /// A kind in one API, if the server has it.
    pub async fn served(&self, api_version: &str, kind: &str) -> Result<Option<Resource>, Failure> {
        let served = discovery::resources(self.client, api_version).await?;
        Ok(served.into_iter().flatten().find(|resource| resource.kind == kind))
    }

    pub async fn get(&self, id: &Id) -> Result<Option<Value>, Failure> {
        let Some(resource) = self.served(&id.api_version, &id.kind).await? else { return Ok(None) };
        Query::new(resource, id.namespace.as_deref()).get(self.client, &id.name).await
    }

    /// Fails for the lack of an object, except in check mode, where earlier tasks made nothing.
    pub fn lacks(&self, failure: Failure) -> Result<(), Failure> {
        if !self.context.check_mode {
            return Err(failure);
        }
        self.changes
            .warn(format!("{} Check mode assumes that an earlier task creates it.", failure.msg));
        Ok(())
    }

    pub async fn write(&self, objects: Vec<Value>, verb: Verb) -> Result<(), Stop> {
        self.apply(manifests(objects)?, verb, Settings::default()).await
    }

    pub async fn apply(
        &self,
        manifests: Vec<Manifest>,
        verb: Verb,
        settings: Settings,
    ) -> Result<(), Stop> {
        let name = checkpoint::digest(&manifests);
        let mut problems = Vec::new();
        let job = Job {
            operations: &Operation::each(verb, manifests, &mut problems),
            settings: &self.context.settings(Settings { how_to_recreate: FORCE, ..settings }),
            peers: &self.context.peers,
            progress: &self.checkpoint.progress_of(&name),
            changes: self.changes,
        };
        if job.operations.is_empty() {
            Failure::gather(problems)?;
        } else if problems.is_empty() {
            Box::pin(job.attempt(self.client, self.deadline)).await?;
        } else {
            Box::pin(job.check(self.client, self.deadline, &problems)).await??;
        }
        self.checkpoint.finish(&name);
        Ok(())
    }

    pub async fn patch(&self, objects: &[Value], patch: Patch) -> Result<(), Stop> {
        let operations = objects.iter().map(|live| Operation::named(Verb::Patch, &Id::of(live)));
        let job = Job {
            operations: &operations.collect::<Result<Vec<_>, _>>()?,
            settings: &self.context.settings(Settings {
                patch: Some(patch),
                field_manager: Manager::patching(),
                how_to_recreate: FORCE,
                ..Settings::default()
            }),
            peers: &self.context.peers,
            progress: &self.checkpoint.progress_of(PATCH),
            changes: self.changes,
        };
        if !objects.is_empty() {
            Box::pin(job.attempt(self.client, self.deadline)).await?;
        }
        self.checkpoint.finish(PATCH);
        Ok(())
    }

    /// Forgets how far the patch has come.
    pub fn abandon_patch(&self) {
        self.checkpoint.finish(PATCH);
    }

    /// Deletes what `find` gives and, as `oc delete` does, waits until it has gone.
    ///
    /// A later try does not look again: by then a selector would find the objects' replacements.
    pub async fn delete(
        &self,
        find: impl Future<Output = Result<Vec<Value>, Failure>>,
    ) -> Result<(), Stop> {
        let earlier = self.checkpoint.deletion.borrow().clone();
        let mut deletion = match earlier {
            Some(deletion) => deletion,
            None => Deletion::of(&find.await?),
        };
        if deletion.until.is_none() {
            let ids = deletion.objects.iter().map(|(id, _)| id);
            if self.call.has_empty_namespace {
                refuse_empty_namespace(ids.clone().cloned())?;
            }
            self.checkpoint.deletion.replace(Some(deletion.clone()));
            self.write(ids.map(stub).collect(), Verb::Delete).await?;
            if self.context.check_mode || deletion.objects.is_empty() {
                return Ok(());
            }
            let until = self.deadline.elapsed().as_secs_f64() + DELETION;
            deletion.until = Some(until.min(self.call.timeout.seconds));
            self.checkpoint.deletion.replace(Some(deletion.clone()));
            if self.context.peers.lock == Lock::Held {
                return Err(Stop::ReleasesLock);
            }
        }
        self.wait_until_gone(&deletion).await
    }

    async fn wait_until_gone(&self, deletion: &Deletion) -> Result<(), Stop> {
        let same_kind =
            |(one, _): &(Id, _), (other, _): &(Id, _)| one.group_kind() == other.group_kind();
        let until =
            Duration::try_from_secs_f64(deletion.until.unwrap_or_default()).unwrap_or_default();
        for objects in deletion.objects.chunk_by(same_kind) {
            let first = &objects[0].0;
            let Some(resource) = self.served(&first.api_version, &first.kind).await? else {
                continue;
            };
            let (mut going, jobs) = (Awaited::default(), JobHistory::default());
            objects.iter().for_each(|(id, uid)| going.until_gone(&resource, id, uid));
            let left = until.saturating_sub(self.deadline.elapsed()).max(LEAST_WAIT);
            match tokio::time::timeout(left, going.wait(self.client, self.deadline, &jobs)).await {
                Ok(Ok(())) => continue,
                Ok(Err(Stop::Failed(late))) if late.cause == Cause::ObjectNotReady => {}
                Ok(Err(Stop::Paused(_))) if self.deadline.elapsed() >= until => {}
                Ok(Err(stop)) => return Err(stop),
                Err(_) => {}
            }
            // The deletion stands, and the role's own module would not fail for a slow one.
            self.changes.warn(format!(
                "The deletion of {} has been accepted, and has not finished.",
                resource.plural
            ));
        }
        Ok(())
    }
}
