//! An ApplySet (KEP-3659): a label on each member, and a parent that says where to look for them.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::apply::Edit;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Id;
use crate::host::names::{self, Invalid};
use crate::rbac::Right;

/// These are stored in users' clusters, so they never change.
pub const PART_OF: &str = "applyset.kubernetes.io/part-of";
pub const ID: &str = "applyset.kubernetes.io/id";
const TOOLING: &str = "applyset.kubernetes.io/tooling";
const KINDS: &str = "applyset.kubernetes.io/contains-group-kinds";
const NAMESPACES: &str = "applyset.kubernetes.io/additional-namespaces";
const RECURSIVE: &str = "muster.cluster/recursive";
const TOOL: &str = "muster";

/// The option `prune`: the kind and name of the parent, as `kubectl apply --applyset` takes them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Name {
    kind: String,
    name: String,
}

impl Name {
    pub fn parse(given: &str) -> Result<Self, Failure> {
        let (kind, name) = given.split_once('/').unwrap_or(("secret", given));
        let kind = match kind.to_lowercase().as_str() {
            "secret" | "secrets" => "Secret",
            "configmap" | "configmaps" | "cm" => "ConfigMap",
            _ => return Err(Failure::arguments("prune must be NAME or configmap/NAME.")),
        };
        let fault = match names::check(name) {
            _ if ["true", "false"].contains(&name.to_lowercase().as_str()) => {
                "prune takes the name of a set, such as the add-on's, and not true or false."
                    .to_owned()
            }
            Ok(()) | Err(Invalid::TooLong(..=253)) => {
                return Ok(Self { kind: kind.to_owned(), name: name.to_owned() });
            }
            Err(why) => format!("prune: no set can be named {name:?}, because {why}."),
        };
        Err(Failure::arguments(fault))
    }

    pub fn within(&self, namespace: &str) -> Set {
        let Self { kind, name } = self.clone();
        let hash = digest(&SHA256, format!("{name}.{namespace}.{kind}.").as_bytes());
        let namespace = Some(namespace.to_owned());
        Set {
            id: format!("applyset-{}-v1", BASE64_URL_SAFE_NO_PAD.encode(hash)),
            parent: Id { api_version: "v1".to_owned(), kind, namespace, name },
        }
    }
}

pub struct Set {
    pub id: String,
    pub parent: Id,
}

impl Set {
    pub fn namespace(&self) -> &str {
        self.parent.namespace.as_deref().unwrap_or_default()
    }

    /// The resource that the parent is of.
    pub fn plural(&self) -> String {
        format!("{}s", self.parent.kind.to_lowercase())
    }

    /// The right to do `verb` to the parent.
    pub fn right(&self, verb: &str) -> Right {
        let Id { namespace, name, .. } = self.parent.clone();
        let (resource, verb) = (self.plural(), verb.to_owned());
        Right { namespace, group: String::new(), resource, name: Some(name), verb }
    }

    /// The parent that records `scope`.
    pub fn manifest(&self, scope: &Scope) -> Value {
        let Id { api_version, kind, namespace, name } = &self.parent;
        let tooling = format!("{TOOL}/v{}", env!("CARGO_PKG_VERSION"));
        let mut parent = json!({"apiVersion": api_version, "kind": kind, "metadata": {
            "name": name, "namespace": namespace, "labels": {ID: self.id}, "annotations": {TOOLING: tooling},
        }});
        scope.write(&mut parent);
        parent
    }

    /// What the object that has the parent's name records, if it is this set's parent.
    pub fn recorded(&self, live: &Value) -> Result<Scope, Failure> {
        let tooling = live["metadata"]["annotations"][TOOLING].as_str().unwrap_or_default();
        let tool = tooling.rsplit_once('/').map_or(tooling, |(tool, _)| tool);
        match (live["metadata"]["labels"][ID] == self.id, tool) {
            (true, TOOL) => Ok(Scope::of(live)),
            (true, _) => Err(self.taken(&format!("records a set of another tool ({tooling})"))),
            (false, _) => Err(self.taken("exists, and is not the record of a set")),
        }
    }

