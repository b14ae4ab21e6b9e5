//! Whether one change of a task lifts the limit, or frees the thing, for which the server refuses
//! another. Such an object is checked when that change has been written, and not before.

use serde_json::Value;

use super::Action;
use super::refusal::Refusal;
use crate::base::object::{Fields, Id};

/// A change that has been planned and not yet written.
pub struct Upcoming {
    id: Id,
    action: Action,
    /// The node ports and addresses that it holds now, if it is a Service.
    allocated: Vec<String>,
}

impl Upcoming {
    pub fn new(id: &Id, action: Action, live: Option<&Value>) -> Self {
        let spec = live.filter(|_| id.group_kind() == ("", "Service")).map(|live| &live["spec"]);
        Self { id: id.clone(), action, allocated: spec.map(allocated).unwrap_or_default() }
    }

    /// Whether, once it is written, the server may no longer answer a write of `id` with `refusal`.
    pub fn unblocks(&self, id: &Id, refusal: &Refusal) -> bool {
        let alters = self.action != Action::Created;
        let is_beside = self.id.namespace == id.namespace;
        let is_of_its_kind = self.id.group_kind() == id.group_kind();
        let is_policy = refusal.says("denied the request") || refusal.says("denied request");
        let by_its_kind = match self.id.group_kind() {
            ("", "Namespace") => {
                alters
                    && id.namespace.as_ref() == Some(&self.id.name)
                    && (is_policy || refusal.says("PodSecurity") || refusal.says("label selector"))
            }
            ("", "ResourceQuota") => {
                alters && is_beside && refusal.says("quota") && mentions(refusal, &self.id.name)
            }
            // Its defaults also give a quota the requests that a pod must specify.
            ("", "LimitRange") => {
                is_beside
                    && ((alters && refusal.says(" per "))
                        || refusal.says("quota")
                        || refusal.says("less than or equal to"))
            }
            ("", "Service") => {
                refusal.is_allocated() && self.allocated.iter().any(|own| mentions(refusal, own))
            }
            ("storage.k8s.io", "StorageClass") => {
                id.kind == "PersistentVolumeClaim"
                    && (refusal.says("support resize") || refusal.says("default StorageClass"))
            }
            ("scheduling.k8s.io" | "node.k8s.io", _) | ("networking.k8s.io", "IngressClass") => {
                alters && refusal.code == 403 && refusal.says(&self.id.kind)
            }
            ("security.openshift.io", _) => refusal.says("security context constraint"),
            ("policy", "PodSecurityPolicy") => refusal.says("PodSecurityPolicy"),
            ("admissionregistration.k8s.io", _) => {
                alters && self.id.kind.contains("Webhook") && refusal.says("admission webhook")
            }
            // A policy's parameters, which its denial does not name.
            ("", "ConfigMap") => alters && refusal.says("ValidatingAdmissionPolicy"),
            _ => false,
        };
        let frees_quota = alters && is_beside && is_of_its_kind && refusal.says("exceeded quota");
        // A denial names the policy that made it, or the object that is missing or in the way.
        let is_named = is_policy && self.id.name != id.name && mentions(refusal, &self.id.name);
        self.id != *id && (by_its_kind || frees_quota || (is_named && self.id.kind != "Namespace"))
    }
}

/// The node ports and addresses in the `spec` of a Service.
pub fn allocated(spec: &Value) -> Vec<String> {
    let ports = spec.list("/ports").iter().map(|port| &port["nodePort"]);
    let ports = ports.chain([&spec["healthCheckNodePort"]]).filter_map(Value::as_i64);
    let addresses = spec.texts("/clusterIPs").into_iter().chain(spec["clusterIP"].as_str());
    ports.map(|port| port.to_string()).chain(addresses.map(String::from)).collect()
}

/// Whether `word` stands in the server's message by itself, and not as a part of a longer name.
fn mentions(refusal: &Refusal, word: &str) -> bool {
    let (message, joins) = (&refusal.message, |c: char| c.is_alphanumeric() || c == '-');
    message.match_indices(word).any(|(start, _)| {
        !message[..start].ends_with(joins) && !message[start + word.len()..].starts_with(joins)
    })
}
