//! What a task wants done to one object.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Edit;
use super::desired::Desired;
use crate::base::failure::Failure;
use crate::manifest::Manifest;

/// The option `state`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The objects exist, as the manifests say.
    #[default]
    Present,
    /// They exist. Those that already do are not touched.
    Created,
    /// They do not exist.
    Absent,
}

/// A way to bring an object about, or to end it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Verb {
    /// Create it, or make it what its manifest says.
    Apply,
    /// Create it if it is missing.
    Create,
    /// Delete it if it exists.
    Delete,
    /// Change it by a rule. A rule is code, so its caller names it again after a pause.
    #[serde(skip)]
    Edit(Edit),
}

impl From<State> for Verb {
    fn from(state: State) -> Self {
        match state {
            State::Present => Self::Apply,
            State::Created => Self::Create,
            State::Absent => Self::Delete,
        }
    }
}

impl Verb {
    /// Whether it is [`Verb::Delete`].
    pub fn deletes(self) -> bool {
        matches!(self, Self::Delete)
    }

    /// Whether it creates an object that is missing.
    pub fn creates(self) -> bool {
        match self {
            Self::Apply | Self::Create => true,
            Self::Delete => false,
            Self::Edit(edit) => edit.creates,
        }
    }

    /// The RBAC verbs that it may need.
    pub(super) fn rights(self) -> &'static [&'static str] {
        match self {
            Self::Apply | Self::Edit(_) => &["get", "create", "patch"],
            Self::Create => &["get", "create"],
            Self::Delete => &["get", "delete"],
        }
    }
}

/// A verb, and the object that it is for.
#[derive(Serialize, Deserialize)]
pub struct Operation {
    pub(super) verb: Verb,
    pub(super) desired: Desired,
    /// The manifest has a `namespace` with nothing in it, as an unset variable leaves.
    pub(super) has_empty_namespace: bool,
}

impl Operation {
    /// One for each of `manifests`. Those that cannot be sent go to `problems` instead.
    pub fn each(verb: Verb, manifests: Vec<Manifest>, problems: &mut Vec<Failure>) -> Vec<Self> {
        let operations = manifests.into_iter().map(|manifest| Self::new(verb, manifest));
        operations.filter_map(|made| made.map_err(|problem| problems.push(problem)).ok()).collect()
    }

    fn new(verb: Verb, manifest: Manifest) -> Result<Self, Failure> {
        let is_empty = |namespace: &Value| namespace.is_null() || namespace == "";
        let has_empty_namespace = manifest.value["metadata"].get("namespace").is_some_and(is_empty);
        Ok(Self { verb, desired: Desired::new(manifest, verb)?, has_empty_namespace })
    }
}
