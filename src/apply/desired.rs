//! A manifest without the parts that are not its author's to say.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Verb;
use super::compare::covers;
use super::manager::is_record;
use super::order::is_built_in;
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id, drop_nulls, remove};
use crate::manifest::{Manifest, Origin};
use crate::rbac::RBAC_GROUP;

/// What the server keeps in `metadata`. Exported manifests have it, and an apply of it is refused.
pub const SERVER_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];
/// An export has this too, and applying it would fight the Deployment controller.
pub const REVISION: &str = "deployment.kubernetes.io/revision";

/// The fields that lead from a `spec` to its ports. Any other may be a map of the user's own keys.
const WAY_TO_PORTS: [&str; 6] =
    ["jobTemplate", "template", "spec", "containers", "initContainers", "ports"];

/// An object as it is wanted.
#[derive(Clone, Serialize, Deserialize)]
pub struct Desired {
    pub origin: Origin,
    pub value: Value,
}

impl Desired {
    pub fn new(Manifest { origin, mut value }: Manifest, verb: Verb) -> Result<Self, Failure> {
        clean(&mut value);
        match fault(&value, verb) {
            None => Ok(Self { origin, value }),
            Some(fault) => Err(about(&origin, &Id::of(&value), invalid(fault))),
        }
    }
}

/// The server refuses the object, or would.
pub fn invalid(why: impl Into<String>) -> Failure {
    Failure::new(
        Cause::InvalidManifest,
        why,
        "Correct the manifest. `kubectl explain` describes each field.",
    )
}

/// Makes `failure` open with the place and the object that it is about.
pub fn about(origin: &Origin, id: &Id, failure: Failure) -> Failure {
    let failure = failure.about(id);
    let mut placed = origin.problem(failure.cause, &failure.msg, &failure.fix);
    placed.details.extend(failure.details);
    Failure { msg: placed.msg, details: placed.details, ..failure }
}

/// Brings a manifest into the form in which it is applied and compared.
pub fn clean(object: &mut Value) {
    // kubectl reads annotations as texts before it drops nulls.
    let annotations = object.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
    let unset = annotations.into_iter().flat_map(Map::values_mut).filter(|value| value.is_null());
    unset.for_each(|value| *value = "".into());
    drop_nulls(object);
    if let Some(plain) = object.text("/apiVersion").strip_prefix('/') {
        object["apiVersion"] = plain.into();
    }
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !SERVER_METADATA.contains(&key.as_str()));
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.retain(|key, _| !is_record(key) && key != REVISION);
        }
    }
    let id = Id::of(object);
    if let Some(spec) = object.get_mut("spec").filter(|_| is_built_in(id.group_kind().0)) {
        drop_unchosen(spec);
    }
    match id.group_kind() {
        ("", "Secret") => fold_string_data(object),
        // The controller fills these in, and a forced apply would wipe them.
        (RBAC_GROUP, "ClusterRole") if object["aggregationRule"].is_object() => {
            remove(object, "/rules");
        }
        _ => {}
    }
}

/// Removes zero values that mean "the server chooses". Applied, they would undo its choice, or
/// make one port look like two.
fn drop_unchosen(spec: &mut Value) {
    match spec {
        Value::Object(map) => {
            map.retain(|key, value| match key.as_str() {
                "protocol" | "clusterIP" | "volumeName" => *value != "",
                "nodePort" | "healthCheckNodePort" => *value != 0,
                _ => true,
            });
            let nested = map.iter_mut().filter(|(key, _)| WAY_TO_PORTS.contains(&key.as_str()));
            nested.for_each(|(_, value)| drop_unchosen(value));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unchosen),
        _ => {}
    }
}

/// The server never stores `stringData`, so a key dropped from it would never be pruned.
fn fold_string_data(secret: &mut Value) {
    let is_text =
        |field: &Value| field.as_object().is_some_and(|map| map.values().all(Value::is_string));
    if !is_text(&secret["stringData"]) || !(secret["data"].is_null() || secret["data"].is_object())
    {
        return;
    }
    let Some(Value::Object(plain)) = remove(secret, "/stringData") else { return };
    for (key, text) in plain {
        secret["data"][key] = BASE64_STANDARD.encode(text.as_str().unwrap_or_default()).into();
    }
}

