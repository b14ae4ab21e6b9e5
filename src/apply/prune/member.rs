//! Whether an object that carries a set's label may be pruned.

use serde_json::Value;

use super::set::{PART_OF, set_of};
use crate::apply::compare::is_empty;
use crate::apply::field_set::FieldSet;
use crate::apply::manager::{CREATE, DEFAULT, KUBECTL_RECORD};
use crate::apply::{Manager, last_applied};
use crate::base::object::{Fields, Id};

/// The field managers of tools with which people make whole objects.
const MAKERS: [&str; 5] = [CREATE, "helm", "kubectl-create", "kubectl-expose", "kubectl-replace"];

/// Whether Muster put the set's label on `live`. Controllers and exports copy labels.
pub fn was_enrolled(live: &Value, manager: &Manager) -> bool {
    let owns_label = |entry: &&Value| {
        !FieldSet(&entry["fieldsV1"]).field("metadata").field("labels").field(PART_OF).is_empty()
    };
    let owners = live.list("/metadata/managedFields").iter().filter(owns_label);
    let owners = Vec::from_iter(owners.map(|entry| entry.text("/manager")));
    let is_among = |names: &[&str]| names.iter().any(|name| owners.contains(name));
    // A restored object has lost its owners, but not its record. A copy has the record of its
    // original, unless kubectl applied it.
    is_among(&[DEFAULT, CREATE, manager.name()])
        || (enrolment(live).is_some() && !is_among(&["kubectl", "kubectl-client-side-apply"]))
}

/// The key and the manifest of the record that put `live` in its set.
fn enrolment(live: &Value) -> Option<(&str, Value)> {
    let identity = |object: &Value| {
        let Id { kind, namespace, name, .. } = Id::of(object);
        (kind, namespace, name, set_of(object).map(String::from))
    };
    let mut records =
        last_applied::keys(live).filter_map(|it| Some((it, last_applied::read(live, it)?)));
    records.find(|(_, record)| identity(record) == identity(live))
}

/// Whether a controller made `live`, so that a copied label on it is to be expected.
pub fn is_derived(live: &Value) -> bool {
    !live.list("/metadata/ownerReferences").is_empty() || live["kind"] == "Endpoints"
}

/// The finalizers of `live` that only an add-on's controller lifts, which may never happen.
pub fn holds_on(live: &Value) -> Vec<&str> {
    let is_the_control_planes = |finalizer: &str| {
        let domain = finalizer.split('/').next().unwrap_or_default();
        ["orphan", "foregroundDeletion"].contains(&finalizer)
            || domain.ends_with("kubernetes.io")
            || domain.ends_with("apiextensions.k8s.io")
    };
    let mut finalizers = live.texts("/metadata/finalizers");
    finalizers.retain(|it| !is_the_control_planes(it));
    finalizers
}

/// Whether the set applied only a part of `live`, which is somebody else's object.
pub fn is_only_partly_applied(live: &Value) -> bool {
    let Some((key, own)) = enrolment(live) else { return false };
    let lacks = |field: &&str| own[field].is_null() && !is_empty(&live[field]);
    let is_fragment = live["kind"] != "Namespace" && ["data", "spec", "rules"].iter().any(lacks);
    if key == KUBECTL_RECORD {
        // An add-on's own empty Secret, which its controller has filled, is no fragment.
        let mut writers = live.list("/metadata/managedFields").iter();
        is_fragment && writers.any(|entry| MAKERS.contains(&entry.text("/manager")))
    } else {
        is_fragment || last_applied::keys(live).any(|other| other != key)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn without_managed_fields_a_copy_is_known_by_its_record() {
        let mut live = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {
            "name": "a", "namespace": "n", "labels": {PART_OF: "set"},
        }});
        assert!(!was_enrolled(&live, &Manager::Default));
        last_applied::record(&mut live, &Manager::Default.record_key(), None);
        assert!(was_enrolled(&live, &Manager::Default));
        live["metadata"]["name"] = "copy".into();
        assert!(!was_enrolled(&live, &Manager::Default));
    }
}
