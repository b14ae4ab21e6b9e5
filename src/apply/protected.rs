//! The kinds whose deletion loses more than the object itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::object::{Fields, Id};

/// A kind that is pruned only if the task allows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Protected {
    Namespace,
    CustomResourceDefinition,
    PersistentVolume,
    PersistentVolumeClaim,
    Node,
}

impl Protected {
    /// Its kind, or that of what the object shows its deletion would take.
    pub fn of(live: &Value) -> Option<Self> {
        match Id::of(live).group_kind() {
            ("", "Namespace") | ("project.openshift.io", "Project") => Some(Self::Namespace),
            ("apiextensions.k8s.io", _) => Some(Self::CustomResourceDefinition),
            ("", "PersistentVolume") => Some(Self::PersistentVolume),
            ("", "PersistentVolumeClaim") => Some(Self::PersistentVolumeClaim),
            ("", "Node") => Some(Self::Node),
            ("apps", "StatefulSet") => {
                let policy = live.text("/spec/persistentVolumeClaimRetentionPolicy/whenDeleted");
                (policy == "Delete").then_some(Self::PersistentVolumeClaim)
            }
            _ => None,
        }
    }

    /// What a deletion would take with it.
    pub fn casualties(self) -> &'static str {
        match self {
            Self::Namespace => "everything in it",
            Self::CustomResourceDefinition => "every object of its kind",
            Self::PersistentVolume | Self::PersistentVolumeClaim => "a volume's data",
            Self::Node => "its pods",
        }
    }
}
