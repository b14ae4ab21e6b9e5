//! Which pods belong to a workload, and what holds one up.

use serde_json::Value;

use super::condition::{cause, find};
use crate::base::object::Fields;
use crate::base::redact;

/// A termination message may be the last 80 lines of a log.
const QUOTED_CHARACTERS: usize = 400;

/// The label selectors of the object's pods. There are none if it has no pods.
pub fn selectors(object: &Value) -> Vec<String> {
    let selector = &object["spec"]["selector"];
    // A ReplicationController's selector is the map itself.
    let pairs = selector.get("matchLabels").unwrap_or(selector).as_object().into_iter().flatten();
    let equalities = pairs.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?)));
    let expressions = selector.list("/matchExpressions").iter().map(|term| {
        let (key, values) = (term.text("/key"), term.texts("/values").join(","));
        match term.text("/operator") {
            "Exists" => key.to_owned(),
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({values})", operator.to_ascii_lowercase()),
        }
    });
    equalities.chain(expressions).collect()
}

/// The pod's phase, and what keeps it from being ready.
pub fn state(pod: &Value) -> String {
    let phase = pod["status"]["phase"].as_str().unwrap_or("Pending");
    let mut parts = vec![format!("{phase}{}", cause(&pod["status"]))];
    match find(pod, "PodScheduled") {
        Some(found) if found["status"] == "False" => {
            parts.push(format!("not scheduled{}", cause(found)))
        }
        None if phase == "Pending" && pod.text("/spec/nodeName").is_empty() => {
            parts.push("no scheduler has placed it".into());
        }
        _ => {}
    }
    let containers =
        [pod.list("/status/initContainerStatuses"), pod.list("/status/containerStatuses")];
    parts.extend(containers.into_iter().flatten().filter_map(trouble));
    parts.join("; ")
}

fn trouble(container: &Value) -> Option<String> {
    let state = &container["state"];
    let mut what = match (state.get("waiting"), state.get("terminated")) {
        (Some(waiting), _) if waiting["reason"] == "PodInitializing" => return None,
        // Its message has only the names of the pod and the container, and the pause.
        (Some(waiting), _) if waiting["reason"] == "CrashLoopBackOff" => {
            "is waiting (CrashLoopBackOff)".into()
        }
        (Some(waiting), _) => format!("is waiting{}", cause(waiting)),
        (_, Some(ended)) if ended.count("/exitCode") != 0 => {
            format!("exited with {}", exit(ended, ""))
        }
        (_, None) if container["ready"] != true => "is running but not ready".into(),
        _ => return None,
    };
    if let Some(ended) = container.pointer("/lastState/terminated") {
        what += &format!(
            ", after {} restarts and an exit with {}",
            container.count("/restartCount"),
            exit(ended, &what)
        );
    }
    Some(format!("container {} {what}", container.text("/name")))
}

/// How a container ended, with its termination message unless that has been `said`.
fn exit(ended: &Value, said: &str) -> String {
    let code = format!("code {} ({})", ended.count("/exitCode"), ended.text("/reason"));
    let message = ended.text("/message").trim();
    if said.contains(message) {
        return code;
    }
    // It is the container's own output.
    let quoted = redact::excerpt(message, QUOTED_CHARACTERS);
    if said.contains(&quoted) { code } else { format!("{code}: {quoted}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_form_of_selector_becomes_a_query() {
        let of = |selector| selectors(&json!({"spec": {"selector": selector}}));
        let terms = json!([
            {"key": "b", "operator": "NotIn", "values": ["1", "2"]},
            {"key": "c", "operator": "DoesNotExist"},
        ]);
        assert_eq!(
            of(json!({"matchLabels": {"a": "1"}, "matchExpressions": terms})),
            ["a=1", "b notin (1,2)", "!c"]
        );
        assert_eq!(of(json!({"matchExpressions": terms})), ["b notin (1,2)", "!c"]);
        assert_eq!(of(json!({"a": "1"})), ["a=1"]);
        assert!(of(Value::Null).is_empty());
    }

    #[test]
    fn a_failing_init_container_is_named_with_its_last_words_once() {
        let ended = json!({"exitCode": 3, "reason": "Error", "message": "no login\nfor password=hunter2\n"});
        let pod = json!({"spec": {"nodeName": "n"}, "status": {
            "initContainerStatuses": [{"name": "setup", "restartCount": 2,
                "state": {"terminated": ended}, "lastState": {"terminated": ended}}],
            "containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "PodInitializing"}}}],
        }});
        assert_eq!(
            state(&pod),
            "Pending; container setup exited with code 3 (Error): no login for \
            password=********, after 2 restarts and an exit with code 3 (Error)"
        );
    }
}
