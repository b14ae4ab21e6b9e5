//! Reading Kubernetes objects, which stay JSON so that any kind works.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Which object this is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Id {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// `None` for an object of the whole cluster.
    pub namespace: Option<String>,
    /// Its name.
    pub name: String,
}

/// An object's group, kind, namespace and name: the same whatever version it is written in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Key(String);

impl Key {
    /// The core group is empty.
    pub fn new(group: &str, kind: &str, namespace: Option<&str>, name: &str) -> Self {
        Self([group, kind, namespace.unwrap_or_default(), name].join("/"))
    }
}

impl Id {
    /// The identity that `object` states.
    pub fn of(object: &Value) -> Self {
        let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
        let metadata = &object["metadata"];
        Self {
            api_version: text(&object["apiVersion"]),
            kind: text(&object["kind"]),
            namespace: Some(text(&metadata["namespace"])).filter(|name| !name.is_empty()),
            name: text(&metadata["name"]),
        }
    }

    /// Its API group and kind, to match on. The core group is empty.
    pub fn group_kind(&self) -> (&str, &str) {
        (group_of(&self.api_version), &self.kind)
    }

    /// What it is known by.
    pub fn key(&self) -> Key {
        Key::new(group_of(&self.api_version), &self.kind, self.namespace.as_deref(), &self.name)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(out, "{} {namespace}/{}", self.kind, self.name),
            None => write!(out, "{} {}", self.kind, self.name),
        }
    }
}

/// The group of an `apiVersion`. The core group is empty.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// Fields by JSON pointer, where a missing field is an empty one, as it is in Go.
pub trait Fields {
    /// The string at `pointer`.
    fn text(&self, pointer: &str) -> &str;
    /// The integer at `pointer`.
    fn count(&self, pointer: &str) -> i64;
    /// The list at `pointer`.
    fn list(&self, pointer: &str) -> &[Value];
    /// The strings of the list at `pointer`.
    fn texts(&self, pointer: &str) -> Vec<&str> {
        self.list(pointer).iter().filter_map(Value::as_str).collect()
    }
}

impl Fields for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    fn count(&self, pointer: &str) -> i64 {
        self.pointer(pointer).and_then(Value::as_i64).unwrap_or_default()
    }

    fn list(&self, pointer: &str) -> &[Value] {
        self.pointer(pointer).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }
}

/// Whether the deletion of `object` has begun.
pub fn is_terminating(object: &Value) -> bool {
    !object.text("/metadata/deletionTimestamp").is_empty()
}

/// Whether the Node `node` lists `address` as one of its own.
pub fn has_address(node: &Value, address: &str) -> bool {
    let mut own = node.list("/status/addresses").iter();
    own.any(|it| it.text("/address").eq_ignore_ascii_case(address))
}

/// Removes the keys whose value is null, at every depth.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => {
            map.retain(|_, value| !value.is_null());
            map.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// A copy of `object` without some fields of its own and of its `metadata`.
///
/// `managedFields` and `status` are most of a live object, so they are not copied first.
pub fn without(object: &Value, fields: &[&str], metadata: &[&str]) -> Value {
    let Value::Object(map) = object else { return object.clone() };
    let copy = |(key, value): (&String, &Value)| match key.as_str() {
        "metadata" => (key.clone(), without(value, metadata, &[])),
        _ => (key.clone(), value.clone()),
    };
    Value::Object(map.iter().filter(|(key, _)| !fields.contains(&key.as_str())).map(copy).collect())
}

/// Removes and returns the field at `pointer`, whose last part is a plain key.
pub fn remove(value: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, key) = pointer.rsplit_once('/')?;
    value.pointer_mut(parent)?.as_object_mut()?.remove(key)
}
