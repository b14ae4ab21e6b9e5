//! What is secret: text that cannot be printed by accident, and the fields of objects that hold it.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::object::{Id, remove};

const ANNOTATIONS: &str = "/metadata/annotations";

/// A token, password or private key. It has no `Display` or `Serialize`, and `Debug` hides it.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    /// The text itself, for the one place that sends or parses it.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("<hidden>")
    }
}

/// The fields of a kind that hold secrets, as JSON pointers.
pub fn fields(id: &Id) -> &'static [&'static str] {
    match id.group_kind() {
        ("", "Secret") => &["/data", "/stringData"],
        ("route.openshift.io", "Route") => &["/spec/tls/key"],
        ("oauth.openshift.io", "OAuthClient") => &["/secret", "/additionalSecrets"],
        _ => &[],
    }
}

/// JSON pointers to each secret in `object`. The keys of a map are not secret, so it has one each.
pub fn pointers(object: &Value) -> Vec<String> {
    let fields = fields(&Id::of(object));
    let entry =
        |map: &str, key: &str| format!("{map}/{}", key.replace('~', "~0").replace('/', "~1"));
    let mut pointers = Vec::new();
    for field in fields {
        match object.pointer(field) {
            Some(Value::Object(map)) => pointers.extend(map.keys().map(|key| entry(field, key))),
            Some(_) => pointers.push((*field).to_owned()),
            None => {}
        }
    }
    let annotations = object.pointer(ANNOTATIONS).and_then(Value::as_object).into_iter().flatten();
    let copies = annotations.filter(|(key, value)| !fields.is_empty() && may_be_a_copy(key, value));
    pointers.extend(copies.map(|(key, _)| entry(ANNOTATIONS, key)));
    pointers
}

/// Takes the secrets out of `object`.
pub fn conceal(object: &mut Value) {
    let fields = fields(&Id::of(object));
    fields.iter().for_each(|field| drop(remove(object, field)));
    if let (Some(Value::Object(annotations)), [_, ..]) = (object.pointer_mut(ANNOTATIONS), fields) {
        annotations.retain(|key, value| !may_be_a_copy(key, value));
    }
}

/// Some tools keep a copy of the whole object in an annotation, and OpenShift a token.
fn may_be_a_copy(key: &str, value: &Value) -> bool {
    key.ends_with("token-secret.value")
        || value.as_str().is_some_and(|text| text.starts_with('{') || text.len() > 100)
}
