//! What a document must have before a server can be asked about it.

use serde_json::Value;

/// What is wrong, and what to do. Neither quotes a value, which may be secret.
pub(super) type Fault = (String, &'static str);

const COMPLETE: &str = "Give every object an apiVersion, a kind and a metadata.name.";
const QUOTE: &str = "Put the value in quotes: without them YAML reads 1.0, true, yes and on as \
                     numbers and booleans.";

/// How a message names a value's type.
pub(super) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

/// As much of `Kind namespace/name` as the object has.
pub(super) fn title(object: &Value) -> String {
    let kind = text(&object["kind"]).unwrap_or("object");
    match (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"])) {
        (Some(namespace), Some(name)) => format!("{kind} {namespace}/{name}"),
        (None, Some(name)) => format!("{kind} {name}"),
        (_, None) => kind.to_owned(),
    }
}

/// The faults of `apiVersion` and `kind`, which lists need as well as objects.
pub(super) fn type_faults(object: &Value) -> Vec<Fault> {
    let mut faults = Vec::from_iter(required(&object["apiVersion"], "apiVersion"));
    faults.extend(required(&object["kind"], "kind"));
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-'))
    };
    // kubectl reads `/v1` as the core group.
    let version = text(&object["apiVersion"]).map(|text| text.strip_prefix('/').unwrap_or(text));
    if version.is_some_and(|version| !version.splitn(2, '/').all(is_word)) {
        let fix = "Write apiVersion as v1 or as group/version, such as apps/v1.";
        faults.push(("apiVersion is neither a version nor a group/version".into(), fix));
    }
    faults
}

/// Every fault of an object that is not a list.
pub(super) fn faults(object: &Value) -> Vec<Fault> {
    let mut faults = type_faults(object);
    let metadata = &object["metadata"];
    if !metadata.is_object() && !metadata.is_null() {
        faults.push((format!("metadata is {}, not a map", type_of(metadata)), COMPLETE));
        return faults;
    }
    if text(&metadata["name"]).is_none() && text(&metadata["generateName"]).is_some() {
        let fix = "Give the object a metadata.name, by which the next run can find it.";
        faults.push(("generateName would make a new object on every run".into(), fix));
    } else {
        faults.extend(required(&metadata["name"], "metadata.name"));
    }
    faults.extend(optional(&metadata["namespace"], "metadata.namespace"));
    for field in ["name", "namespace"] {
        let unusable = |name: &str| matches!(name, "." | "..") || name.contains(['/', '%']);
        if text(&metadata[field]).is_some_and(unusable) {
            let what = format!("metadata.{field} may not be . or .., nor contain / or %");
            faults.push((what, "Choose another name."));
        }
    }
    for field in ["labels", "annotations"] {
        match &metadata[field] {
            Value::Null => {}
            Value::Object(map) => faults
                .extend(map.iter().filter_map(|(key, value)| {
                    optional(value, &format!("metadata.{field}.{key}"))
                })),
            other => {
                let what = format!("metadata.{field} is {}, not a map", type_of(other));
                faults.push((what, "Write labels and annotations as `key: value` lines."));
            }
        }
    }
    faults
}

/// The value, if it is text that is not empty.
pub(super) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn required(value: &Value, path: &str) -> Option<Fault> {
    optional(value, path)
        .or_else(|| text(value).is_none().then(|| (format!("{path} is missing"), COMPLETE)))
}

fn optional(value: &Value, path: &str) -> Option<Fault> {
    let wrong = !value.is_null() && !value.is_string();
    wrong.then(|| (format!("{path} is {}, not text", type_of(value)), QUOTE))
}
