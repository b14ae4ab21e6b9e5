//! How a task was asked to run, and how its outcome travels back.

use std::cell::RefCell;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::checkpoint;
use crate::apply::{ChangeSet, Lock, Note, Peers, Settings};
use crate::base::failure::{Cause, Failure, Stage};
use crate::base::retry::{Deadline, Slice, Stop};
use crate::base::secret::Secret;
use crate::kubeconfig::{Options, Target};
use crate::wait::objects::JobHistory;
use crate::yaml;

/// What the controller sends. `docs/architecture.md` explains the exchange.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    args: Value,
    check_mode: bool,
    diff: bool,
    slice: Option<Slice>,
    key: Secret,
    checkpoint: Option<String>,
    read_only: bool,
    locked: bool,
    contested: bool,
    peers: Option<Vec<Note>>,
}

/// What a controller that runs a task in slices is told beside the result.
#[derive(Default, Serialize)]
struct Reply {
    /// The fingerprint of the CA that the host trusts.
    cluster: Option<String>,
    paused: bool,
    needs_lock: bool,
    /// This host could not get to a working server, which another host still might.
    unreached: bool,
    checkpoint: Option<String>,
    /// Writing has begun and is not finished, so the lock should stay with this host.
    writing: bool,
    note: Option<Note>,
}

/// Everything about a run but the module's options.
pub struct Context {
    /// Report what would change, and change nothing.
    pub check_mode: bool,
    /// Return a `diff`.
    pub diff: bool,
    /// Set when the controller can resume a paused task.
    pub slice: Option<Slice>,
    /// The other hosts that make the same call.
    pub peers: Peers,
    /// Another host has written since the last slice.
    pub contested: bool,
    key: Secret,
    checkpoint: Option<String>,
    reply: RefCell<Reply>,
}

/// Reads a module's options. An option that is null counts as not given.
pub fn options<T: DeserializeOwned>(mut args: Value) -> Result<T, Failure> {
    if let Some(args) = args.as_object_mut() {
        args.retain(|_, value| !value.is_null());
    }
    serde_path_to_error::deserialize(args).map_err(|error| {
        let (said, place) = (error.inner().to_string(), error.path().to_string());
        let place = if place == "." { String::new() } else { format!("{place}: ") };
        // serde would quote the value, which may be a secret in the wrong place.
        let quotes = ["invalid type", "invalid value", "unknown variant"];
        Failure::arguments(match said.rsplit_once(", expected ") {
            Some((_, expected)) if quotes.iter().any(|start| said.starts_with(start)) => {
                format!("{place}expected {expected}")
            }
            _ => format!("{place}{said}"),
        })
    })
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
        let request: Request = yaml::json::from_slice(request.as_bytes()).map_err(|error| {
            let mut failure = Failure::arguments(format!("The options cannot be read: {error}."));
            if failure.msg.contains("levels deep") {
                failure.cause = Cause::TooLarge;
            }
            failure
        })?;
        let lock = match (request.read_only, request.locked) {
            (true, _) => Lock::Lacking,
            (false, true) => Lock::Held,
            (false, false) => Lock::Unneeded,
        };
        let Request { args, check_mode, diff, slice, key, checkpoint, contested, peers, .. } =
            request;
        let (peers, reply) = (Peers { lock, notes: peers.unwrap_or_default() }, RefCell::default());
        Ok((args, Self { check_mode, diff, slice, peers, contested, key, checkpoint, reply }))
    }

    /// The task's deadline.
    pub fn deadline(&self, connection: &Options) -> Deadline {
        Deadline::start(connection.timeout, self.slice)
    }

    /// `settings`, with the modes in which Ansible runs.
    pub fn settings(&self, settings: Settings) -> Settings {
        Settings { check_mode: self.check_mode, diff: self.diff, ..settings }
    }

    /// Adds to a result, good or bad, which server and kubeconfig were used.
    pub fn connected(
        &self,
        target: Option<&Target>,
        outcome: Result<Value, Stop>,
    ) -> Result<Value, Stop> {
        self.reply.borrow_mut().cluster = target.and_then(Target::fingerprint);
        extend(outcome, target.map(Target::summary).unwrap_or_default())
    }

    /// The state that the last slice left, if there was one and it did.
    pub fn resume<T: DeserializeOwned>(&self) -> Result<Option<T>, Failure> {
        self.checkpoint.as_ref().map(|sealed| checkpoint::open(sealed, &self.key)).transpose()
    }

    /// Keeps `state` for the next slice, if `outcome` means that there will be one.
    pub fn suspend<T>(&self, outcome: Result<T, Stop>, state: &impl Serialize) -> Result<T, Stop> {
        if !matches!(outcome, Ok(_) | Err(Stop::Failed(_))) {
            self.reply.borrow_mut().checkpoint = Some(checkpoint::seal(state, &self.key)?);
        }
        outcome
    }

    /// `state` as a checkpoint, for a part of the task that runs on the controller.
    pub fn seal(&self, state: &impl Serialize) -> Result<String, Failure> {
        checkpoint::seal(state, &self.key)
    }

    /// Has the controller tell the other hosts what this one has written and seen.
    pub fn tell_peers(&self, is_writing: bool, changes: &ChangeSet, jobs: &JobHistory) {
        let mut reply = self.reply.borrow_mut();
        reply.writing = is_writing;
        reply.note = self.peers.note(changes, jobs).filter(|_| !self.check_mode);
    }

    /// The result, with the [`Reply`] under `muster_slice` for a controller that runs in slices.
    pub(super) fn conclude(&self, outcome: Result<Value, Stop>) -> Value {
        let mut reply = self.reply.take();
        reply.paused = matches!(outcome, Err(Stop::Paused(_) | Stop::ReleasesLock));
        reply.needs_lock = matches!(outcome, Err(Stop::NeedsLock));
        reply.writing &= reply.paused;
        let mut result = match outcome {
            Ok(result) => result,
            Err(Stop::NeedsLock | Stop::ReleasesLock) => json!({}),
            Err(Stop::Failed(failure) | Stop::Paused(failure)) => {
                reply.unreached = failure.cause == Cause::InvalidKubeconfig
                    || failure.stage.is_some_and(|stage| stage <= Stage::Auth);
                failure.into_result()
            }
        };
        if self.slice.is_some() {
            result["muster_slice"] = json!(reply);
        }
        result
    }
}
