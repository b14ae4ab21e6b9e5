//! What a server's "no" to one write means, in words that hold no secret.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::desired::{decode, invalid};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id};
use crate::client::Response;
use crate::client::diagnosis::answer;
use crate::kubeconfig::Target;

/// The wordings of "this field cannot be changed".
const IMMUTABLE: [&str; 8] = [
    "immutable",
    "cannot change",
    "cannot be changed",
    "may not change",
    "may not be changed",
    "may not be updated",
    "Forbidden: updates to",
    "may not add or remove containers",
];

/// Places where a server quotes the request back: a whole patch, a value, or the bytes around one.
static ECHOES: LazyLock<Result<Regex, regex_lite::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"Invalid value: "(?:map\[|\{)(?:[^"\\]|\\.)*": |, got &.*|, error found in #(?s:.*)"#,
    )
});

/// A refusal that is about the object, and not about the server or the connection.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

impl Refusal {
    /// Sorts an answer to a write of `object`. Trouble with the server itself is the `Err`.
    pub fn new(response: &Response, object: &Value, target: &Target) -> Result<Self, Failure> {
        let refusal = Self { code: response.code, message: scrub(&response.message(), object) };
        match refusal.code {
            400 | 402..=428 => Ok(refusal),
            500 if refusal.may_be_applys_own() || refusal.says("webhook") => Ok(refusal),
            code => match answer::explain_message(target, code, &refusal.message) {
                failure if failure.cause == Cause::TooLarge => Ok(refusal),
                failure => Err(failure),
            },
        }
    }

    pub fn says(&self, words: &str) -> bool {
        self.message.contains(words)
    }

    /// Whether server-side apply could not fit the object, or the live one, to its schema.
    fn is_about_schema(&self) -> bool {
        self.says("failed to create typed")
            || self.says("failed to convert new object")
            || self.says("failed to create manager")
    }

    /// Whether `kubectl apply`'s way of writing might be accepted where server-side apply was not.
    pub fn may_be_applys_own(&self) -> bool {
        // Before 1.22 a Service cannot be created by an apply that is guarded by a version.
        matches!(self.code, 400 | 415 | 422)
            || self.is_about_schema()
            || self.says("resourceVersion should not be set")
    }

    /// Whether another writer came between our read and our write.
    pub fn is_race(&self) -> bool {
        self.code == 409
    }

    pub fn is_immutable(&self) -> bool {
        self.code == 422 && IMMUTABLE.into_iter().any(|words| self.says(words))
    }

    /// Whether a fixed address or port is in use, perhaps by this very object.
    pub fn is_allocated(&self) -> bool {
        self.code == 422 && self.says("already allocated")
    }

    pub fn is_escalation(&self) -> bool {
        let wordings = [
            "RBAC permissions not currently held",
            "grant extra privileges",
            "must have cluster-admin privileges",
        ];
        self.code == 403 && wordings.into_iter().any(|words| self.says(words))
    }

    /// Whether the authorizer said no, rather than an admission plugin.
    pub fn is_denial(&self) -> bool {
        self.code == 403 && self.says("User \"") && self.says("\" cannot ")
    }

    /// Whether the object itself is at fault, and not just by the policies of one namespace.
    pub fn is_invalid_anywhere(&self) -> bool {
        let is_policy = self.says("denied") || self.says("is forbidden:") || self.lacks_dry_run();
        (matches!(self.code, 400 | 413 | 422) || self.is_about_schema()) && !is_policy
    }

    pub fn lacks_dry_run(&self) -> bool {
        self.code == 400 && self.says("does not support dry run")
    }

    /// The failure, for a refusal that is not about the user's rights.
    pub fn failure(&self, target: &Target) -> Failure {
        let said = format!("{}.", self.message.trim_end_matches('.'));
        match self.code {
            403 if self.says("service account") && (self.says("not found") || self.says("No API token")) => Failure::new(
                Cause::ServiceAccountMissing,
                said,
                "Create the account first. kube-controller-manager makes the one called default.",
            )
            .retry_until_deadline(),
            403 if !self.says("being terminated") && !self.is_denial() => {
                let fix = "Change the object, or the quota or admission policy that refuses it.";
                let failure = Failure::new(Cause::Forbidden, said, fix);
                // A new quota refuses everything until its controller has counted.
                if self.says("status unknown for quota") { failure.retry_until_deadline() } else { failure.retry_briefly() }
            }
            // A new kind or namespace takes a moment to reach every server, and the loser of a
            // race for a fixed address is told so before the winner's object can be read.
            404 | 405 | 409 => invalid(said).retry_briefly(),
            422 if self.is_allocated() => invalid(said).retry_briefly(),
            422 if self.says("1048576 bytes") => {
                let fix = "Split it: a ConfigMap or a Secret holds 1 MiB.";
                Failure::new(Cause::TooLarge, said, fix)
            }
            400 | 415 | 422 => invalid(said),
            500 if self.is_about_schema() => invalid(said),
            code => answer::explain_message(target, code, &self.message),
        }
    }
}

/// `message` without what it quotes of the request, and without any value of a Secret.
fn scrub(message: &str, object: &Value) -> String {
    let mut message = ECHOES
        .as_ref()
        .map_or_else(|_| String::new(), |echoes| echoes.replace_all(message, "").into_owned());
    if Id::of(object).group_kind() == ("", "Secret") {
        let encoded = object["data"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, value)| value.as_str());
        let decoded = encoded.clone().filter_map(|value| String::from_utf8(decode(value)?).ok());
        let quoted = decoded
            .clone()
            .map(|value| Value::from(value).to_string().trim_matches('"').to_owned());
        let mut values: Vec<String> =
            encoded.map(String::from).chain(decoded).chain(quoted).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        // Hiding every "1" or "no" would make the message unreadable, and give the value away.
        for value in values
            .iter()
            .map(|value| value.trim())
            .filter(|value| value.len() > 3 && *value != object.text("/metadata/name"))
        {
            message = message.replace(value, "<hidden>");
        }
    }
    message
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_form_of_echo_shows_a_secret() {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "aHVudGVyMg=="}});
        let cases = [
            (
                r#"patch: Invalid value: "map[data:map[old:\"b2xk\"]]": unknown field "x""#,
                r#"patch: unknown field "x""#,
            ),
            (
                ".immutable: expected boolean, got &value.valueUnstructured{Value:\"x\"}",
                ".immutable: expected boolean",
            ),
            (
                "ReadBool: expect t or f, error found in #10 byte of ...|dGVyMg|...",
                "ReadBool: expect t or f",
            ),
            ("denied: hunter2 (aHVudGVyMg==) is weak", "denied: <hidden> (<hidden>) is weak"),
        ];
        for (said, shown) in cases {
            assert_eq!(scrub(said, &secret), shown);
        }
    }
}
