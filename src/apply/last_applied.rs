//! The annotation in which `kubectl apply` remembers a manifest.
//!
//! Muster keeps it current, so that a later `kubectl apply` prunes what it should.

use serde_json::{Value, json};

use super::desired::clean;
use crate::base::object::Id;
use crate::yaml;

pub const KEY: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The server allows 256 KiB of annotations. This leaves some for those that others add.
const ROOM: usize = 240 << 10;
/// No list is keyed by text longer than this.
const LONGEST_KEY: usize = 253;

/// The annotation's text on `object`.
pub fn text(object: &Value) -> Option<&str> {
    object["metadata"]["annotations"][KEY].as_str()
}

/// The manifest that was last applied to `live`.
pub fn read(live: &Value) -> Option<Value> {
    let mut manifest: Value =
        yaml::json::from_slice(text(live)?.as_bytes()).ok().filter(Value::is_object)?;
    clean(&mut manifest);
    Some(manifest)
}

/// Annotates `manifest` with itself, if that fits.
///
/// Pruning needs the keys alone, so a Secret's values are left out, and so are long texts when
/// there is no room for them.
pub fn record(manifest: &mut Value) {
    if manifest["metadata"]["annotations"].is_null() {
        manifest["metadata"]["annotations"] = json!({});
    }
    let room = ROOM.saturating_sub(manifest["metadata"]["annotations"].to_string().len());
    let mut copy = manifest.clone();
    if let Some(data) =
        copy.get_mut("data").filter(|_| Id::of(manifest).group_kind() == ("", "Secret"))
    {
        blank(data, 0);
    }
    let mut text = copy.to_string();
    if text.len() > room {
        blank(&mut copy, LONGEST_KEY);
        text = copy.to_string();
    }
    if text.len() <= room {
        manifest["metadata"]["annotations"][KEY] = (text + "\n").into();
    }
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

    #[test]
    fn secret_values_and_texts_that_do_not_fit_leave_only_their_keys() {
        for (kind, value) in [("Secret", "eA==".to_owned()), ("ConfigMap", "x".repeat(ROOM))] {
            let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "n"}, "data": {"a": value}});
            record(&mut object);
            assert_eq!(read(&object).unwrap()["data"], json!({"a": ""}));
            assert_eq!(object["data"]["a"], value);
        }
    }
}
