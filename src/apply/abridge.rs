//! A task's diffs in a form that a person can read.

use serde_json::{Value, json};

use crate::base::words::shortened;

/// About how many lines are printed for all the objects that a task creates or deletes.
const ALL_LINES: usize = 600;
/// How many of those one object may take, if they do not suffice.
const OBJECT_LINES: usize = 60;
const LONGEST_TEXT: usize = 200;
/// How many of the objects that are not shown are at least named.
const MOST_NAMED: usize = 300;

/// `diffs`, with texts line by line, and with less of whole objects if there is too much.
///
/// An update is never shortened: Ansible prints only its changed lines.
pub fn readable(mut diffs: Vec<Value>) -> Vec<Value> {
    for diff in &mut diffs {
        ["before", "after"].into_iter().for_each(|side| split_texts(&mut diff[side]));
    }
    let size = |diff: &Value| only_side(diff).map_or(0, |side| lines(&diff[side]));
    if diffs.iter().map(size).sum::<usize>() <= ALL_LINES {
        return diffs;
    }
    let (mut room, mut unshown) = (ALL_LINES, Vec::new());
    diffs.retain_mut(|diff| {
        let Some(side) = only_side(diff) else { return true };
        if room == 0 {
            let sign = if side == "after" { '+' } else { '-' };
            let name = diff["after_header"].as_str().unwrap_or_default();
            unshown.push(format!("{sign} {name} ({} lines)\n", lines(&diff[side])));
            return false;
        }
        abridge(&mut diff[side], OBJECT_LINES);
        room = room.saturating_sub(lines(&diff[side]));
        true
    });
    if !unshown.is_empty() {
        let count = unshown.len();
        let mut text = format!("{count} more objects are left out of this diff, for length:\n");
        text.extend(unshown.into_iter().take(MOST_NAMED));
        if count > MOST_NAMED {
            text += "The result's `objects` has the rest.\n";
        }
        diffs.push(json!({"prepared": text}));
    }
    diffs
}

/// The side that has the object, if it is created or deleted.
fn only_side(diff: &Value) -> Option<&'static str> {
    match (diff["before"] == "", diff["after"] == "") {
        (true, false) => Some("after"),
        (false, true) => Some("before"),
        _ => None,
    }
}

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Object(map) => map.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// Ansible prints a text as one line, and a list as a line for each item.
fn split_texts(value: &mut Value) {
    match value.as_str() {
        Some(text) if text.trim_end_matches('\n').contains('\n') => {
            *value = text.split('\n').collect();
        }
        _ => children(value).into_iter().for_each(split_texts),
    }
}

/// How many lines Ansible prints for `value`. A long text counts as several.
fn lines(value: &Value) -> usize {
    match value {
        Value::Object(map) if !map.is_empty() => 2 + map.values().map(lines).sum::<usize>(),
        Value::Array(items) if !items.is_empty() => 2 + items.iter().map(lines).sum::<usize>(),
        Value::String(text) => text.len().div_ceil(4 * LONGEST_TEXT).max(1),
        _ => 1,
    }
}

/// Brings `value` down to `room` lines. Small parts stay whole, and large ones share the rest.
fn abridge(value: &mut Value, room: usize) {
    let size = lines(value);
    if size <= room {
        return;
    }
    if let Value::String(text) = value {
        return *text = shortened(text, LONGEST_TEXT);
    }
    let mut parts = children(value);
    let Some(mut room) = room.checked_sub(2).filter(|room| *room >= parts.len()) else {
        return *value = format!("<{size} lines left out>").into();
    };
    parts.sort_by_cached_key(|part| lines(part));
    for (left, part) in (1..=parts.len()).rev().zip(parts) {
        abridge(part, room / left);
        room -= lines(part);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn created(name: usize, data: &Value) -> Value {
        let after = json!({"kind": "ConfigMap", "metadata": {"name": name}, "data": data});
        json!({"after_header": format!("ConfigMap {name}"), "before": "", "after": after})
    }

    #[test]
    fn a_text_is_shown_line_by_line_and_a_lost_last_newline_shows() {
        let diff = json!({"before": {"a": "1\n2\n", "b": "3\n"}, "after": {"a": "1\n2"}});
        let shown =
            json!({"before": {"a": ["1", "2", ""], "b": "3\n"}, "after": {"a": ["1", "2"]}});
        assert_eq!(readable(vec![diff]), [shown]);
    }

    #[test]
    fn a_large_bundle_is_shortened_and_its_updates_are_not() {
        let data = json!({"long": "line\n".repeat(999), "short": "kept"});
        let update = json!({"before": {"a": vec![1; 900]}, "after": {"a": vec![2; 900]}});
        let diffs = (0..200).map(|name| created(name, &data)).chain([update.clone()]);
        let shown = readable(diffs.collect());
        let [first, .., kept, rest] = shown.as_slice() else { panic!("{shown:?}") };
        assert_eq!(
            first["after"]["data"],
            json!({"long": "<1002 lines left out>", "short": "kept"})
        );
        assert_eq!(*kept, update);
        let rest = rest["prepared"].as_str().unwrap();
        assert!(rest.starts_with(&format!("{} more objects are left out", 202 - shown.len())));
        assert!(rest.ends_with("+ ConfigMap 199 (1011 lines)\n"), "{rest}");
    }
}