    /// The parent's name is not free, because the object of that name `does` something else.
    pub fn taken(&self, does: &str) -> Failure {
        let Id { kind, name, .. } = &self.parent;
        Failure::new(
            Cause::InvalidArguments,
            format!("{} {does}. Nothing was written.", self.parent),
            format!(
                "A set is recorded in a {kind} of its name. Give prune another, such as {name}-set."
            ),
        )
    }
}

/// The set that `object` is labelled as part of.
pub fn set_of(object: &Value) -> Option<&str> {
    object["metadata"]["labels"][PART_OF].as_str()
}

/// Whether `object` is the parent of any set.
pub fn is_parent(object: &Value) -> bool {
    object["metadata"]["labels"].get(ID).is_some()
}

/// Where a set's members may be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    /// Such as `ConfigMap` and `Deployment.apps`.
    pub kinds: BTreeSet<String>,
    /// Those beside the parent's own.
    pub namespaces: BTreeSet<String>,
    /// Whether some of their manifests may be in subdirectories.
    pub is_recursive: bool,
}

impl Scope {
    pub fn of(parent: &Value) -> Self {
        let list = |key: &str| {
            let text = parent["metadata"]["annotations"][key].as_str().unwrap_or_default();
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect()
        };
        let is_recursive = parent["metadata"]["annotations"][RECURSIVE] == "true";
        Self { kinds: list(KINDS), namespaces: list(NAMESPACES), is_recursive }
    }

    fn write(&self, parent: &mut Value) {
        for (key, list) in [(KINDS, &self.kinds), (NAMESPACES, &self.namespaces)] {
            let text = Vec::from_iter(list.iter().map(String::as_str)).join(",");
            parent["metadata"]["annotations"][key] = text.into();
        }
        if self.is_recursive {
            parent["metadata"]["annotations"][RECURSIVE] = "true".into();
        } else if let Some(annotations) = parent["metadata"]["annotations"].as_object_mut() {
            annotations.remove(RECURSIVE);
        }
    }

    /// Makes room for the object `id` in `set`.
    pub fn cover(&mut self, id: &Id, set: &Set) {
        self.kinds.insert(match id.group_kind() {
            ("", kind) => kind.to_owned(),
            (group, kind) => format!("{kind}.{group}"),
        });
        self.namespaces.extend(id.namespace.clone().filter(|name| name != set.namespace()));
    }

    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        Self {
            kinds: &self.kinds | &other.kinds,
            namespaces: &self.namespaces | &other.namespaces,
            is_recursive: self.is_recursive || other.is_recursive,
        }
    }
}

/// A write of a set's parent.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Recording {
    /// Before any member is written, so that an interrupted run leaves none unrecorded.
    Widen,
    /// After the last deletion.
    Narrow,
}

impl Recording {
    pub fn edit(self) -> Edit {
        fn with(scope: &Scope, live: &Value) -> Value {
            let mut parent = live.clone();
            scope.write(&mut parent);
            parent
        }
        match self {
            Self::Widen => Edit {
                revise: |live, wanted| with(&Scope::of(live).union(&Scope::of(wanted)), live),
                creates: true,
            },
            Self::Narrow => {
                Edit { revise: |live, wanted| with(&Scope::of(wanted), live), creates: false }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_no_name_is_refused() {
        for given in ["", "True", "false", "My_Set", "pod/a", "configmap/", "a/b/c"] {
            assert!(Name::parse(given).is_err(), "{given:?}");
        }
    }

    #[test]
    fn widening_keeps_what_another_run_has_recorded() {
        let set = Name::parse("a").unwrap().within("n");
        let only = |kind: &str| {
            set.manifest(&Scope { kinds: [kind.to_owned()].into(), ..Scope::default() })
        };
        let widened = (Recording::Widen.edit().revise)(&only("Secret"), &only("Job.batch"));
        assert_eq!(widened["metadata"]["annotations"][KINDS], "Job.batch,Secret");
        assert_eq!((Recording::Narrow.edit().revise)(&widened, &only("Secret")), only("Secret"));
    }
}
