//! A change to the fields that it names, as `kubectl patch`, `label` and `annotate` make one.

mod json;
mod positions;

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::order::is_built_in;
use crate::base::failure::Failure;
use crate::base::object::{Id, without};
pub use json::Lookalike;

/// How a patch is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// Kubernetes's own, which merges the lists of built-in kinds item by item.
    Strategic,
    /// RFC 7386, which replaces a list whole.
    Merge,
    /// RFC 6902: a list of operations.
    Json,
}

impl Type {
    pub(super) fn media_type(self) -> &'static str {
        match self {
            Self::Strategic => "application/strategic-merge-patch+json",
            Self::Merge => "application/merge-patch+json",
            Self::Json => "application/json-patch+json",
        }
    }
}

/// A patch as a task gives it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    pub labels: Option<Map<String, Value>>,
    pub annotations: Option<Map<String, Value>>,
    pub patch: Value,
    #[serde(rename = "type")]
    pub kind: Option<Type>,
    pub subresource: Option<String>,
}

/// A patch that has been checked.
#[derive(Clone)]
pub struct Patch {
    /// A merge patch, with the labels and annotations in it. With `operations`, only those.
    fields: Value,
    operations: Vec<json::Operation>,
    /// `None` for the one that fits the kind.
    kind: Option<Type>,
    pub(super) subresource: Option<String>,
    rule: Option<Rule>,
}

/// Gives a merge patch for a live object.
type Rule = Rc<dyn Fn(&Value) -> Value>;

/// What a patch comes to for one live object.
pub struct Resolved {
    /// The requests to try, until the server takes one's type. None if it would change nothing.
    pub requests: Vec<(Type, Value)>,
    /// The object afterwards, as far as that can be told without the server.
    pub estimate: Value,
    /// Why the server will probably refuse it, which for a JSON patch it does not say itself.
    pub misfit: Option<String>,
    /// Whether a second run would change the object again.
    pub acts_again: bool,
}

impl TryFrom<Options> for Patch {
    type Error = Failure;

    fn try_from(
        Options { labels, annotations, patch, kind, subresource }: Options,
    ) -> Result<Self, Failure> {
        let wrong = |msg: &str| Err(Failure::arguments(msg));
        let has_metadata = labels.is_some() || annotations.is_some();
        let (mut fields, operations, kind) = match (patch, kind) {
            (Value::Null, _) if !has_metadata => {
                return wrong("Give patch, labels or annotations.");
            }
            (Value::Null, _) => (json!({}), Vec::new(), Some(Type::Merge)),
            (Value::Array(list), None | Some(Type::Json)) => {
                (json!({}), json::read(list)?, Some(Type::Json))
            }
            (Value::Array(_), _) => {
                return wrong("patch is a list of operations, which needs type: json.");
            }
            (Value::Object(_), Some(Type::Json)) => {
                return wrong("With type: json, patch must be a list of operations.");
            }
            (map @ Value::Object(_), _) => (map, Vec::new(), kind),
            _ => return wrong("patch must be a map, or for a JSON patch a list."),
        };
        if has_metadata && subresource.is_some() {
            return wrong("labels and annotations do not go with subresource.");
        }
        for (name, given) in [("labels", labels), ("annotations", annotations)] {
            for (key, value) in given.into_iter().flatten() {
                let text = as_text(value).ok_or_else(|| {
                    Failure::arguments(format!(
                        "{name}: the value of {key} must be text, or null to remove it."
                    ))
                })?;
                insert(&mut fields, &["metadata", name, &key], text);
            }
        }
        Ok(Self { fields, operations, kind, subresource, rule: None })
    }
}

/// A label's value. YAML reads `true` and `3` as no text, but kubectl would take them for it.
fn as_text(value: Value) -> Option<Value> {
    match value {
        Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
        Value::Null | Value::String(_) => Some(value),
        Value::Array(_) | Value::Object(_) => None,
    }
}

fn insert(into: &mut Value, path: &[&str], value: Value) {
    let Some((key, rest)) = path.split_first() else { return *into = value };
    if !into.is_object() {
        *into = json!({});
    }
    insert(&mut into[key], rest, value);
}

impl Patch {
    /// Adds the top-level fields that `rule` makes of each object as it is read.
    #[must_use]
    pub fn with_rule(self, rule: impl Fn(&Value) -> Value + 'static) -> Self {
        Self { rule: Some(Rc::new(rule)), ..self }
    }

