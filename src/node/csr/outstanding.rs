//! Whether a Node has the certificates that it needs.
//!
//! Its requests cannot tell: an approved one is deleted after an hour, and most kubelets sign their
//! own serving certificate and never ask. So the kubelet is asked, through the API server.

use std::time::Duration;

use http::Method;
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::request::{Purpose, Request, Standing};
use crate::base::failure::{Cause, Failure, Stage};
use crate::base::object::Fields;
use crate::client::{self, Client};

const PROBE_LIMIT: Duration = Duration::from_secs(3);
/// How long the controller-manager keeps a request once it is signed.
const KEPT: time::Duration = time::Duration::HOUR;
/// Time for a kubelet that has just been restarted to ask.
const TIME_TO_ASK: Duration = Duration::from_secs(15);

/// What the API server finds at a kubelet's port.
#[derive(Clone, Debug, PartialEq)]
pub enum Kubelet {
    /// It answers.
    Serves,
    /// It has no certificate, or none that the API server trusts.
    LacksCertificate,
    /// It cannot be reached, or the user may not ask, for this reason.
    Unknown(String),
}

impl Kubelet {
    pub async fn of(client: &Client, node: &str) -> Self {
        let path = ["api", "v1", "nodes", node, "proxy", "healthz"];
        match client.send(&client::Request::new(Method::GET, path).within(PROBE_LIMIT)).await {
            Ok(response) if response.is_success() => Self::Serves,
            Ok(response) => Self::failing(response.message()),
            Err(failure) => Self::failing(failure.msg),
        }
    }

    fn failing(said: String) -> Self {
        if said.contains("tls: internal error") || said.contains("x509:") {
            return Self::LacksCertificate;
        }
        Self::Unknown(said.trim_end_matches('.').to_owned())
    }
}

/// What is known of one Node.
pub struct Status<'a> {
    pub name: &'a str,
    /// The Node and its kubelet, if it has registered.
    pub node: Option<(&'a Value, Kubelet)>,
    pub requests: Vec<&'a Request>,
    /// The requests that were refused, as sentences.
    pub refusals: Vec<String>,
}

impl Status<'_> {
    /// Fails with what is still to come. `Ok` has a warning if it rests on an assumption.
    pub fn check(&self, now: OffsetDateTime, waited: Duration) -> Result<Option<String>, Failure> {
        let name = self.name;
        let Some((node, kubelet)) = &self.node else {
            return Err(if self.has_approved(Purpose::Client, "") {
                pending(
                    Cause::ObjectNotReady,
                    format!(
                        "Node {name} has not registered, though its client request is approved."
                    ),
                    "Check that kube-controller-manager signs requests, and read the kubelet's log.",
                )
            } else {
                self.lacks(Purpose::Client, format!("Node {name} has not registered."))
            });
        };
        let created = node.text("/metadata/creationTimestamp");
        let is_old = OffsetDateTime::parse(created, &Rfc3339).is_ok_and(|then| now - then > KEPT);
        let mut conditions = node.list("/status/conditions").iter();
        let is_ready = conditions.any(|it| it["type"] == "Ready" && it["status"] == "True");
        let may_be_done = is_old && is_ready && self.refusals.is_empty() && waited > TIME_TO_ASK;
        match (kubelet, self.has_approved(Purpose::Serving, created)) {
            (Kubelet::Serves, _) | (Kubelet::Unknown(_), true) => Ok(None),
            (Kubelet::Unknown(why), false) if may_be_done => Ok(Some(format!(
                "Node {name} is Ready and asks for nothing, so it is taken to have its certificates. Its kubelet cannot be asked: {why}."
            ))),
            (Kubelet::Unknown(why), false) => Err(self.lacks(
                Purpose::Serving,
                format!("Node {name} has a kubelet that cannot be asked: {why}."),
            )),
            (Kubelet::LacksCertificate, true) if self.refusals.is_empty() => Err(pending(
                Cause::ObjectNotReady,
                format!(
                    "Node {name} has no trusted serving certificate, though its request is approved."
                ),
                "Check that kube-controller-manager signs requests, with a CA that the API server trusts for kubelets.",
            )),
            (Kubelet::LacksCertificate, _) => Err(self.lacks(
                Purpose::Serving,
                format!("Node {name} has no trusted serving certificate."),
            )),
        }
    }

    /// A request from before `since` was that of an earlier Node of the same name.
    fn has_approved(&self, purpose: Purpose, since: &str) -> bool {
        self.requests.iter().any(|it| it.purpose() == Some(purpose) && it.is_approved_since(since))
    }

    fn lacks(&self, purpose: Purpose, seen: String) -> Failure {
        let mut own = self.requests.iter().filter(|it| it.purpose() == Some(purpose));
        let last = own.next_back().filter(|it| it.standing() == Standing::Rejected);
        let rejection = last.and_then(|request| {
            let (name, why) = (request.name(), request.rejection()?);
            let verb = if why["type"] == "Denied" { "was denied" } else { "failed at its signer" };
            Some(format!("Its request {name} {verb}: {:?}.", why.text("/message")))
        });
        let reasons = Vec::from_iter(self.refusals.iter().cloned().chain(rejection)).join(" ");
        let (which, fix) = match purpose {
            _ if !reasons.is_empty() => {
                let fix = if self.refusals.is_empty() {
                    "That request cannot be approved any more. Remove the cause, delete the request, and restart the kubelet so that it asks again."
                } else {
                    "If a name is rightly the Node's, add it to addresses. Otherwise correct the kubelet, and restart it so that it asks again."
                };
                return pending(Cause::ObjectNotReady, format!("{seen} {reasons}"), fix);
            }
            Purpose::Client => (
                "client",
                "Check that its kubelet runs, reaches the API server and goes by that name. kube_doctor on the host tells.",
            ),
            Purpose::Serving => (
                "serving",
                "A kubelet asks for one only with serverTLSBootstrap: true. If it signs its own, the API server must be able to reach it, or there is nothing to wait for.",
            ),
        };
        pending(Cause::ObjectMissing, format!("{seen} It has made no {which} request."), fix)
    }
}

