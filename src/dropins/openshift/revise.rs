//! What a live object becomes under each module's idea of an update.
//!
//! Each rule takes the live object and the manifest, as [`crate::apply::Edit`] wants.

use serde_json::{Value, json};

use crate::apply::overlay;
use crate::base::object::{Fields, Id, remove};
use crate::rbac::RBAC_GROUP;

/// What the server chose for a Service, and will not choose again.
const ASSIGNED: [&str; 5] =
    ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort"];

/// As `oc replace`, but what the cluster filled in stays, as do others' labels and annotations.
pub fn replace(live: &Value, wanted: &Value) -> Value {
    let mut revised = replace_given(live, wanted);
    if let Some(fields) = revised.as_object_mut().filter(|_| !is_completed_by_cluster(live)) {
        fields.retain(|field, _| {
            wanted.get(field).is_some() || matches!(&**field, "status" | "type")
        });
    }
    revised
}

/// As [`replace`], for only the top-level fields that the manifest has.
pub fn replace_given(live: &Value, wanted: &Value) -> Value {
    let id = Id::of(live);
    let mut revised = overlay(live, wanted);
    if id.group_kind() == ("", "ServiceAccount") {
        let lists = ["secrets", "imagePullSecrets"];
        let appended = append(live, wanted, &lists);
        lists
            .into_iter()
            .filter(|list| wanted.get(list).is_some())
            .for_each(|list| revised[list] = appended[list].clone());
    }
    if is_completed_by_cluster(live) {
        return revised;
    }
    for (field, value) in
        wanted.as_object().into_iter().flatten().filter(|(field, _)| *field != "metadata")
    {
        revised[field] = value.clone();
    }
    match id.group_kind() {
        ("", "Service") if revised["spec"]["type"] != "ExternalName" => {
            keep_addresses(&mut revised, live)
        }
        ("route.openshift.io", "Route") => keep(&mut revised["spec"], &live["spec"], "host"),
        _ => {}
    }
    revised
}

/// As [`replace`], and a Service's address stays even if the manifest has another.
pub fn replace_but_address(live: &Value, wanted: &Value) -> Value {
    let mut wanted = wanted.clone();
    remove(&mut wanted, "/spec/clusterIP");
    replace(live, &wanted)
}

/// Only the manifest's labels and annotations are taken.
pub fn metadata(live: &Value, wanted: &Value) -> Value {
    overlay(live, &json!({"metadata": wanted["metadata"]}))
}

/// Whether controllers write into it what no manifest has, so that replacing it would break it.
fn is_completed_by_cluster(live: &Value) -> bool {
    match Id::of(live).group_kind() {
        (
            "",
            "Namespace"
            | "Node"
            | "PersistentVolume"
            | "PersistentVolumeClaim"
            | "Pod"
            | "ServiceAccount",
        )
        | ("batch", "Job")
        | ("project.openshift.io", "Project") => true,
        ("", "Secret") => live["type"] == "kubernetes.io/service-account-token",
        (RBAC_GROUP, "ClusterRole") => live["aggregationRule"].is_object(),
        _ => false,
    }
}

fn keep(revised: &mut Value, live: &Value, field: &str) {
    let is_unset = revised[field].is_null() || revised[field] == "";
    if is_unset && revised.is_object() && !live[field].is_null() {
        revised[field] = live[field].clone();
    }
}

fn keep_addresses(revised: &mut Value, live: &Value) {
    let spec = &mut revised["spec"];
    let kept =
        if spec["externalTrafficPolicy"] == "Local" { &ASSIGNED[..] } else { &ASSIGNED[..4] };
    kept.iter().for_each(|field| keep(spec, &live["spec"], field));
    if spec["sessionAffinity"] == "ClientIP" {
        keep(spec, &live["spec"], "sessionAffinityConfig");
    }
    let has_node_ports = matches!(spec.text("/type"), "NodePort" | "LoadBalancer");
    let ports = spec.get_mut("ports").and_then(Value::as_array_mut).filter(|_| has_node_ports);
    for port in ports.into_iter().flatten() {
        if let Some(own) =
            live.list("/spec/ports").iter().find(|own| own.text("/name") == port.text("/name"))
        {
            keep(port, own, "nodePort");
        }
    }
}

/// `live`, with what it lacks of the manifest's `lists` put at their ends.
pub fn append(live: &Value, wanted: &Value, lists: &[&str]) -> Value {
    let mut revised = live.clone();
    for &list in lists {
        let key = |item: &Value| item.get("name").unwrap_or(item).clone();
        for item in wanted[list].as_array().into_iter().flatten() {
            let items = revised[list].as_array().map_or(&[][..], Vec::as_slice);
            if items.iter().all(|own| key(own) != key(item)) {
                revised[list] = items.iter().chain([item]).cloned().collect();
            }
        }
    }
    revised
}

/// The object with the manifest's labels and no others.
pub fn set_labels(live: &Value, wanted: &Value) -> Value {
    let mut revised = live.clone();
    revised["metadata"]["labels"] = wanted["metadata"]["labels"].clone();
    revised
}

/// The object without the manifest's labels, whatever their values.
pub fn remove_labels(live: &Value, wanted: &Value) -> Value {
    let mut revised = live.clone();
    if let Some(Value::Object(labels)) = revised.pointer_mut("/metadata/labels") {
        labels.retain(|key, _| wanted["metadata"]["labels"].get(key).is_none());
    }
    revised
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(kind: &str, mut fields: Value) -> Value {
        (fields["apiVersion"], fields["kind"]) = ("v1".into(), kind.into());
        fields["metadata"]["name"] = "it".into();
        fields
    }

    #[test]
    fn what_the_manifest_lacks_goes_and_others_labels_stay() {
        let labelled = json!({"labels": {"theirs": "1"}});
        let live = object(
            "ConfigMap",
            json!({"metadata": labelled, "data": {"a": "1"}, "binaryData": {"b": "AA=="}}),
        );
        let wanted = object("ConfigMap", json!({"data": {"c": "3"}}));
        assert_eq!(
            replace(&live, &wanted),
            object("ConfigMap", json!({"metadata": labelled, "data": {"c": "3"}}))
        );
        assert_eq!(replace_given(&live, &wanted)["binaryData"], live["binaryData"]);
    }

    #[test]
    fn a_service_keeps_its_address_and_node_ports() {
        let spec = |port| json!({"type": "NodePort", "clusterIP": "10.0.0.9", "ports": [{"port": port, "nodePort": 30001}]});
        let wanted =
            object("Service", json!({"spec": {"type": "NodePort", "ports": [{"port": 81}]}}));
        assert_eq!(
            replace(&object("Service", json!({"spec": spec(80)})), &wanted)["spec"],
            spec(81)
        );
    }

    #[test]
    fn an_account_keeps_its_token_and_its_order() {
        let live = object("ServiceAccount", json!({"secrets": [{"name": "token"}, {"name": "a"}]}));
        let wanted = object("ServiceAccount", json!({"secrets": [{"name": "b"}, {"name": "a"}]}));
        assert_eq!(
            replace(&live, &wanted)["secrets"],
            json!([{"name": "token"}, {"name": "a"}, {"name": "b"}])
        );
    }

    #[test]
    fn a_claim_stays_bound() {
        let live = object("PersistentVolumeClaim", json!({"spec": {"volumeName": "pv-1"}}));
        assert_eq!(replace(&live, &object("PersistentVolumeClaim", json!({"spec": {}}))), live);
    }
}
