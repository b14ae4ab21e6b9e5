//! What a task wants done to one object.

use std::cell::Cell;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Edit;
use super::desired::Desired;
use super::order::{Tier, tier};
use super::prune::{PART_OF, Recording};
use crate::base::failure::Failure;
use crate::base::object::Id;
use crate::base::packed::Packed;
use crate::manifest::{Manifest, Origin};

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
    /// Change it by the job's patch. It is never created.
    Patch,
    /// Have a pod leave its Node.
    Evict(Eviction),
    /// Approve a certificate request, if it is still pending.
    Approve,
    /// Say in a set's parent where the members are.
    Record(Recording),
    /// Change it by a rule. A rule is code, so its caller names it again after a pause.
    #[serde(skip)]
    Edit(Edit),
}

/// How a pod is made to leave.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Eviction {
    /// The seconds that it gets to stop, if not its own.
    pub grace_period: Option<i64>,
    /// Delete it, which no disruption budget can refuse.
    pub by_deletion: bool,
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
    /// Whether it ends the object.
    pub fn deletes(self) -> bool {
        matches!(self, Self::Delete | Self::Evict(_))
    }

    /// Whether it creates an object that is missing.
    pub fn creates(self) -> bool {
        match self {
            Self::Apply | Self::Create => true,
            Self::Delete | Self::Patch | Self::Evict(_) | Self::Approve => false,
            Self::Record(recording) => recording.edit().creates,
            Self::Edit(edit) => edit.creates,
        }
    }

    /// When it is done to the object `id`.
    pub(super) fn tier(self, id: &Id) -> Tier {
        if matches!(self, Self::Record(_)) { Tier::Records } else { tier(id) }
    }

    /// The RBAC verbs that it may need.
    pub(super) fn rights(self) -> &'static [&'static str] {
        match self {
            Self::Apply | Self::Record(_) | Self::Edit(_) => &["get", "create", "patch"],
            Self::Create => &["get", "create"],
            Self::Delete => &["get", "delete"],
            Self::Patch => &["get", "patch"],
            Self::Evict(Eviction { by_deletion: true, .. }) => &["delete"],
            Self::Evict(_) => &["create"],
            Self::Approve => &["update"],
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
    /// The object that was selected. Another that has since taken its name is not meant.
    pub(super) uid: Option<String>,
    /// The object as the task has just read it. The first plan takes this in place of a GET.
    #[serde(skip)]
    pub(super) listed: Cell<Option<Packed>>,
}

impl Operation {
    /// One for each of `manifests`. Those that cannot be sent go to `problems` instead.
    pub fn each(verb: Verb, manifests: Vec<Manifest>, problems: &mut Vec<Failure>) -> Vec<Self> {
        let operations = manifests.into_iter().map(|mut manifest| {
            // An export has the label of its set, and a copy made from it is no member.
            let labels = manifest.value.pointer_mut("/metadata/labels");
            labels.and_then(Value::as_object_mut).and_then(|labels| labels.remove(PART_OF));
            Self::new(verb, manifest)
        });
        operations.filter_map(|made| made.map_err(|problem| problems.push(problem)).ok()).collect()
    }

    /// `verb` for the very object `live`. Only its identity is kept.
    pub fn on(verb: Verb, live: &Value) -> Result<Self, Failure> {
        let uid = live["metadata"]["uid"].as_str().map(String::from);
        Ok(Self { uid, ..Self::named(verb, &Id::of(live))? })
    }

    /// As [`Self::on`], for a job that starts at once and so need not read `live` again.
    pub fn on_listed(verb: Verb, live: &Value) -> Result<Self, Failure> {
        Ok(Self { listed: Some(Packed::new(live)).into(), ..Self::on(verb, live)? })
    }

    /// The same, for whichever object has its name by then.
    pub fn or_namesake(self) -> Self {
        Self { uid: None, ..self }
    }

    /// `verb` for whichever object has this name.
    pub fn named(verb: Verb, id: &Id) -> Result<Self, Failure> {
        let mut value = json!({"apiVersion": id.api_version, "kind": id.kind});
        value["metadata"]["name"] = id.name.as_str().into();
        if let Some(namespace) = &id.namespace {
            value["metadata"]["namespace"] = namespace.as_str().into();
        }
        Self::new(verb, Manifest { origin: Origin::default(), value })
    }

    /// `verb` for `manifest`, unless that cannot be sent.
    pub fn new(verb: Verb, manifest: Manifest) -> Result<Self, Failure> {
        let is_empty = |namespace: &Value| namespace.is_null() || namespace == "";
        let has_empty_namespace = manifest.value["metadata"].get("namespace").is_some_and(is_empty);
        let desired = Desired::new(manifest, verb)?;
        Ok(Self { verb, desired, has_empty_namespace, uid: None, listed: Cell::default() })
    }
}
