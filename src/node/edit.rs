//! What a task changes in the Node itself.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::taint::{self, Taint};
use crate::apply::{Patch, PatchOptions};
use crate::base::failure::Failure;
use crate::base::object::Fields;

/// The option `state`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It exists, and is as schedulable as it was.
    #[default]
    Present,
    /// It takes no new pods.
    Cordoned,
    /// It is cordoned, and its pods have gone.
    Drained,
    /// It takes new pods.
    Uncordoned,
    /// It does not exist.
    Absent,
}

impl State {
    /// Whether it leaves a Node cordoned, if it has a say in that.
    pub fn cordons(self) -> Option<bool> {
        match self {
            Self::Cordoned | Self::Drained => Some(true),
            Self::Uncordoned => Some(false),
            Self::Present | Self::Absent => None,
        }
    }
}

/// The options that are about the Node object.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Edit {
    /// What the Node is to be.
    pub state: State,
    labels: Map<String, Value>,
    annotations: Map<String, Value>,
    taints: Option<Vec<Taint>>,
}

impl Edit {
    /// One patch for all of it.
    pub fn into_patch(self) -> Result<Patch, Failure> {
        let Self { state, labels, annotations, taints } = self;
        // Even an empty list shows a task that means to remove taints, as `k8s_taint` would.
        if state == State::Absent && (taints.is_some() || labels.len() + annotations.len() > 0) {
            return Err(Failure::arguments(
                "labels, annotations and taints do not go with state: absent.",
            ));
        }
        let taints = taints.unwrap_or_default();
        if let Some(key) = taint::contradiction(&taints) {
            return Err(Failure::arguments(format!("taints says two things about {key}.")));
        }
        let (labels, annotations) = (Some(labels), Some(annotations));
        let patch = Patch::try_from(PatchOptions { labels, annotations, ..Default::default() })?;
        // A patch replaces the taints whole, so it is made from the list as it was read.
        Ok(patch.with_rule(move |node| {
            let mut patch = json!({});
            let revised = taint::revise(node.list("/spec/taints"), &taints);
            if revised != node.list("/spec/taints") {
                patch["spec"]["taints"] = revised.into();
            }
            if let Some(cordons) = state.cordons() {
                patch["spec"]["unschedulable"] = json!(cordons.then_some(true));
            }
            patch
        }))
    }
}
