//! A result in a form that Ansible passes on unchanged.

use std::fmt::Write;

use serde_json::Value;

use crate::base::failure::{Cause, Failure};

/// JSON in ASCII alone. Ansible cuts a module's output into lines, at U+0085 and U+2028 too.
pub fn ascii(result: &Value) -> String {
    let json = result.to_string();
    if json.is_ascii() {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if character.is_ascii() {
            escaped.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        }
    }
    escaped
}

/// Turns `objects` into text, for a controller that will read it back.
///
/// Ansible walks a module's output three times, which for many objects takes longer than the task.
pub fn with_objects_as_text(mut result: Value) -> Value {
    // One of those walks marks text as no template, so a name that could be one goes the usual way.
    let is_inert = |text: &String| !["{{", "{%", "{#"].iter().any(|start| text.contains(start));
    if let Some(all) = result.as_object_mut().filter(|all| all.contains_key("muster_slice"))
        && let Some(text) = all.get("objects").map(Value::to_string).filter(is_inert)
    {
        all.remove("objects");
        all.insert("muster_objects".to_owned(), text.into());
    }
    result
}

/// Takes out the keys that Ansible would drop silently or fail on, and says so.
///
/// A task that `only_reads` fails, since it has nothing else to give. Any other has done its work.
pub fn without_reserved_keys(
    mut result: Value,
    reserved: &[String],
    only_reads: bool,
) -> Result<Value, Failure> {
    let Some(place) = remove(&mut result, reserved) else { return Ok(result) };
    let msg = format!("Ansible keeps such keys as {place} for itself, and cannot return them.");
    if only_reads {
        let fix = "Rename the key, or leave its object out with a selector. ansible-core 2.22 \
                   returns every key, if the task is not async.";
        return Err(Failure::new(Cause::ReservedKey, msg, fix));
    }
    let warning = format!("{msg} They are left out of this result, but not out of the object.");
    match &mut result["warnings"] {
        Value::Array(warnings) => warnings.push(warning.into()),
        none => *none = vec![warning].into(),
    }
    Ok(result)
}

/// Removes every reserved key, and gives the path of the first.
fn remove(value: &mut Value, reserved: &[String]) -> Option<String> {
    let mut first = None;
    match value {
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                if let Some(rest) = remove(item, reserved) {
                    first.get_or_insert_with(|| format!("{index}.{rest}"));
                }
            }
        }
        Value::Object(map) => map.retain(|key, item| {
            let is_reserved = reserved.iter().any(|start| key.starts_with(start));
            if is_reserved {
                first.get_or_insert_with(|| key.clone());
            } else if let Some(rest) = remove(item, reserved) {
                first.get_or_insert_with(|| format!("{key}.{rest}"));
            }
            !is_reserved
        }),
        _ => {}
    }
    first
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_character_survives_as_ascii() {
        let all = json!(String::from_iter('\0'..=char::MAX));
        let text = ascii(&all);
        assert!(text.is_ascii() && !text.contains(['\n', '\r', '\x0b', '\x0c', '\x1c']));
        assert_eq!(serde_json::from_str::<Value>(&text).unwrap(), all);
    }

    #[test]
    fn objects_become_text_only_in_a_slice_and_if_they_hold_no_jinja() {
        let sliced = |name| json!({"muster_slice": {}, "objects": [{"name": name}]});
        let packed = json!({"muster_slice": {}, "muster_objects": r#"[{"name":"a"}]"#});
        assert_eq!(with_objects_as_text(sliced("a")), packed);
        for kept in [sliced("{{ a }}"), json!({"objects": []})] {
            assert_eq!(with_objects_as_text(kept.clone()), kept);
        }
    }

    #[test]
    fn a_reserved_key_fails_a_read_and_is_a_warning_after_a_write() {
        let result = json!({"found": [{}, {"data": {"_ansible_a": 1, "_ansible_b": 2, "c": 3}}]});
        let reserved = ["_ansible_".to_owned()];
        let failure = without_reserved_keys(result.clone(), &reserved, true).unwrap_err();
        assert!(failure.msg.contains("found.1.data._ansible_a"));
        let rest = without_reserved_keys(result.clone(), &reserved, false).unwrap();
        assert_eq!(rest["found"], json!([{}, {"data": {"c": 3}}]));
        assert!(rest["warnings"][0].as_str().unwrap().starts_with(&failure.msg));
        assert_eq!(without_reserved_keys(result.clone(), &[], true).unwrap(), result);
    }
}
