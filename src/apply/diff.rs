//! An object's before and after, as Ansible shows them, with no secret in either.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::compare::content;
use crate::base::object::Id;
use crate::base::secret;

/// One entry of a result's `diff`.
pub fn diff(id: &Id, before: Option<&Value>, after: Option<&Value>, with_status: bool) -> Value {
    let shown = |object: Option<&Value>| {
        object.map_or_else(|| json!({}), |object| content(object, with_status))
    };
    let (mut before, mut after) = (shown(before), shown(after));
    for pointer in BTreeSet::from_iter([&before, &after].into_iter().flat_map(secret::pointers)) {
        let differs = before.pointer(&pointer) != after.pointer(&pointer);
        for (object, changed) in
            [(&mut before, "<hidden, before>"), (&mut after, "<hidden, after>")]
        {
            if let Some(value) = object.pointer_mut(&pointer) {
                *value = if differs { changed } else { "<hidden>" }.into();
            }
        }
    }
    let side = |object: Value| if object == json!({}) { json!("") } else { object };
    let header = id.to_string();
    json!({"before_header": header, "after_header": header, "before": side(before), "after": side(after)})
}

/// Drops from a dry run's Service the addresses and ports that it made up.
pub fn drop_made_up(id: &Id, predicted: &mut Value, live: &Value, wanted: &Value) {
    if id.group_kind() != ("", "Service") {
        return;
    }
    let Some(spec) = predicted.get_mut("spec").and_then(Value::as_object_mut) else { return };
    let specs = [&live["spec"], &wanted["spec"]];
    for field in ["clusterIP", "clusterIPs", "healthCheckNodePort"] {
        if specs.iter().all(|known| known[field].is_null()) {
            spec.remove(field);
        }
    }
    let known: Vec<&Value> = specs
        .iter()
        .filter_map(|spec| spec["ports"].as_array())
        .flatten()
        .map(|port| &port["nodePort"])
        .collect();
    let ports = spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten();
    for port in ports.filter_map(Value::as_object_mut) {
        port.retain(|key, value| key != "nodePort" || known.contains(&&*value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_shows_which_key_changed_and_no_value() {
        let secret = |data: Value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": data});
        let (before, after) = (
            secret(json!({"same": "AA==", "a/b": "AQ=="})),
            secret(json!({"same": "AA==", "a/b": "Ag==", "new": "Aw=="})),
        );
        let shown = diff(&Id::of(&before), Some(&before), Some(&after), false);
        assert_eq!(shown["before"]["data"], json!({"same": "<hidden>", "a/b": "<hidden, before>"}));
        assert_eq!(
            shown["after"]["data"],
            json!({"same": "<hidden>", "a/b": "<hidden, after>", "new": "<hidden, after>"})
        );
    }
}