/// What is wrong with an object that must not be left for the server to say.
fn fault(object: &Value, verb: Verb) -> Option<String> {
    let id = Id::of(object);
    // These would address another path, or be refused for the whole task and not for the object.
    let is_unusable = |name: &str| matches!(name, "." | "..") || name.contains(['/', '%']);
    if is_unusable(&id.name) || id.namespace.as_deref().is_some_and(is_unusable) {
        return Some(
            "a name or namespace may not be \".\" or \"..\", or have / or % in it.".to_owned(),
        );
    }
    let parts: Vec<&str> = id.api_version.split('/').collect();
    if parts.len() > 2 || parts.iter().any(|part| part.is_empty() || is_unusable(part)) {
        return Some(format!(
            "{:?} is not an apiVersion, which is like v1 or apps/v1.",
            id.api_version
        ));
    }
    // The server's refusal of a Secret's value would quote the value.
    let is_secret = id.group_kind() == ("", "Secret") && !verb.deletes();
    ["data", "stringData"].into_iter().filter(|_| is_secret).find_map(|field| {
        match &object[field] {
            Value::Null => None,
            Value::Object(values) => secret_fault(field, values),
            _ => Some(format!("{field} must be a map.")),
        }
    })
}

fn secret_fault(field: &str, values: &Map<String, Value>) -> Option<String> {
    values.iter().find_map(|(key, value)| match value.as_str() {
        None => Some(format!("{field}.{key} must be text: put its value in quotes.")),
        Some(text) if field == "data" && decode(text).is_none() => {
            Some(format!("data.{key} is not base64: encode it, or put it under stringData."))
        }
        Some(_) => None,
    })
}

/// Base64 as Go reads it: line breaks and stray bits at the end are allowed.
pub fn decode(text: &str) -> Option<Vec<u8>> {
    let lenient = base64::engine::general_purpose::PAD.with_decode_allow_trailing_bits(true);
    let engine = base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, lenient);
    engine.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Where `wanted` has a placeholder for a CA bundle, keeps the one that was injected into `live`.
pub fn keep_injected_bundles(wanted: &mut Value, live: &Value) {
    let keep = |wanted: Option<&mut Value>, injected: &str| {
        let is_pem = |text: &str| {
            decode(text).map(|bytes| bytes.windows(10).any(|part| part == b"-----BEGIN"))
        };
        if let Some(wanted) =
            wanted.filter(|bundle| bundle.as_str().and_then(is_pem) == Some(false))
            && is_pem(injected) == Some(true)
        {
            *wanted = injected.into();
        }
    };
    let pointer = match Id::of(live).group_kind() {
        ("apiregistration.k8s.io", _) => "/spec/caBundle",
        ("apiextensions.k8s.io", _) => "/spec/conversion/webhook/clientConfig/caBundle",
        ("admissionregistration.k8s.io", _) => {
            let pointer = "/clientConfig/caBundle";
            for hook in
                wanted.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten()
            {
                let namesake =
                    live.list("/webhooks").iter().find(|own| own["name"] == hook["name"]);
                keep(hook.pointer_mut(pointer), namesake.map_or("", |own| own.text(pointer)));
            }
            return;
        }
        _ => return,
    };
    keep(wanted.pointer_mut(pointer), live.text(pointer));
}

/// Whether `manifest` has a `status` that says something, and something that `live` does not.
///
/// Generators leave one that is all zeros, and that of a CRD only repeats its `spec`.
pub fn asks_for_status(manifest: &Value, live: Option<&Value>) -> bool {
    fn is_zero(value: &Value) -> bool {
        match value {
            Value::Object(map) => map.values().all(is_zero),
            Value::Array(items) => items.is_empty(),
            other => other.is_null() || *other == "" || *other == 0 || *other == false,
        }
    }
    let status = &manifest["status"];
    !is_zero(status)
        && Id::of(manifest).group_kind().0 != "apiextensions.k8s.io"
        && live.is_none_or(|live| !covers(&live["status"], status))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn string_data_wins_over_data_as_on_the_server() {
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "eA=="}, "stringData": {"a": "y"}});
        clean(&mut secret);
        assert_eq!(secret, json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "eQ=="}}));
    }

    #[test]
    fn only_a_status_with_news_in_it_is_asked_for() {
        let with = |status| json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "status": status});
        assert!(!asks_for_status(&with(json!({"numberReady": 0, "a": {"b": []}})), None));
        let ready = with(json!({"numberReady": 1}));
        assert!(asks_for_status(&ready, None));
        assert!(!asks_for_status(&ready, Some(&ready)));
    }

    #[test]
    fn a_bad_secret_value_is_named_by_its_key_alone() {
        for (field, value) in [("data", json!("hunter2!")), ("stringData", json!(20260101))] {
            let secret = json!({"apiVersion": "v1", "kind": "Secret", field: {"pin": value}});
            let fault = fault(&secret, Verb::Apply).unwrap();
            assert!(fault.starts_with(&format!("{field}.pin ")), "{fault}");
            assert!(!fault.contains("hunter2") && !fault.contains("20260101"));
        }
    }
}