    /// A Secret that holds every text which it would write outside `metadata`, for redacting.
    pub(super) fn as_secret(&self, id: &Id) -> Value {
        let fields = self.fields.as_object().into_iter().flatten();
        let mut values =
            Vec::from_iter(fields.filter(|(key, _)| *key != "metadata").map(|(_, it)| it));
        values.extend(
            self.operations.iter().filter(|it| !it.is_within("/metadata")).map(|it| &it.value),
        );
        let mut texts = Map::new();
        while let Some(value) = values.pop() {
            match value {
                Value::Object(map) => values.extend(map.values()),
                Value::Array(items) => values.extend(items),
                Value::Null | Value::Bool(_) => {}
                text => drop(texts.insert(texts.len().to_string(), json!(as_text(text.clone())))),
            }
        }
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": id.name}, "data": texts})
    }

    /// The items of `live` that may be what the patch appends, with the server's defaults added.
    pub(super) fn lookalikes(&self, live: &Value) -> Vec<Lookalike> {
        json::lookalikes(&self.operations, live)
    }

    /// What is left to do to `live`, of whose items `present` are known to be the appended ones.
    pub(super) fn resolve(&self, live: &Value, present: &[Lookalike]) -> Result<Resolved, Failure> {
        if self.is_json() {
            return json::resolve(&self.operations, &self.fields, live, present);
        }
        let (mut fields, mut estimate) = (self.fields.clone(), live.clone());
        if let Some(Value::Object(ruled)) = self.rule.as_ref().map(|rule| rule(live)) {
            ruled.into_iter().for_each(|(key, value)| fields[key] = value);
        }
        json_patch::merge(&mut estimate, &fields);
        let group = Id::of(live).group_kind().0.to_owned();
        let types: &[Type] = match self.kind {
            Some(ref given) => std::slice::from_ref(given),
            None if is_built_in(&group) => &[Type::Strategic],
            // Some of OpenShift's kinds are built into its own API server, and some are CRDs.
            None if group.ends_with(".openshift.io") => &[Type::Strategic, Type::Merge],
            None => &[Type::Merge],
        };
        let needed = types.iter().filter(|_| !self.same(live, &estimate, false));
        let requests = needed.map(|&kind| (kind, fields.clone())).collect();
        Ok(Resolved { requests, estimate, misfit: None, acts_again: false })
    }

    /// A digest of the lists and maps of `object` that its operations work on.
    pub(super) fn fingerprint(&self, object: &Value) -> String {
        let parts = Vec::from_iter(self.operations.iter().map(|it| object.pointer(it.parent())));
        BASE64_STANDARD.encode(digest(&SHA256, json!(parts).to_string().as_bytes()))
    }

    pub(super) fn is_json(&self) -> bool {
        self.kind == Some(Type::Json)
    }

    /// Whether it writes `status`, of a kind that keeps that apart.
    pub(super) fn writes_status(&self) -> bool {
        matches!(self.subresource.as_deref(), Some("status" | "approval"))
    }

    /// Whether it names the top-level field, or the field of `metadata`, at `pointer`.
    pub(super) fn names(&self, pointer: &str) -> bool {
        self.fields.pointer(pointer).is_some()
            || self.operations.iter().any(|operation| operation.is_within(pointer))
    }

    /// Whether two versions of an object differ in nothing that this patch could have written.
    pub(super) fn same(&self, one: &Value, other: &Value, has_status: bool) -> bool {
        let status = (has_status && !self.writes_status()).then_some("status");
        let mut bookkeeping = vec!["resourceVersion", "generation"];
        bookkeeping.extend((!self.names("/metadata/managedFields")).then_some("managedFields"));
        let content = |object: &Value| {
            let mut object = without(object, status.as_slice(), &bookkeeping);
            if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
                metadata.retain(|_, value| *value != json!({}));
            }
            object
        };
        content(one) == content(other)
    }
}

/// `body`, which the server is to take only while the object is at `version`.
pub(super) fn guarded(mut body: Value, version: &str) -> Value {
    match &mut body {
        Value::Array(operations) => operations
            .push(json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version})),
        // A version that the patch states itself is the user's own guard.
        map if map.pointer("/metadata/resourceVersion").is_some() => {}
        map => insert(map, &["metadata", "resourceVersion"], version.into()),
    }
    body
}
