//! What an update takes from an object, and whether that looks like a mistake.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

use super::compare::{content, is_empty};
use super::ownership::DATA;
use super::prune::{PART_OF, set_of};
use crate::base::object::Fields;

/// The maps of which each key is listed, even when all of them go.
const LISTED_BY_KEY: [&str; 6] =
    ["metadata", "labels", "annotations", "data", "binaryData", "spec"];
/// What names an item of a list: the first of these that it has.
const ITEM_NAMES: [&str; 6] = ["mountPath", "containerPort", "port", "name", "key", "uid"];
/// The server puts this on every Namespace.
const OWN_LABEL: &str = "kubernetes.io/metadata.name";

/// The paths, such as `.data.password`, of what `before` has and `after` has not.
pub fn removed(before: &Value, after: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    collect(&content(before, false), &content(after, false), "", "", &mut paths);
    paths
}

fn collect(before: &Value, after: &Value, name: &str, path: &str, paths: &mut Vec<String>) {
    match before {
        // `emptyDir: {}` is a setting.
        Value::Object(map) if map.is_empty() && after.is_null() && name == "emptyDir" => {
            paths.push(path.to_owned());
        }
        _ if is_empty(before) || before == after => {}
        Value::Object(map)
            if after.is_object() || (after.is_null() && LISTED_BY_KEY.contains(&name)) =>
        {
            for (key, value) in map {
                collect(value, &after[key], key, &format!("{path}.{key}"), paths);
            }
        }
        Value::Array(items) if after.is_array() || items.iter().all(|it| label(it).is_some()) => {
            let others = after.as_array().map_or(&[][..], Vec::as_slice);
            for (position, item, successor) in unmatched(items, others) {
                let step = label(item).unwrap_or_else(|| position.to_string());
                collect(item, successor, "", &format!("{path}[{step}]"), paths);
            }
        }
        _ if after.is_null() => paths.push(path.to_owned()),
        _ => {}
    }
}

/// Each of `items` that `others` does not have as it is, with what stands in its place or null.
///
/// That is the item of the same name or, among those without a name, the next that is new.
fn unmatched<'a>(items: &'a [Value], others: &'a [Value]) -> Vec<(usize, &'a Value, &'a Value)> {
    let without = |list: &'a [Value], taken: &'a [Value]| {
        let mut counts: HashMap<&Value, usize> = HashMap::new();
        taken.iter().for_each(|item| *counts.entry(item).or_default() += 1);
        list.iter().enumerate().filter(move |(_, item)| {
            counts.get_mut(item).filter(|count| **count > 0).map(|count| *count -= 1).is_none()
        })
    };
    let mut new: HashMap<Option<String>, Vec<&Value>> = HashMap::new();
    without(others, items).for_each(|(_, item)| new.entry(label(item)).or_default().push(item));
    new.values_mut().for_each(|items| items.reverse());
    let paired = |(position, item)| {
        (position, item, new.get_mut(&label(item)).and_then(Vec::pop).unwrap_or(&Value::Null))
    };
    without(items, others).map(paired).collect()
}

/// The field that names an item of a list, and its value.
pub fn item_name(item: &Value) -> Option<(&'static str, &Value)> {
    let name = |key| item.get(key).filter(|name| name.is_string() || name.is_number());
    ITEM_NAMES.into_iter().find_map(|key| Some((key, name(key)?)))
}

fn label(item: &Value) -> Option<String> {
    item_name(item).map(|(key, name)| format!("{key}={name}"))
}

