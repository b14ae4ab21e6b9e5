//! A context's before and after, as Ansible shows them, with no secret in either.

use serde_json::{Value, json};

use super::document::{Document, Kind};
use crate::base::object::Fields;
use crate::kubeconfig::parse_server;

/// The fields whose values are shown. Any other may be secret, even one that we do not know.
const SHOWN: [&str; 8] = [
    "cluster",
    "user",
    "namespace",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority",
    "as",
    "as-groups",
];

/// The entry of a result's `diff` for the context `name` of the file `path`.
pub fn diff(path: &str, name: &str, before: &Document, after: &Document) -> Value {
    json!({
        "before_header": path,
        "before": side(name, before, after, "<hidden, before>"),
        "after_header": path,
        "after": side(name, after, before, "<hidden, after>"),
    })
}

fn side(name: &str, this: &Document, other: &Document, changed: &str) -> Value {
    let entry = |document: &Document, kind| match kind {
        Kind::Context => document.get(kind, name).cloned().unwrap_or_default(),
        _ => document.used_by(name, kind).cloned().unwrap_or_default(),
    };
    let mut shown = json!({"current-context": this.content.text("/current-context")});
    for kind in [Kind::Context, Kind::Cluster, Kind::User] {
        let (Value::Object(fields), twin) = (entry(this, kind), entry(other, kind)) else {
            continue;
        };
        // A context's extensions change with its credentials, for Muster's own mark is among them.
        let is_marked = |key: &str| matches!(kind, Kind::Context) && key == "extensions";
        for (key, value) in fields.into_iter().filter(|(key, _)| !is_marked(key)) {
            let server = value.as_str().filter(|_| key == "server").map(parse_server);
            shown[kind.key()][&key] = match server {
                Some(Ok(without_login)) => without_login.as_str().trim_end_matches('/').into(),
                _ if SHOWN.contains(&key.as_str()) => value,
                _ if twin[&key] == value => "<hidden>".into(),
                _ => changed.into(),
            };
        }
    }
    shown
}
