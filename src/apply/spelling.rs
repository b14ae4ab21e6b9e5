//! Values that the server stores in another form than a manifest may give them.
//!
//! Only forms that are known to mean the same are here. For any other difference, a dry run decides.

use serde_json::Value;

use super::quantity::Quantity;
use crate::base::object::Id;

/// The fields, each with its parent, that are quantities or maps of them.
const QUANTITIES: [(&str, &[&str]); 6] = [
    ("resources", &["limits", "requests"]),
    ("spec", &["capacity", "hard", "overhead"]),
    ("limits", &["default", "defaultRequest", "max", "maxLimitRequestRatio", "min"]),
    ("emptyDir", &["sizeLimit"]),
    ("resourceFieldRef", &["divisor"]),
    ("target", &["averageValue", "value"]),
];

/// The fields, each with its parent, for which zero and nothing are one value to the server.
///
/// That does not hold for a pointer in its Go types, such as `privileged` or `emptyDir`.
const OMITTED_IF_ZERO: [(&str, &[&str]); 15] = [
    ("", &["binaryData", "data"]),
    ("metadata", &["annotations", "labels"]),
    ("spec", &["hostIPC", "hostNetwork", "hostPID", "nodeSelector", "priorityClassName"]),
    ("spec", &["minReadySeconds", "paused", "publishNotReadyAddresses"]),
    ("containers", &["stdin", "tty", "workingDir"]),
    ("initContainers", &["stdin", "tty", "workingDir"]),
    ("resources", &["limits", "requests"]),
    ("env", &["value"]),
    ("ports", &["hostPort", "name"]),
    ("volumeMounts", &["readOnly", "subPath"]),
    ("persistentVolumeClaim", &["readOnly"]),
    ("tolerations", &["effect", "key", "value"]),
    ("livenessProbe", &["initialDelaySeconds"]),
    ("readinessProbe", &["initialDelaySeconds"]),
    ("startupProbe", &["initialDelaySeconds"]),
];

/// `object`, with each value in the form that it has in `live`, where the two mean the same.
///
/// A field that `live` lacks may be one that the server would refuse, so it is left out only of an
/// object that `is_valid`.
pub fn respelt(object: &Value, live: &Value, is_valid: bool) -> Value {
    let mut object = object.clone();
    match Id::of(live).group_kind() {
        // It holds any JSON, as a custom resource does, and that is stored as it is given.
        ("apps", "ControllerRevision") => {}
        ("" | "apps" | "autoscaling" | "batch", _) => {
            respell_field("", &mut object, live, is_valid)
        }
        _ => {}
    }
    object
}

fn respell_field(name: &str, value: &mut Value, live: &Value, is_valid: bool) {
    match (value, live) {
        (Value::Object(map), Value::Object(live)) => map.retain(|key, value| {
            let Some(live) = live.get(key) else {
                return !(is_valid && is_omitted(name, key, value));
            };
            if lists(&QUANTITIES, name, key) {
                respell_quantities(value, live);
            } else {
                respell_field(key, value, live, is_valid);
            }
            true
        }),
        (Value::Array(items), Value::Array(live)) => {
            items
                .iter_mut()
                .zip(live)
                .for_each(|(item, live)| respell_field(name, item, live, is_valid));
        }
        _ => {}
    }
}

fn respell_quantities(value: &mut Value, live: &Value) {
    if let Value::Object(map) = value {
        map.iter_mut().for_each(|(key, value)| respell_quantities(value, &live[key]));
    } else if Quantity::of(value).is_some_and(|own| Quantity::of(live) == Some(own)) {
        value.clone_from(live);
    }
}

fn is_omitted(parent: &str, key: &str, value: &Value) -> bool {
    let is_zero = match value {
        // The server stores its own kinds as protobuf, which has no empty list.
        Value::Array(items) => return items.is_empty(),
        Value::Object(map) => map.is_empty(),
        other => *other == "" || *other == 0 || *other == false,
    };
    is_zero && lists(&OMITTED_IF_ZERO, parent, key)
}

fn lists(table: &[(&str, &[&str])], parent: &str, key: &str) -> bool {
    table.iter().any(|(own, keys)| *own == parent && keys.contains(&key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_stored_as(api_version: &str, wanted: Value, live: Value) -> bool {
        let [wanted, live] = [wanted, live].map(|container| {
            json!({"apiVersion": api_version, "kind": "Pod", "spec": {"containers": [container]}})
        });
        respelt(&wanted, &live, true) == live
    }

    #[test]
    fn only_a_quantity_of_a_built_in_kind_is_read_as_one() {
        let cpu = |cpu: Value| json!({"resources": {"limits": {"cpu": cpu}}});
        assert!(is_stored_as("v1", cpu(json!(0.5)), cpu(json!("500m"))));
        assert!(!is_stored_as("v1", cpu(json!(0.5)), cpu(json!("501m"))));
        assert!(!is_stored_as("example.com/v1", cpu(json!(0.5)), cpu(json!("500m"))));
        let env = |value| json!({"env": [{"value": value}]});
        assert!(!is_stored_as("v1", env("0.5"), env("500m")));
    }

    #[test]
    fn a_zero_is_nothing_only_where_the_server_cannot_tell_them_apart() {
        assert!(is_stored_as("v1", json!({"tty": false, "args": []}), json!({})));
        assert!(!is_stored_as("v1", json!({"tty": false}), json!({"tty": true})));
        assert!(!is_stored_as("v1", json!({"tty": true}), json!({})));
        let context = |fields| json!({"securityContext": fields});
        assert!(!is_stored_as("v1", context(json!({"runAsUser": 0})), context(json!({}))));
    }
}