/// Warnings that the manifest which turns `before` into `after` looks like a fragment.
///
/// `previous` is the manifest that was applied before it.
pub fn warnings(before: &Value, after: &Value, previous: &Value) -> Vec<String> {
    let labels = [before, after].map(|object| keys([&object["metadata"]["labels"]]));
    let data = [before, after].map(|object| keys(DATA.map(|map| &object[map])));
    let has_lost = |field: &str| !is_empty(&before[field]) && is_empty(&after[field]);
    let stripped = [
        ("data", is_stripped(data)),
        ("spec", has_lost("spec") && before["kind"] != "Node"),
        ("rules", has_lost("rules")),
        ("subjects", has_lost("subjects")),
        ("labels", is_stripped(labels)),
    ];
    let stripped: Vec<&str> =
        stripped.into_iter().filter_map(|(what, is_gone)| is_gone.then_some(what)).collect();
    let mut warnings = Vec::new();
    if !stripped.is_empty() {
        warnings.push(format!(
            "the manifest removes all of its {}. If it is meant as only a part of the object, use \
             kube_patch, or kube_apply with a field_manager of its own.",
            stripped.join(" and ")
        ));
    }
    let resources = [before, after].map(resources);
    if !resources[1].is_empty() && is_stripped(resources) {
        warnings.push(
            "the manifest replaces all of its rules by rules about other resources. Add the old \
             ones to the manifest to keep them."
                .to_owned(),
        );
    }
    if set_of(before).zip(set_of(after)).is_some_and(|(old, new)| old != new) {
        warnings.push(
            "it moves here from another set. If that still names it, each run takes it back, and \
             the set that had it last can prune it."
                .to_owned(),
        );
    }
    let (left, named) = (taints(after), taints(previous));
    let dropped: Vec<String> = (taints(before).into_iter())
        .filter(|it| !left.contains(it) && !named.contains(it))
        .collect();
    if !dropped.is_empty() {
        warnings.push(format!(
            "the manifest's taints replace those that others have set, and remove {}. Add them \
             to the manifest to keep them.",
            dropped.join(", ")
        ));
    }
    warnings
}

fn keys<const N: usize>(maps: [&Value; N]) -> BTreeSet<&String> {
    let all = maps.into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    all.filter(|key| ![OWN_LABEL, PART_OF].contains(&key.as_str())).collect()
}

/// What the rules of a role are about.
fn resources(role: &Value) -> BTreeSet<&str> {
    role.list("/rules").iter().flat_map(|rule| rule.texts("/resources")).collect()
}

/// Whether nothing is left of what there was.
fn is_stripped<T: Ord>([before, after]: [BTreeSet<T>; 2]) -> bool {
    !before.is_empty() && before.is_disjoint(&after)
}

fn taints(node: &Value) -> Vec<String> {
    let spelt = |taint: &Value| format!("{}:{}", taint.text("/key"), taint.text("/effect"));
    node.list("/spec/taints").iter().map(spelt).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_blocks_and_items_are_listed_and_no_value() {
        let before = json!({
            "data": {"password": "hunter2"},
            "rules": [{"verbs": ["get"]}, {"verbs": ["list"]}],
            "spec": {"containers": [
                {"name": "a", "image": "x", "args": ["1"], "probe": {"port": 1}, "env": [{"name": "A", "value": "hunter2"}]},
                {"name": "b"},
            ]},
        });
        let after = json!({
            "rules": [{"verbs": ["list"]}],
            "spec": {"containers": [{"name": "a", "image": "y", "args": ["2"]}]},
        });
        let expected = [
            ".data.password",
            ".rules[0]",
            r#".spec.containers[name="a"].env[name="A"]"#,
            r#".spec.containers[name="a"].probe"#,
            r#".spec.containers[name="b"]"#,
        ];
        assert_eq!(removed(&before, &after), expected);
    }

    #[test]
    fn losing_every_key_is_suspect_and_losing_some_is_not() {
        let warns = |before, after| {
            !warnings(&json!({"data": before}), &json!({"data": after}), &Value::Null).is_empty()
        };
        assert!(warns(json!({"a": ""}), Value::Null));
        assert!(warns(json!({"a": "", "b": ""}), json!({"c": ""})));
        assert!(!warns(json!({"a": "", "b": ""}), json!({"a": ""})));
        assert!(warns(json!({"a": ""}), json!({"b": ""})));
        assert!(!warns(Value::Null, Value::Null));
    }
}
