//! Whether a file is a kubeconfig that kubectl can load, and so one that is worth adding to.

use std::collections::BTreeSet;

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use serde_json::Value;

use crate::base::failure::Failure;
use crate::base::object::Fields;

/// Each list's entries, with their fields in base64.
const ENTRIES: [(&str, &[&str]); 3] = [
    ("cluster", &["certificate-authority-data"]),
    ("user", &["client-certificate-data", "client-key-data"]),
    ("context", &[]),
];
const OTHER_KEYS: [&str; 5] =
    ["apiVersion", "kind", "current-context", "preferences", "extensions"];
/// As Go reads it.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

/// `content` is that of the file at `path`, and has the right types.
pub(super) fn check(path: &str, content: &Value) -> Result<(), Failure> {
    let msg = match fault(content) {
        _ if !is_kubeconfig(content) => format!("{path} is not a kubeconfig."),
        Some(fault) => format!("kubectl cannot load {path}: {fault}."),
        None => return Ok(()),
    };
    Err(Failure::kubeconfig(msg, ""))
}

/// kubectl takes any map for one, but a file of variables is no place for an administrator's key.
fn is_kubeconfig(content: &Value) -> bool {
    let is_known = |(key, value): (&String, &Value)| {
        let entry = ENTRIES.iter().find(|(entry, _)| key.strip_suffix('s') == Some(entry));
        entry.map_or(OTHER_KEYS.contains(&key.as_str()), |(entry, _)| {
            value.list("").iter().all(|it| it.get(entry).is_some())
        })
    };
    content["kind"] == "Config"
        || !content.text("/clusters/0/cluster/server").is_empty()
        || content.as_object().is_some_and(|map| map.iter().all(is_known))
}

fn fault(content: &Value) -> Option<String> {
    if !matches!(content.text("/apiVersion"), "" | "v1") {
        return Some("its apiVersion is not v1".to_owned());
    }
    ENTRIES.iter().find_map(|(kind, encoded)| {
        let mut names = BTreeSet::new();
        content.list(&format!("/{kind}s")).iter().find_map(|entry| {
            let name = entry.text("/name");
            if !names.insert(name) {
                return Some(format!("two {kind}s are called {name:?}"));
            }
            let is_damaged = |field: &&&str| {
                let text = entry[kind][field].as_str().unwrap_or_default();
                BASE64.decode(text.replace(['\r', '\n'], "")).is_err()
            };
            let field = encoded.iter().find(is_damaged)?;
            Some(format!("{field} of the {kind} {name:?} is not base64"))
        })
    })
}
