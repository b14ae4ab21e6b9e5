//! Checks a custom resource against a CRD that the server does not have yet.
//!
//! It covers structure: fields, types, required keys, choices and bounds. Patterns, formats and
//! CEL rules are left to the server.

use serde_json::Value;

use crate::base::object::Fields;

/// What is wrong with `object` by the schema of its version in `definition`.
pub fn faults(definition: &Value, object: &Value) -> Vec<String> {
    let version = object.text("/apiVersion").rsplit('/').next();
    let served =
        definition.list("/spec/versions").iter().find(|own| own["name"].as_str() == version);
    let mut faults = Vec::new();
    if let Some(schema) = served.and_then(|served| served.pointer("/schema/openAPIV3Schema")) {
        check(schema, object, "", &mut faults);
    }
    faults
}

fn check(schema: &Value, value: &Value, path: &str, faults: &mut Vec<String>) {
    let fits = match (schema.text("/type"), value) {
        ("", _) | (_, Value::Null) => true,
        ("object", Value::Object(_)) | ("array", Value::Array(_)) => true,
        ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("number", Value::Number(_)) => true,
        ("integer", Value::Number(number)) => !number.is_f64(),
        _ => false,
    };
    if !fits {
        return faults.push(format!("{path} must be of type {}", schema.text("/type")));
    }
    if !value.is_null() && schema["enum"].as_array().is_some_and(|choices| !choices.contains(value))
    {
        faults.push(format!("{path} must be one of {}", schema["enum"]));
    }
    let (size, [least, most]) = match value {
        Value::Number(number) => (number.as_f64(), ["minimum", "maximum"]),
        Value::String(text) => (Some(text.chars().count() as f64), ["minLength", "maxLength"]),
        Value::Array(items) => (Some(items.len() as f64), ["minItems", "maxItems"]),
        _ => (None, ["", ""]),
    };
    for (bound, beyond) in [(least, std::cmp::Ordering::Less), (most, std::cmp::Ordering::Greater)]
    {
        if size
            .zip(schema[bound].as_f64())
            .is_some_and(|(size, limit)| size.total_cmp(&limit) == beyond)
        {
            faults.push(format!("{path} is outside {bound} {}", schema[bound]));
        }
    }
    for (index, item) in
        value.as_array().into_iter().flatten().enumerate().filter(|_| schema["items"].is_object())
    {
        check(&schema["items"], item, &format!("{path}[{index}]"), faults);
    }
    if value.is_object() {
        check_fields(schema, value, path, faults);
    }
}

fn check_fields(schema: &Value, value: &Value, path: &str, faults: &mut Vec<String>) {
    for key in schema.texts("/required") {
        if value.get(key).is_none() && schema["properties"][key].get("default").is_none() {
            faults.push(format!("{path}.{key} is required"));
        }
    }
    let is_resource = path.is_empty() || schema["x-kubernetes-embedded-resource"] == true;
    let is_open = schema["x-kubernetes-preserve-unknown-fields"] == true
        || schema["additionalProperties"] == true;
    for (key, field) in value.as_object().into_iter().flatten() {
        if is_resource && matches!(key.as_str(), "apiVersion" | "kind" | "metadata") {
            continue;
        }
        match [&schema["properties"][key], &schema["additionalProperties"]]
            .into_iter()
            .find(|own| own.is_object())
        {
            Some(own) => check(own, field, &format!("{path}.{key}"), faults),
            None if is_open => {}
            None => faults.push(format!("{path}.{key} is not a field")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_structural_fault_is_found_and_a_default_meets_a_requirement() {
        let spec = json!({"type": "object", "required": ["name", "mode"], "properties": {
            "name": {"type": "string"},
            "mode": {"type": "string", "default": "a"},
            "sizes": {"type": "array", "items": {"type": "integer", "minimum": 1}},
            "extra": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        }});
        let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
        let definition = json!({"spec": {"versions": [{"name": "v1", "schema": schema}]}});
        let object = json!({"apiVersion": "a.b/v1", "metadata": {"name": "n"}, "spec": {"sizes": [0, "1"], "extra": {"any": 1}, "nme": ""}});
        let expected = [
            ".spec.name is required",
            ".spec.nme is not a field",
            ".spec.sizes[0] is outside minimum 1",
            ".spec.sizes[1] must be of type integer",
        ];
        assert_eq!(faults(&definition, &object), expected);
    }
}
