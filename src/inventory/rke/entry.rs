//! The fields of one map in an RKE file. A wrong field is noted, and reads as unset.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::inventory::review::Review;
use crate::inventory::ssh::{self, Login};
use crate::inventory::taint;

const ROLES: [&str; 3] = ["controlplane", "etcd", "worker"];
const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
const CORRECT: &str = "Correct the field.";

/// How the cluster's ssh keys are found.
pub struct Keys<'a> {
    pub directory: &'a Path,
    pub default: String,
    pub from_agent: bool,
}

pub struct Entry<'a> {
    fields: &'a Value,
    /// What messages call it.
    pub label: String,
    pub review: &'a mut Review,
}

/// `rke config` writes every field, and leaves those that are not set empty.
pub fn is_unset(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}

/// A scalar's text. Only a file in JSON has scalars that are not strings.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

/// Text for a message, unless it is long enough to be a key that was pasted in the wrong place.
fn shown(text: &str) -> String {
    if text.len() > 80 || text.contains('\n') { "(not shown)".into() } else { format!("{text:?}") }
}

impl<'a> Entry<'a> {
    pub fn new(fields: &'a Value, label: String, review: &'a mut Review) -> Self {
        Self { fields, label, review }
    }

    pub fn node(fields: &'a Value, position: usize, review: &'a mut Review) -> Self {
        let known = ["hostname_override", "address"].map(|field| fields[field].as_str());
        let known = known.into_iter().flatten().filter(|text| !text.is_empty());
        let known: String = known.map(|text| format!(" {}", shown(text))).collect();
        Self::new(fields, format!("node {position}{known}"), review)
    }

    pub fn refuse(&mut self, what: &str, fix: &str) {
        self.review.refuse(&self.label, what, fix);
    }

    pub fn require(&mut self, field: &str) {
        if is_unset(&self.fields[field]) {
            self.refuse(&format!("the required field {field} is missing"), "Add it.");
        }
    }

    pub fn text(&mut self, field: &str) -> Option<String> {
        let value = Some(&self.fields[field]).filter(|value| !is_unset(value))?;
        let text = scalar(value).map(|text| text.trim().to_owned());
        if text.is_none() {
            self.refuse(&format!("{field} is a list or a map, where text belongs"), CORRECT);
        }
        text
    }

    /// The field's text, if it `is` what it should be.
    fn checked(&mut self, field: &str, what: &str, is: impl Fn(&str) -> bool) -> Option<String> {
        let text = self.text(field)?;
        if !is(&text) {
            self.refuse(&format!("{field} {} is not {what}", shown(&text)), CORRECT);
            return None;
        }
        Some(text)
    }

    pub fn address(&mut self, field: &str) -> Option<String> {
        self.checked(field, "an IP address or a host's name", ssh::is_address)
    }

    pub fn flag(&mut self, field: &str) -> bool {
        let among = |words: [&str; 4], text: &str| words.contains(&&*text.to_lowercase());
        let is_true = |text: &str| among(["true", "yes", "on", "y"], text);
        let is_flag = |text: &str| is_true(text) || among(["false", "no", "off", "n"], text);
        self.checked(field, "true or false", is_flag).is_some_and(|text| is_true(&text))
    }

    /// A path as ssh can find it from anywhere. RKE is run from its file's `directory`.
    pub fn path(&mut self, field: &str, directory: &Path) -> Option<String> {
        let path = self.text(field)?;
        let whole = if path.starts_with('~') { path.into() } else { directory.join(path) };
        let whole = whole.components().collect::<PathBuf>().to_string_lossy().into_owned();
        if !ssh::is_path(&whole) {
            let what = format!("{field} has a line break, \", % or $, which ssh would interpret");
            self.refuse(&what, "Give the path of a file whose name has none.");
            return None;
        }
        Some(whole)
    }

    pub fn login(&mut self, keys: &Keys<'_>) -> Option<Login> {
        let address = self.address("address");
        let is_port = |text: &str| text.parse::<u16>().is_ok_and(|port| port > 0);
        let port = self.checked("port", "a number from 1 to 65535", is_port);
        let user = self.checked("user", "an account's name", ssh::is_user);
        let key = self.path("ssh_key_path", keys.directory).unwrap_or_else(|| keys.default.clone());
        let certificate = self.path("ssh_cert_path", keys.directory);
        if !keys.from_agent && !is_unset(&self.fields["ssh_key"]) {
            let what = "an inline ssh_key is never put in a variable, so ssh needs that key in its \
                        agent or at ssh_key_path";
            self.review.warn(&self.label, what);
        }
        Some(Login {
            address: address?,
            port: port.and_then(|port| port.parse().ok()).unwrap_or(22),
            user,
            key: Some(key).filter(|_| !keys.from_agent),
            certificate,
        })
    }

    pub fn node_name(&mut self) -> Option<String> {
        let (field, given) = match self.text("hostname_override") {
            Some(name) => ("hostname_override", name),
            None => ("address", scalar(&self.fields["address"]).filter(|text| !text.is_empty())?),
        };
        let name = self.review.node_name(&self.label, field, &given)?;
        if name != given.trim().to_lowercase() {
            self.review.warn(&self.label, format!("RKE itself needs hostname_override: {name}"));
        }
        Some(name)
    }

    fn list(&mut self, field: &str) -> &'a [Value] {
        let value = &self.fields[field];
        if !value.is_array() && !is_unset(value) {
            self.refuse(&format!("{field} is not a list"), "Write it in [brackets].");
        }
        value.as_array().map_or(&[], Vec::as_slice)
    }

    pub fn roles(&mut self) -> Vec<&'static str> {
        let mut roles = Vec::new();
        for given in self.list("role") {
            let given = scalar(given).unwrap_or_default();
            match ROLES.into_iter().find(|role| *role == given) {
                Some(role) => roles.push(role),
                None => self.refuse(
                    &format!("unknown role {}", shown(&given)),
                    "Use controlplane, etcd or worker.",
                ),
            }
        }
        roles
    }

    pub fn labels(&mut self) -> Map<String, Value> {
        let given = &self.fields["labels"];
        let label = |(key, value): (&String, &Value)| Some((key.clone(), scalar(value)?.into()));
        let labels = given.as_object().and_then(|labels| labels.iter().map(label).collect());
        if labels.is_none() && !is_unset(given) {
            self.refuse("labels is not a map from names to text", CORRECT);
        }
        labels.unwrap_or_default()
    }

    pub fn taints(&mut self) -> Vec<String> {
        let mut taints = Vec::new();
        for given in self.list("taints") {
            match ["key", "value", "effect"].map(|part| scalar(&given[part])) {
                [Some(key), Some(value), Some(effect)]
                    if !key.is_empty() && EFFECTS.contains(&effect.as_str()) =>
                {
                    taints.push(taint(&key, &value, &effect));
                }
                _ => self.refuse(
                    "a taint lacks a key or a known effect",
                    "Give it a key, and the effect NoSchedule, PreferNoSchedule or NoExecute.",
                ),
            }
        }
        taints
    }
}