fn pending(cause: Cause, msg: String, fix: &str) -> Failure {
    Failure::new(cause, msg, fix).at(Stage::Objects).retry_until_deadline()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const NOON: &str = "2026-01-01T12:00:00Z";

    fn check(kubelet: Kubelet, approved: Option<&str>, minutes: i64) -> Result<bool, Cause> {
        let node = json!({
            "metadata": {"creationTimestamp": NOON},
            "status": {"conditions": [{"type": "Ready", "status": "True"}]},
        });
        let request = approved.map(|time| {
            Request::of(json!({
                "spec": {"usages": ["server auth"]},
                "status": {"conditions": [{"type": "Approved", "lastUpdateTime": time}]},
            }))
        });
        let (node, requests) = (Some((&node, kubelet)), request.iter().collect());
        let now = OffsetDateTime::parse(NOON, &Rfc3339).unwrap() + time::Duration::minutes(minutes);
        let status = Status { name: "a", node, requests, refusals: Vec::new() };
        status.check(now, 2 * TIME_TO_ASK).map(|warning| warning.is_some()).map_err(|it| it.cause)
    }

    #[test]
    fn a_request_can_have_been_collected_only_from_an_old_node() {
        let unknown = || Kubelet::failing("dial tcp: i/o timeout".to_owned());
        assert_eq!(check(unknown(), None, 5), Err(Cause::ObjectMissing));
        assert_eq!(check(unknown(), None, 61), Ok(true));
        assert_eq!(check(unknown(), Some(NOON), 5), Ok(false));
        assert_eq!(check(unknown(), Some("2026-01-01T11:59:00Z"), 5), Err(Cause::ObjectMissing));
    }

    #[test]
    fn the_kubelets_own_answer_beats_its_requests() {
        let lacking = || Kubelet::failing("remote error: tls: internal error".to_owned());
        assert_eq!(check(Kubelet::Serves, None, 0), Ok(false));
        assert_eq!(check(lacking(), None, 61), Err(Cause::ObjectMissing));
        assert_eq!(check(lacking(), Some(NOON), 0), Err(Cause::ObjectNotReady));
    }
}
