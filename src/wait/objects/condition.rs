//! The conditions in an object's status, and one that a user waits for.

use serde::Deserialize;
use serde_json::Value;

use super::rules::{self, Progress};
use crate::base::object::Fields;

/// The conditions that an object which has failed for good will never meet.
const SUCCESSES: [&str; 6] =
    ["Available", "Complete", "ContainersReady", "Established", "Progressing", "Ready"];

/// A condition to wait for: `Ready`, `Degraded=False`, or a map of `type`, `status` and `reason`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Condition {
    name: String,
    status: String,
    reason: String,
}

impl TryFrom<Value> for Condition {
    type Error = &'static str;

    fn try_from(given: Value) -> Result<Self, Self::Error> {
        let is_known = |key: &String| ["type", "status", "reason"].contains(&key.as_str());
        let (name, status) = match &given {
            Value::String(text) => {
                let text = text.strip_prefix("condition=").unwrap_or(text);
                let (name, status) = text.split_once('=').unwrap_or((text, "True"));
                (name, status.trim().to_owned())
            }
            Value::Object(map) if map.keys().all(is_known) => {
                (given.text("/type"), status_of(&given).unwrap_or_else(|| "True".into()))
            }
            _ => ("", String::new()),
        };
        if name.trim().is_empty() || status.is_empty() {
            return Err(
                "write it as Ready, as Degraded=False, or as a map of type, status and reason",
            );
        }
        Ok(Self { name: name.trim().into(), status, reason: given.text("/reason").into() })
    }
}

impl Condition {
    pub(super) fn judge(&self, object: &Value) -> Progress {
        let found = find(object, &self.name);
        if rules::is_stale(object, &object["status"])
            || found.is_some_and(|it| rules::is_stale(object, it))
        {
            return rules::unobserved();
        }
        let has_reason = |it: &Value| self.reason.is_empty() || it.text("/reason") == self.reason;
        if found.is_some_and(|it| has_status(it, &self.status) && has_reason(it)) {
            return Progress::Ready;
        }
        let wants_success = self.status.eq_ignore_ascii_case("True")
            && SUCCESSES.iter().any(|name| name.eq_ignore_ascii_case(&self.name));
        match rules::ready(object) {
            failed @ Progress::Failed(_) if wants_success => failed,
            _ => Progress::Waiting(describe(object, &self.name)),
        }
    }
}

/// The object's condition of that type. As in `kubectl wait`, case does not matter.
pub fn find<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.list("/status/conditions").iter().find(|it| it.text("/type").eq_ignore_ascii_case(name))
}

/// Whether the condition `name` holds.
pub fn is_true(object: &Value, name: &str) -> bool {
    find(object, name).is_some_and(|condition| has_status(condition, "True"))
}

/// Such as `Ready is False (KubeletNotReady): no CNI`.
pub fn describe(object: &Value, name: &str) -> String {
    if let Some(found) = find(object, name) {
        let status = status_of(found).unwrap_or_default();
        return format!("{} is {status}{}", found.text("/type"), cause(found));
    }
    let others =
        Vec::from_iter(object.list("/status/conditions").iter().map(|it| it.text("/type")));
    let others =
        if others.is_empty() { String::new() } else { format!(", only {}", others.join(", ")) };
    format!("it has no {name} condition{others}")
}

/// ` (reason): message`, of whichever of the two `part` has.
pub fn cause(part: &Value) -> String {
    match (part.text("/reason"), part.text("/message").trim()) {
        ("", "") => String::new(),
        (reason, "") => format!(" ({reason})"),
        ("", message) => format!(": {message}"),
        (reason, message) => format!(" ({reason}): {message}"),
    }
}

fn has_status(condition: &Value, wanted: &str) -> bool {
    status_of(condition).is_some_and(|status| status.eq_ignore_ascii_case(wanted))
}

/// YAML turns an unquoted `True` into a boolean.
fn status_of(condition: &Value) -> Option<String> {
    match &condition["status"] {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failed_job_ends_the_wait_unless_its_failure_is_what_is_wanted() {
        let job = json!({"apiVersion": "batch/v1", "kind": "Job", "status": {"conditions": [
            {"type": "FailureTarget", "status": "True", "reason": "Late"},
        ]}});
        let judge = |given| Condition::try_from(given).unwrap().judge(&job);
        assert!(matches!(judge(json!("complete")), Progress::Failed(_)));
        let waiting = Progress::Waiting("it has no Failed condition, only FailureTarget".into());
        assert_eq!(judge(json!("Failed")), waiting);
        assert_eq!(judge(json!("condition=failuretarget=true")), Progress::Ready);
        assert_eq!(
            judge(json!({"type": "FailureTarget", "status": true, "reason": "Late"})),
            Progress::Ready
        );
        assert_ne!(judge(json!({"type": "FailureTarget", "reason": "Early"})), Progress::Ready);
        assert_ne!(judge(json!("FailureTarget=False")), Progress::Ready);
    }

    #[test]
    fn a_condition_that_says_nothing_is_refused() {
        for given in
            [json!(""), json!("Ready="), json!(true), json!({"type": "Ready", "state": "x"})]
        {
            assert!(Condition::try_from(given).is_err());
        }
    }
}
