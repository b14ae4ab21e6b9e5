//! What every failure carries: a stable cause, what was seen, and what to do about it.

mod cause;
mod evidence;
mod gather;

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::object::Id;
pub use cause::{Cause, Stage};
pub use evidence::Evidence;

/// A failure in the operator's terms.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Failure {
    /// The stable name of what went wrong.
    pub cause: Cause,
    /// What was seen. It opens with the thing it is about.
    pub msg: String,
    /// What the operator can do.
    pub fix: String,
    /// The stage that did not hold, if the failure belongs to one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// What waiting can be expected to do about it.
    #[serde(skip)]
    pub retry: Retry,
    /// What callers may act on.
    #[serde(skip)]
    pub evidence: Evidence,
    /// The object that it is about, by which problems that differ in nothing else share a line.
    #[serde(skip)]
    pub subject: Option<Box<Subject>>,
    /// Further values for the result, such as `file`, `line` or `objects`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

/// The two halves of a message about one object.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    name: String,
    reason: String,
}

/// Whether a failure is worth waiting out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Retry {
    /// Normal while a cluster starts: try until the deadline.
    UntilDeadline,
    /// Waiting does not cure it, unless a file or a grant is changing just now: try for a moment.
    Briefly,
    /// Nothing but the operator cures it.
    Never,
}

impl Failure {
    /// A failure that waiting does not cure.
    pub fn new(cause: Cause, msg: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            cause,
            msg: msg.into(),
            fix: fix.into(),
            stage: None,
            retry: Retry::Never,
            evidence: Evidence::None,
            subject: None,
            details: Map::new(),
        }
    }

    /// Options that are wrong in themselves or do not go together.
    pub fn arguments(msg: impl Into<String>) -> Self {
        let fix = "Correct the task's options. ansible-doc lists them.";
        Self::new(Cause::InvalidArguments, msg, fix)
    }

    /// A kubeconfig, or a file that one names, cannot be used as it is.
    pub fn kubeconfig(msg: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Cause::InvalidKubeconfig, msg, fix).retry_briefly()
    }

    /// A fault of Muster's own.
    pub fn internal(what: impl fmt::Display) -> Self {
        let fix = "This is a bug in Muster. Report it with the task that ran.";
        Self::new(Cause::InternalError, format!("Internal error: {what}"), fix)
    }

    /// Marks the failure as [`Retry::UntilDeadline`].
    #[must_use]
    pub fn retry_until_deadline(mut self) -> Self {
        self.retry = Retry::UntilDeadline;
        self
    }

    /// Marks the failure as [`Retry::Briefly`].
    #[must_use]
    pub fn retry_briefly(mut self) -> Self {
        self.retry = Retry::Briefly;
        self
    }

    /// Names the stage, unless a lower layer already has.
    #[must_use]
    pub fn at(mut self, stage: Stage) -> Self {
        self.stage.get_or_insert(stage);
        self
    }

    /// Records what callers may act on.
    #[must_use]
    pub fn because(mut self, evidence: Evidence) -> Self {
        self.evidence = evidence;
        self
    }

    /// Adds a value to the result.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.to_owned(), json!(value));
        self
    }

    /// Makes the message open with the object `id`, and names that in the result.
    #[must_use]
    pub fn about(mut self, id: &Id) -> Self {
        let subject = Subject { name: id.to_string(), reason: self.msg };
        self.msg = format!("{id}: {}", subject.reason);
        self.subject = Some(subject.into());
        self.with("object", id)
    }

    /// The failure as a task's result.
    pub fn into_result(self) -> Value {
        let mut result = json!(self);
        result["failed"] = true.into();
        result
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.cause, self.msg)
    }
}

impl std::error::Error for Failure {}
