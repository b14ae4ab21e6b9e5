//! Whether two versions of an object say the same.
//!
//! An identical apply can still move `resourceVersion` and `generation`, so content is compared.

use serde_json::Value;

use super::desired::SERVER_METADATA;
use super::field_set::FieldSet;
use super::lists::Keys;
use super::manager::is_record;
use super::merge::Place;
use crate::base::object::without;

/// `object` without bookkeeping, and without `status` unless that is the manifest's to set.
pub fn content(object: &Value, with_status: bool) -> Value {
    let status = (!with_status).then_some("status");
    let mut object = without(object, status.as_slice(), &SERVER_METADATA);
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        if let Some(annotations) = metadata.get_mut("annotations").and_then(Value::as_object_mut) {
            annotations.retain(|key, _| !is_record(key));
        }
        metadata.retain(|_, value| !is_empty(value));
    }
    object
}

/// Whether `value` is nothing, or a map or a list with nothing in it.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.is_empty(),
        Value::Array(items) => items.is_empty(),
        other => other.is_null(),
    }
}

/// Whether `after` keeps of `live` what `merged` keeps, and has lost what that has lost.
///
/// What `merged` adds or changes is not compared, because the server completes and respells it.
pub fn agrees([live, merged, after]: [&Value; 3], place: Place<'_>, all: FieldSet<'_>) -> bool {
    match (live, merged) {
        _ if is_empty(live) => true,
        _ if live == merged => live == after,
        // Server-side apply drops a map that it empties, or in a custom resource makes it null.
        (_, Value::Object(map)) if map.is_empty() => merged == after,
        // It drops a list too, and a custom resource tells an empty one from none.
        (_, Value::Array(items)) if items.is_empty() && !place.built_in => merged == after,
        _ if is_empty(merged) => is_empty(after),
        (Value::Object(map), _) => map.keys().all(|key| {
            let is_nulled = after.get(key) == Some(&Value::Null) && !live[key].is_null();
            !is_nulled
                && agrees(
                    [live, merged, after].map(|own| &own[key]),
                    place.field(key),
                    all.field(key),
                )
        }),
        (Value::Array(_), _) => Keys::of(place.name, place.built_in, all).is_none_or(|keys| {
            let [own, merged, after] = [live, merged, after].map(|list| keys.index(list, live));
            let all = all.items();
            own.items.iter().all(|(identity, item)| {
                agrees([item, merged.get(identity), after.get(identity)], place, all.get(item))
            })
        }),
        // It would overrule a change under its older name.
        _ => place.name != "serviceAccountName" || merged == after,
    }
}

/// Whether `live` has every value of `wanted`, and no further items in its lists.
pub fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(live), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| live.get(key).is_some_and(|live| covers(live, wanted))),
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() == wanted.len()
                && live.iter().zip(wanted).all(|(live, wanted)| covers(live, wanted))
        }
        _ => live == wanted,
    }
}

/// Whether the named items of each list in `wanted` have the same order in `live`.
pub fn keeps_order(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (_, Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| keeps_order(&live[key], wanted))
        }
        (Value::Array(live), Value::Array(wanted)) => {
            let mut rest = live.iter();
            let mut named = wanted.iter().filter(|item| item["name"].is_string());
            named.all(|item| {
                rest.find(|own| own["name"] == item["name"])
                    .is_some_and(|own| keeps_order(own, item))
            })
        }
        _ => true,
    }
}

/// The paths, such as `.spec.replicas`, at which `after` no longer has what `before` has.
pub fn altered(before: &Value, after: &Value) -> Vec<String> {
    let under = |step: String, before, after| {
        altered(before, after).into_iter().map(move |rest| format!("{step}{rest}"))
    };
    match (before, after) {
        (Value::Object(map), Value::Object(_)) => map
            .iter()
            .flat_map(|(key, value)| under(format!(".{key}"), value, &after[key]))
            .collect(),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            (items.iter().enumerate())
                .flat_map(|(index, item)| under(format!("[{index}]"), item, &others[index]))
                .collect()
        }
        _ if before == after => Vec::new(),
        _ => vec![String::new()],
    }
}
