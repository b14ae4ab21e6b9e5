//! How a task was asked to run, and how its outcome travels back.

use std::cell::RefCell;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::base::failure::{Cause, Failure, Stage};
use crate::base::retry::{Deadline, Slice, Stop};
use crate::kubeconfig::{Options, Target};
use crate::yaml;

/// Everything about a run but the module's options.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Context {
    args: Value,
    /// Report what would change, and change nothing.
    pub check_mode: bool,
    /// Return a `diff`.
    pub diff: bool,
    /// Set when the controller can resume a paused task.
    pub slice: Option<Slice>,
    /// Another host may be writing: stop with [`Stop::NeedsLock`] rather than write.
    pub read_only: bool,
    /// The details of the failure with which the previous slice paused.
    pub so_far: Map<String, Value>,
    /// Tells the controller which hosts talk to the same cluster.
    #[serde(skip)]
    cluster: RefCell<Option<String>>,
}

/// Reads a module's options. An option that is null counts as not given.
pub fn options<T: DeserializeOwned>(mut args: Value) -> Result<T, Failure> {
    if let Some(args) = args.as_object_mut() {
        args.retain(|_, value| !value.is_null());
    }
    serde_path_to_error::deserialize(args).map_err(|error| Failure::arguments(error.to_string()))
}

/// Adds `values` to a result, good or bad.
pub fn extend(outcome: Result<Value, Stop>, values: Map<String, Value>) -> Result<Value, Stop> {
    match outcome {
        Ok(mut result) => {
            values.into_iter().for_each(|(key, value)| result[key] = value);
            Ok(result)
        }
        Err(stop) => Err(stop.map(|mut failure| {
            failure.details.extend(values);
            failure
        })),
    }
}

impl Context {
    /// Splits a request into the module's options and the rest.
    pub(super) fn parse(request: &str) -> Result<(Value, Self), Failure> {
        let mut context: Self = yaml::json::from_slice(request.as_bytes()).map_err(|error| {
            let mut failure = Failure::arguments(format!("The options cannot be read: {error}."));
            if failure.msg.contains("levels deep") {
                failure.cause = Cause::TooLarge;
            }
            failure
        })?;
        Ok((context.args.take(), context))
    }

    /// The task's deadline.
    pub fn deadline(&self, connection: &Options) -> Deadline {
        Deadline::start(connection.timeout, self.slice)
    }

    /// Adds to a result, good or bad, which server and kubeconfig were used.
    pub fn connected(
        &self,
        target: Option<&Target>,
        outcome: Result<Value, Stop>,
    ) -> Result<Value, Stop> {
        self.cluster.replace(target.and_then(Target::fingerprint));
        extend(outcome, target.map(Target::summary).unwrap_or_default())
    }

    /// What the previous slice left under `key`, or else the default.
    pub fn resume<T: DeserializeOwned + Default>(&self, key: &str) -> T {
        self.so_far.get(key).and_then(|value| T::deserialize(value).ok()).unwrap_or_default()
    }

    /// The result, with a note under `muster_slice` for a controller that runs in slices.
    pub(super) fn conclude(&self, outcome: Result<Value, Stop>) -> Value {
        let mut note = json!({"cluster": self.cluster.take()});
        let mut result = match outcome {
            Ok(result) => result,
            Err(Stop::NeedsLock) => {
                note["needs_lock"] = true.into();
                json!({})
            }
            Err(Stop::Failed(failure)) => {
                note["unreached"] = unreached(&failure).into();
                failure.into_result()
            }
            Err(Stop::Paused(failure)) => {
                note["unreached"] = unreached(&failure).into();
                note["paused"] = true.into();
                failure.into_result()
            }
        };
        if self.slice.is_some() {
            result["muster_slice"] = note;
        }
        result
    }
}

/// Whether this host could not get to a working server, which another host still might.
fn unreached(failure: &Failure) -> bool {
    failure.cause == Cause::InvalidKubeconfig
        || failure.stage.is_some_and(|stage| stage <= Stage::Auth)
}
