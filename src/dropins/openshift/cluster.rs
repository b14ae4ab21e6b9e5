//! One try's access to the cluster. Every write is a job for the apply engine.

use std::time::Duration;

use serde_json::{Value, json};

use super::journal::{Entry, Going, Journal};
use crate::apply::{ChangeSet, Edit, Job, Settings, State};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id};
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::discovery::{self, Query, Resource};
use crate::manifest::{Manifest, Reader};
use crate::tasks::Context;
use crate::wait::objects::{Known, until_gone};

/// How many seconds a deletion is waited for.
const DELETION: f64 = 60.0;

pub struct Cluster<'a> {
    pub client: &'a Client,
    pub deadline: &'a Deadline,
    pub context: &'a Context,
    pub journal: &'a Journal,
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

/// Settings that create what is missing, and change the rest by `revise`.
pub fn creating(revise: fn(&Value, &Value) -> Value) -> Settings {
    Settings { edit: Some(Edit { revise, creates: true }), ..Settings::default() }
}

/// Settings that change by `revise` what exists, and create nothing.
pub fn changing(revise: fn(&Value, &Value) -> Value) -> Settings {
    Settings { edit: Some(Edit { revise, creates: false }), ..Settings::default() }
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
        self.journal
            .warn(format!("{} Check mode assumes that an earlier task creates it.", failure.msg));
        Ok(())
    }

    pub async fn write(&self, objects: Vec<Value>, settings: Settings) -> Result<(), Stop> {
        self.apply(manifests(objects)?, settings).await
    }

    pub async fn apply(&self, manifests: Vec<Manifest>, settings: Settings) -> Result<(), Stop> {
        let Context { check_mode, diff, read_only, .. } = *self.context;
        let settings = Settings { check_mode, diff, read_only, ..settings };
        let job = Job::new(manifests, Vec::new(), settings, ChangeSet::default());
        let _entry = Entry(self.journal, &job.changes);
        if job.is_empty() {
            return Ok(Failure::gather(job.problems.clone())?);
        }
        Box::pin(job.attempt(self.client, self.deadline)).await
    }

    /// Deletes what `find` gives and, as `oc delete` does, waits until it has gone.
    ///
    /// A later try only waits: by then a selector would find the objects' replacements.
    pub async fn delete(
        &self,
        find: impl Future<Output = Result<Vec<Value>, Failure>>,
    ) -> Result<(), Stop> {
        let earlier = self.journal.going.borrow().clone();
        let going = match earlier {
            Some(going) => going,
            None => {
                let identify =
                    |object: &Value| (Id::of(object), object.text("/metadata/uid").to_owned());
                let objects: Vec<_> = find.await?.iter().map(identify).collect();
                let stubs = objects.iter().map(|(id, _)| stub(id)).collect();
                self.write(stubs, Settings { state: State::Absent, ..Settings::default() }).await?;
                Going { objects, until: self.deadline.elapsed().as_secs_f64() + DELETION }
            }
        };
        self.journal.going.replace(Some(going.clone()));
        if self.context.check_mode { Ok(()) } else { self.wait_until_gone(&going).await }
    }

    async fn wait_until_gone(&self, going: &Going) -> Result<(), Stop> {
        let same_kind =
            |(one, _): &(Id, _), (other, _): &(Id, _)| one.group_kind() == other.group_kind();
        for objects in going.objects.chunk_by(same_kind) {
            let first = &objects[0].0;
            let Some(resource) = self.served(&first.api_version, &first.kind).await? else {
                continue;
            };
            let known: Vec<Known> = objects
                .iter()
                .map(|(id, uid)| Known { resource: &resource, id, uid: Some(uid.clone()) })
                .collect();
            let left = Duration::from_secs_f64(going.until).saturating_sub(self.deadline.elapsed());
            match tokio::time::timeout(left, until_gone(self.client, self.deadline, &known)).await {
                Ok(Ok(())) => continue,
                Ok(Err(Stop::Failed(late)))
                    if matches!(
                        late.cause,
                        Cause::ObjectNotReady | Cause::NamespaceTerminating
                    ) => {}
                Ok(Err(stop)) => return Err(stop),
                Err(_) => {}
            }
            // The deletion stands, and the role's own module would not fail for a slow one.
            self.journal.warn(format!(
                "The deletion of {} has been accepted, and has not finished.",
                resource.plural
            ));
        }
        Ok(())
    }
}
