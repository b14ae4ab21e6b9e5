//! Whether a server's own validation says that a field cannot be changed.
//!
//! This may lead to a deletion, so the words of a webhook or a policy never count.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::base::object::Fields;

/// The ways in which validation says it.
const WORDINGS: [&str; 8] = [
    "immutable",
    "cannot change",
    "cannot be changed",
    "may not change",
    "may not be changed",
    "may not be updated",
    "Forbidden: updates to",
    "may not add or remove containers",
];

/// A comparison in a CEL rule of something with its old self.
static COMPARISON: LazyLock<Result<Regex, regex_lite::Error>> =
    LazyLock::new(|| Regex::new(r"\b(self|oldSelf)((?:\.\w+)*)\s*==\s*(self|oldSelf)((?:\.\w+)*)"));

/// What the server's own validation has against each field, without the values that it quotes.
///
/// A policy's cause names no field. A webhook can copy the form, but not the start of the message.
pub fn objections(status: &Value) -> Vec<String> {
    let own = format!("{:?} is invalid", status.text("/details/name"));
    let is_own =
        status.text("/message").split_once(' ').is_some_and(|(_, rest)| rest.starts_with(&own));
    if status["reason"] != "Invalid" || !is_own {
        return Vec::new();
    }
    let is_about_a_field = |cause: &&Value| cause.text("/reason").starts_with("FieldValue");
    let causes = status.list("/details/causes").iter().filter(is_about_a_field);
    causes.map(|cause| without_value(cause.text("/message")).to_owned()).collect()
}

fn without_value(message: &str) -> &str {
    let Some(rest) = ["Invalid value: ", "Unsupported value: ", "Duplicate value: "]
        .into_iter()
        .find_map(|start| message.strip_prefix(start))
    else {
        // The refusal of a change to a Pod goes on with a diff.
        return message.lines().next().unwrap_or_default();
    };
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
    match values.next() {
        Some(Ok(_)) => &rest[values.byte_offset()..],
        // Older servers print a Go struct.
        _ => rest.rsplit_once("}: ").map_or(rest, |(_, detail)| detail),
    }
}

/// Whether `objection` says that its field cannot be changed.
pub fn forbids_change(objection: &str) -> bool {
    let lower = objection.to_lowercase();
    WORDINGS.into_iter().any(|words| lower.contains(&words.to_lowercase()))
        || objection.split_once("failed rule: ").is_some_and(|(_, rule)| demands_sameness(rule))
}

/// Whether `objection`, to a custom resource with this `definition`, says that it cannot be changed.
///
/// A rule counts for what it demands, and its author's message only if the rule leaves that open.
pub fn forbids_change_by(objection: &str, definition: &Value) -> bool {
    let mut rules = Vec::new();
    rules_with_message(objection, definition, &mut rules);
    let may_demand = |rule: &&str| rule.contains("oldSelf") && !rule.contains(['<', '>']);
    rules.iter().any(|rule| demands_sameness(rule))
        || (forbids_change(objection) && rules.iter().all(may_demand))
}

fn rules_with_message<'a>(objection: &str, definition: &'a Value, rules: &mut Vec<&'a str>) {
    let message = definition.text("/message").trim();
    if !message.is_empty() && objection.ends_with(message) {
        rules.push(definition.text("/rule"));
    }
    let inner = definition.as_object().into_iter().flat_map(|map| map.values());
    inner.chain(definition.list("")).for_each(|it| rules_with_message(objection, it, rules));
}

fn demands_sameness(rule: &str) -> bool {
    COMPARISON.as_ref().is_ok_and(|comparison| {
        comparison.captures_iter(rule).any(|found| found[1] != found[3] && found[2] == found[4])
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn status(start: &str, cause: Value) -> Value {
        let message = format!("{start}: {}", cause.text("/message"));
        json!({"reason": "Invalid", "message": message, "details": {"name": "s", "causes": [cause]}})
    }

    fn is_immutable(status: &Value) -> bool {
        objections(status).iter().any(|objection| forbids_change(objection))
    }

    fn cause(message: &str) -> Value {
        json!({"reason": "FieldValueInvalid", "field": "spec.zone", "message": message})
    }

    #[test]
    fn validation_is_believed_in_its_own_words_and_not_in_the_value_that_it_quotes() {
        let cases = [
            (r#"Invalid value: "b": field is immutable"#, true),
            (
                r#"Invalid value: v1.Selector{Labels:map[string]string{"a":"b"}}: field is immutable"#,
                true,
            ),
            (r#"Invalid value: "string": failed rule: self == oldSelf"#, true),
            ("Invalid value: 2: failed rule: oldSelf.size==self.size", true),
            ("Invalid value: 2: failed rule: self >= oldSelf", false),
            ("Invalid value: 2: failed rule: self.a == oldSelf.b", false),
            (r#"Invalid value: "immutable: x": must be a DNS label"#, false),
        ];
        for (said, expected) in cases {
            assert_eq!(
                is_immutable(&status("Foo.a.b \"s\" is invalid", cause(said))),
                expected,
                "{said}"
            );
        }
    }

    #[test]
    fn a_policy_or_a_webhook_is_never_believed() {
        let policy =
            json!({"message": "ValidatingAdmissionPolicy 'p' denied request: cannot be changed"});
        assert!(!is_immutable(&status("secrets \"s\" is forbidden", policy)));
        let webhook = "admission webhook \"w\" denied the request: Secret \"s\" is invalid";
        assert!(!is_immutable(&status(webhook, cause("Forbidden: field is immutable"))));
    }

    #[test]
    fn a_rule_with_a_message_of_its_own_is_looked_up() {
        let rules = json!({"x-kubernetes-validations": [
            {"rule": "self == oldSelf", "message": "is set for good"},
            {"rule": "self >= oldSelf", "message": "may only grow"},
            {"rule": "self >= oldSelf", "message": "cannot be changed to less"},
            {"rule": "self != 'x'", "message": "x is not immutable"},
            {"rule": "has(self.a) || !has(oldSelf.a)", "message": "a is immutable"},
        ]});
        for objection in [": is set for good", ": a is immutable", ": field is immutable"] {
            assert!(forbids_change_by(objection, &rules), "{objection}");
        }
        for objection in [": may only grow", ": cannot be changed to less", ": x is not immutable"]
        {
            assert!(!forbids_change_by(objection, &rules), "{objection}");
        }
    }
}
