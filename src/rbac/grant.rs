//! The RBAC that would give a user what they lack.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::right::by_subject;
use super::{RBAC_GROUP, Right};

/// A role and a binding for each namespace in `rights`, and for the cluster.
///
/// Their names end in a digest of their rules, so one grant never replaces another.
pub fn grant(user: &str, rights: &[Right]) -> Vec<Value> {
    let mut rules: BTreeMap<Option<String>, Vec<Value>> = BTreeMap::new();
    for (on, verbs) in by_subject(rights) {
        let mut rule = match on.is_url() {
            true => json!({"nonResourceURLs": [on.resource], "verbs": verbs}),
            false => json!({"apiGroups": [on.group], "resources": [on.resource], "verbs": verbs}),
        };
        if let Some(name) = on.name {
            rule["resourceNames"] = json!([name]);
        }
        rules.entry(on.namespace).or_default().push(rule);
    }
    let subject =
        match user.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':')) {
            Some((namespace, name)) => {
                json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
            }
            None => json!({"kind": "User", "apiGroup": RBAC_GROUP, "name": user}),
        };
    let pair = |(namespace, rules): (Option<String>, Vec<Value>)| {
        let digest = ring::digest::digest(
            &ring::digest::SHA256,
            json!([user, rules]).to_string().as_bytes(),
        );
        let suffix: String =
            digest.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")).collect();
        let name = format!("muster-grant-{suffix}");
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        let api_version = format!("{RBAC_GROUP}/v1");
        [
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"apiGroup": RBAC_GROUP, "kind": kind, "name": name}, "subjects": [subject],
            }),
        ]
    };
    rules.into_iter().flat_map(pair).collect()
}
