//! Which pods a drain removes, passes over, or may not remove.

use serde::Deserialize;
use serde_json::Value;

use crate::apply::Eviction;
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id, is_terminating};
use crate::cluster::selector::refuse_empty;

/// The options of a drain.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Rules {
    force: bool,
    delete_emptydir_data: bool,
    grace_period: Option<i64>,
    disable_eviction: bool,
    pub(super) pod_selectors: Option<Vec<String>>,
}

impl Rules {
    /// Refuses a selector that came out empty, which would mean every pod.
    pub fn checked(self) -> Result<Self, Failure> {
        if let Some(terms) = &self.pod_selectors {
            refuse_empty("pod_selectors", terms)?;
        }
        Ok(self)
    }

    pub(super) fn eviction(&self) -> Eviction {
        Eviction {
            // As for kubectl, a negative one means the pod's own.
            grace_period: self.grace_period.filter(|seconds| *seconds >= 0),
            by_deletion: self.disable_eviction,
        }
    }

    /// Whether `pod` has yet to be told to go, or to go as soon as the drain wants.
    pub(super) fn has_to_evict(&self, pod: &Value) -> bool {
        let given = pod.count("/metadata/deletionGracePeriodSeconds");
        !is_terminating(pod) || self.eviction().grace_period.is_some_and(|seconds| seconds < given)
    }

    /// Each reason why the drain may not remove `pod`.
    pub(super) fn objections(&self, pod: &Value) -> Vec<Failure> {
        let scratch = pod.list("/spec/volumes").iter().filter(|it| it.get("emptyDir").is_some());
        let scratch = Vec::from_iter(scratch.map(|volume| volume.text("/name")));
        let mut objections = Vec::new();
        if has_finished(pod) || is_terminating(pod) {
            return objections;
        }
        if controller(pod).is_none() && !self.force {
            let why = "it has no controller, so nothing would start it again.";
            objections.push(blocked(
                pod,
                why,
                "Set force: true to remove pods that have no controller.",
            ));
        }
        if !scratch.is_empty() && !self.delete_emptydir_data {
            let why = format!("its emptyDir data would be lost ({}).", scratch.join(", "));
            objections.push(blocked(pod, &why, "Set delete_emptydir_data: true to let it go."));
        }
        objections
    }
}

/// `pod` keeps its Node from being drained.
pub fn blocked(pod: &Value, why: &str, fix: &str) -> Failure {
    Failure::new(Cause::DrainBlocked, why, fix).about(&Id::of(pod))
}

/// Whether `pod` is part of the Node itself, and would come straight back.
pub fn belongs_to_its_node(pod: &Value) -> bool {
    pod["metadata"]["annotations"].get("kubernetes.io/config.mirror").is_some()
        || controller(pod).is_some_and(|owner| owner["kind"] == "DaemonSet")
}

/// The owner reference of what manages `pod`.
pub fn controller(pod: &Value) -> Option<&Value> {
    pod.list("/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true)
}

pub fn has_finished(pod: &Value) -> bool {
    matches!(pod.text("/status/phase"), "Succeeded" | "Failed")
}

/// The status of the `Ready` condition of a pod or a Node, or nothing if it has none.
pub fn readiness(object: &Value) -> &str {
    let mut conditions = object.list("/status/conditions").iter();
    conditions.find(|it| it["type"] == "Ready").map_or("", |ready| ready.text("/status"))
}

pub fn uid(pod: &Value) -> &str {
    pod.text("/metadata/uid")
}
