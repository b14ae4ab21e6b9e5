//! Whether an object that carries a set's label may be pruned.

use serde_json::{Map, Value};

use super::set::{PART_OF, set_of};
use crate::apply::compare::is_empty;
use crate::apply::field_set::{FieldSet, union};
use crate::apply::manager::{CREATE, DEFAULT, KUBECTL_RECORD};
use crate::apply::order::is_built_in;
use crate::apply::ownership::DATA;
use crate::apply::{Manager, last_applied};
use crate::base::object::{Fields, Id};
use crate::yaml::json;

/// The field managers of tools with which people make whole objects.
const MAKERS: [&str; 14] = [
    CREATE,
    "argocd-controller",
    "before-first-apply",
    "HashiCorp",
    "helm",
    "helm-controller",
    "kubectl-create",
    "kubectl-expose",
    "kubectl-replace",
    "kubectl-run",
    "kustomize-controller",
    "oc",
    "OpenAPI-Generator",
    "Terraform",
];
/// Those that write a copy's record anew, under the copy's own name.
const COPIERS: [&str; 4] = ["kubectl", "kubectl-client-side-apply", "kubectl-create", "oc"];
/// The fields of a built-in kind's `spec` that say what it is, and that are never a default.
const ESSENTIALS: [&str; 8] = [
    "containers",
    "hard",
    "jobTemplate",
    "ports",
    "rules",
    "scaleTargetRef",
    "selector",
    "template",
];

/// Whether Muster put the set's label on `live`. Controllers and exports copy labels.
pub fn was_enrolled(live: &Value, manager: &Manager) -> bool {
    let owns_label = |entry: &&Value| {
        !FieldSet(&entry["fieldsV1"]).field("metadata").field("labels").field(PART_OF).is_empty()
    };
    let owners = live.list("/metadata/managedFields").iter().filter(owns_label);
    let owners = Vec::from_iter(owners.map(|entry| entry.text("/manager")));
    let is_among = |names: &[&str]| names.iter().any(|name| owners.contains(name));
    let may_be_a_copy = is_among(&COPIERS) || (owners.is_empty() && records_an_export(live));
    // A restored object has lost its owners, but not its record. A copy has the record of its
    // original, unless kubectl made it.
    is_among(&[DEFAULT, CREATE, manager.name()]) || (enrolment(live).is_some() && !may_be_a_copy)
}

/// Whether kubectl's record is of what `kubectl get` printed. Muster records no uid.
fn records_an_export(live: &Value) -> bool {
    let record = last_applied::text(live, KUBECTL_RECORD).unwrap_or_default();
    json::from_slice::<Value>(record.as_bytes()).is_ok_and(|it| it["metadata"]["uid"].is_string())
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
    // An add-on's own empty Secret, which its controller has filled, has no maker but the set.
    let entries = live.list("/metadata/managedFields").iter();
    let made = union(entries.filter(|entry| MAKERS.contains(&entry.text("/manager"))));
    leaves_out(&own, live, FieldSet(&made))
        || if key == KUBECTL_RECORD {
            is_fragment && !made.is_null()
        } else {
            is_fragment || last_applied::keys(live).any(|other| other != key)
        }
}

/// The tool that has applied content to `live` on the server, and not before `manager` last did.
pub fn taken_over_by<'a>(live: &'a Value, manager: &Manager) -> Option<&'a str> {
    let entries = live.list("/metadata/managedFields").iter();
    let own = entries.clone().filter(|entry| entry["manager"] == manager.name());
    let last = own.map(|entry| entry.text("/time")).max()?;
    let has_content = |entry: &Value| {
        let mut fields = entry["fieldsV1"].as_object().into_iter().flat_map(Map::keys);
        fields.any(|field| field != "f:metadata" && field != "f:status")
    };
    let later = entries.filter(|it| it["operation"] == "Apply" && it.text("/time") >= last);
    let mut tools = later.filter(|entry| has_content(entry)).map(|entry| entry.text("/manager"));
    tools.find(|tool| *tool != CREATE && *tool != manager.name() && MAKERS.contains(tool))
}

/// Whether `live` has content among the fields `made` of which `manifest` says nothing.
fn leaves_out(manifest: &Value, live: &Value, made: FieldSet<'_>) -> bool {
    let unnamed = |map: &'static str| {
        let keys = live[map].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        keys.filter(move |key| {
            manifest[map][key].is_null() && !made.field(map).field(key).is_empty()
        })
    };
    let is_custom = !is_built_in(Id::of(live).group_kind().0);
    DATA.into_iter().any(|map| unnamed(map).next().is_some())
        || unnamed("spec").any(|key| is_custom || ESSENTIALS.contains(&key))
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
        live["metadata"]["uid"] = "of the original".into();
        last_applied::record(&mut live, &Manager::Default.record_key(), None);
        assert!(!was_enrolled(&live, &Manager::Default));
    }
}
