//! What a server answered.

use bytes::Bytes;
use serde_json::Value;

use crate::base::object::Fields;

/// How much of an answer that is not a `Status` a message quotes.
const QUOTED_CHARACTERS: usize = 300;

/// A whole answer.
#[derive(Clone, Default)]
pub struct Response {
    /// The HTTP status.
    pub code: u16,
    /// The body.
    pub body: Bytes,
    /// Whether an earlier copy of the request may have been carried out, so that a 409 or a 404
    /// may be the request's own doing.
    pub resent: bool,
    /// Whether it is a gateway's 502, 503 or 504, and so says nothing of what was asked for.
    pub from_gateway: bool,
}

impl Response {
    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The body, if it is a JSON object.
    pub fn json(&self) -> Option<Value> {
        crate::yaml::json::from_slice(&self.body).ok().filter(Value::is_object)
    }

    /// The body, if this is a success as an API server words one. A proxy's `{}` is not.
    pub(super) fn object(&self) -> Option<Value> {
        let body = self.is_success().then(|| self.json())??;
        let is_failure = body["kind"] == "Status" && body["status"] == "Failure";
        (!body.text("/kind").is_empty() && !is_failure).then_some(body)
    }

    /// The body, if it is a Kubernetes `Status`, and else null.
    pub fn status(&self) -> Value {
        self.json().filter(|body| body["kind"] == "Status").unwrap_or_default()
    }

    /// The server's own words for a refusal.
    pub fn message(&self) -> String {
        match self.status().text("/message") {
            "" => {
                let text = String::from_utf8_lossy(&self.body);
                let start: String = text.chars().take(QUOTED_CHARACTERS).collect();
                start.split_whitespace().collect::<Vec<_>>().join(" ")
            }
            message => message.to_owned(),
        }
    }

    /// Why an eviction has to wait, if this is a budget's or a webhook's 429 and not throttling.
    pub fn hold(&self) -> Option<String> {
        let status = (self.code == 429).then(|| self.status())?;
        let mut causes = status.list("/details/causes").iter();
        let budget = causes.find(|cause| cause["reason"] == "DisruptionBudget");
        let webhook = Some(&status).filter(|it| it.text("/message").contains("admission webhook"));
        budget.or(webhook).map(|why| why.text("/message").to_owned())
    }

    /// Whether this is a 503 or 504 as an API server, its aggregator or etcd words one.
    pub(super) fn is_in_a_servers_words(&self) -> bool {
        let is_known = |body: Value| body["kind"] == "Status" || body["health"].is_string();
        self.code != 502
            && (&self.body[..] == b"service unavailable\n" || self.json().is_some_and(is_known))
    }

    /// Whether Kubernetes itself says that there is no such object. A proxy's 404 does not count.
    pub fn is_not_found(&self) -> bool {
        self.code == 404 && self.status()["reason"] == "NotFound"
    }
}
