//! Results with the `msg` that roles read.

use serde_json::{Value, json};

use super::call::{Call, State, Verb};
use crate::base::failure::Failure;
use crate::base::object::{Fields, group_of};

/// The answer to `state: exists`. Roles compare it with Python's spelling.
pub fn answer(exists: bool) -> Value {
    json!({"changed": false, "msg": if exists { "True" } else { "False" }})
}

/// The result of a call that, for the reason in `refusal`, can be about no object.
pub fn nothing(verb: Verb, refusal: &Failure) -> Value {
    let (mut result, outcome) = match verb {
        Verb::Get => (answer(false), "the answer is False"),
        _ => (json!({"changed": false, "msg": "success: ", "objects": []}), "nothing is deleted"),
    };
    result["warnings"] = json!([format!("kube: {outcome}. {}", refusal.msg)]);
    result
}

/// Adds to the engine's result what kubectl would have printed.
pub fn success(mut result: Value, call: &Call) -> Value {
    let lines = result.list("/objects").iter().filter_map(|object| line(object, call.verb()));
    result["msg"] = format!("success: {}", Vec::from_iter(lines).join(" ")).into();
    if call.state == State::Stopped && result["changed"] == true {
        let warning = "kube: state stopped deletes, as `kubectl stop` did. Write state: absent.";
        result["warnings"] = [result.list("/warnings"), &[warning.into()]].concat().into();
    }
    result
}

fn line(object: &Value, verb: Verb) -> Option<String> {
    let kind = format!("{}.{}", object.text("/kind"), group_of(object.text("/api_version")));
    let (kind, name) = (kind.trim_end_matches('.').to_lowercase(), object.text("/name"));
    match object.text("/action") {
        "deleted" => Some(format!("{kind} \"{name}\" deleted")),
        _ if verb == Verb::Delete => None,
        "updated" | "recreated" => Some(format!("{kind}/{name} configured")),
        action => Some(format!("{kind}/{name} {action}")),
    }
}
