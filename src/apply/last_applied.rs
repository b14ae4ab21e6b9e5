//! The annotations in which managers record their last manifest.
//!
//! The default manager's is the one of `kubectl apply`, so that kubectl too prunes what it should.

use serde_json::{Value, json};

use super::desired::clean;
use super::manager::is_record;
use crate::base::object::{Id, remove};
use crate::base::secret;
use crate::yaml;

/// The server allows 256 KiB of annotations. This leaves some for those that others add.
const ROOM: usize = 240 << 10;
/// No list is keyed by text longer than this.
const LONGEST_KEY: usize = 253;
/// How the record of a Secret ends. In 0.1.0 it ended as any other, and was written for
/// `kube_create` too, so only this ending shows that a Secret's keys came from an apply.
const END_OF_SECRET: &str = "\n\n";

/// The text of the record `key` on `object`.
pub fn text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

/// The keys of all records on `object`.
pub fn keys(object: &Value) -> impl Iterator<Item = &str> {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.map(|(key, _)| key.as_str()).filter(|key| is_record(key))
}

/// The manifest in the record `key` of `live`.
pub fn read(live: &Value, key: &str) -> Option<Value> {
    let mut manifest: Value =
        yaml::json::from_slice(text(live, key)?.as_bytes()).ok().filter(Value::is_object)?;
    clean(&mut manifest);
    Some(manifest)
}

/// Whether `live` is a Secret whose record `key` was not written by this release of Muster.
pub fn is_of_older_secret(live: &Value, key: &str) -> bool {
    is_secret(live) && text(live, key).is_some_and(|text| !text.ends_with(END_OF_SECRET))
}

/// Annotates `manifest` with itself, if that fits beside the other annotations of `live`.
///
/// Pruning needs the keys alone, so secret values are left out, and so are long texts when there
/// is no room for them.
pub fn record(manifest: &mut Value, key: &str, live: Option<&Value>) {
    if manifest["metadata"]["annotations"].is_null() {
        manifest["metadata"]["annotations"] = json!({});
    }
    let own = &manifest["metadata"]["annotations"];
    if !own.is_object() {
        return;
    }
    let others = live.and_then(|live| live["metadata"]["annotations"].as_object());
    let taken: usize = (others.into_iter().flatten())
        .filter(|(other, _)| *other != key && own.get(other).is_none())
        .map(|(other, value)| other.len() + value.as_str().map_or(0, str::len))
        .sum();
    let room = ROOM.saturating_sub(taken + own.to_string().len());
    let mut copy = manifest.clone();
    for pointer in secret::pointers(manifest) {
        copy.pointer_mut(&pointer).into_iter().for_each(|secret| blank(secret, 0));
    }
    let mut text = copy.to_string();
    if text.len() > room {
        blank(&mut copy, LONGEST_KEY);
        text = copy.to_string();
    }
    if text.len() <= room {
        text += if is_secret(manifest) { END_OF_SECRET } else { "\n" };
        manifest["metadata"]["annotations"][key] = text.into();
    }
}

/// Takes the record `key` off `object`.
pub fn erase(object: &mut Value, key: &str) {
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.remove(key);
        if annotations.is_empty() {
            remove(object, "/metadata/annotations");
        }
    }
}

fn is_secret(object: &Value) -> bool {
    Id::of(object).group_kind() == ("", "Secret")
}

fn blank(value: &mut Value, longer_than: usize) {
    match value {
        Value::String(text) if text.len() > longer_than => text.clear(),
        Value::Array(items) => items.iter_mut().for_each(|item| blank(item, longer_than)),
        Value::Object(map) => map.values_mut().for_each(|item| blank(item, longer_than)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::apply::manager::KUBECTL_RECORD as KEY;

    #[test]
    fn secret_values_and_texts_that_do_not_fit_leave_only_their_keys() {
        for (kind, value) in [("Secret", "eA==".to_owned()), ("ConfigMap", "x".repeat(ROOM))] {
            let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "n"}, "data": {"a": value}});
            record(&mut object, KEY, None);
            assert_eq!(read(&object, KEY).unwrap()["data"], json!({"a": ""}));
            assert_eq!(object["data"]["a"], value);
            assert!(!is_of_older_secret(&object, KEY));
        }
    }

    #[test]
    fn a_record_leaves_room_for_the_annotations_of_others() {
        let live = json!({"metadata": {"annotations": {"theirs": "x".repeat(ROOM)}}});
        let mut object =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "n"}});
        record(&mut object, KEY, Some(&live));
        assert_eq!(text(&object, KEY), None);
    }
}
