//! What an apply makes of a live object: the three-way merge of `kubectl apply`, except that what
//! others have set stays.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::exclusive::{displace, is_displaced_port};
use super::field_set::FieldSet;
use super::lists::Keys;
use crate::base::object::Fields;

/// The taints that the control plane keeps on a Node, and would put back.
const SYSTEM_TAINTS: [&str; 2] = ["node.kubernetes.io/", "node.cloudprovider.kubernetes.io/"];

/// The versions of one field that decide what it becomes. A missing one is null.
#[derive(Clone)]
pub struct Versions<'a> {
    /// What the server has.
    pub live: &'a Value,
    /// What the manifest says now.
    pub wanted: &'a Value,
    /// What the manifest said before: what has gone from it since is removed.
    pub previous: &'a Value,
    /// What the manifests of other managers say, which stays even so.
    pub claims: Vec<&'a Value>,
    /// What others have set, which stays too.
    pub foreign: FieldSet<'a>,
    /// What stays in a block that is removed, unless the manifest named it. The rest are defaults.
    pub not_applied: FieldSet<'a>,
    /// The fields of every manager.
    pub all: FieldSet<'a>,
    pub leftovers: Leftovers,
}

/// Whether what others have set in the object's `spec` or data outlasts the manifest's naming it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    Stay,
    /// As with kubectl. This is for when they are not valid without the rest of their block.
    Go,
}

/// Where a field is.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub name: &'a str,
    /// The object's, where that matters.
    kind: &'a str,
    depth: usize,
    /// Whether Kubernetes itself defines it, so that its name says what it is.
    pub built_in: bool,
}

impl<'a> Place<'a> {
    pub fn root(built_in: bool) -> Self {
        Self { name: "", kind: "", depth: 0, built_in }
    }

    pub fn field(self, name: &'a str) -> Self {
        let built_in = self.built_in || (self.depth == 0 && name == "metadata");
        Self { name, depth: self.depth + 1, built_in, ..self }
    }

    /// Whether it is a map whose entries stand alone, rather than a block that is one setting.
    fn is_shared(self) -> bool {
        self.depth <= 1
            || matches!(self.name, "labels" | "annotations")
            || (self.built_in
                && matches!(self.name, "metadata" | "spec" | "selector" | "nodeSelector"))
    }
}

impl<'a> Versions<'a> {
    /// The versions by which `wanted` is laid over `live`, with nothing taken away.
    pub fn overlay(live: &'a Value, wanted: &'a Value) -> Self {
        let (previous, none, leftovers) = (&Value::Null, FieldSet::EMPTY, Leftovers::Stay);
        let (foreign, not_applied, all) = (none, none, none);
        Self { live, wanted, previous, claims: vec![], foreign, not_applied, all, leftovers }
    }

    /// The merged object.
    pub fn merge(&self, built_in: bool) -> Value {
        let root = Place { kind: self.live.text("/kind"), ..Place::root(built_in) };
        let mut merged = Self { leftovers: Leftovers::Stay, ..self.clone() }.merge_field(root);
        if self.leftovers == Leftovers::Go {
            let (foreign, not_applied) = (FieldSet::EMPTY, FieldSet::EMPTY);
            let alone = Self { foreign, not_applied, claims: Vec::new(), ..self.clone() };
            for name in ["spec", "webhooks", "data", "binaryData"] {
                match (alone.field(name).merge_field(root.field(name)), merged.as_object_mut()) {
                    (Value::Null, Some(merged)) => drop(merged.remove(name)),
                    (value, Some(merged)) => drop(merged.insert(name.to_owned(), value)),
                    (_, None) => {}
                }
            }
        }
        merged
    }

    fn field(&self, key: &str) -> Self {
        let claims = self.claims.iter().filter_map(|claim| claim.get(key));
        Self {
            live: &self.live[key],
            wanted: &self.wanted[key],
            previous: &self.previous[key],
            claims: claims.collect(),
            foreign: self.foreign.field(key),
            not_applied: self.not_applied.field(key),
            all: self.all.field(key),
            leftovers: self.leftovers,
        }
    }

    fn merge_field(&self, place: Place<'_>) -> Value {
        let keys = || Keys::of(place.name, place.built_in, self.all);
        match (self.live, self.wanted) {
            (live, Value::Null) if self.previous.is_null() => live.clone(),
            (Value::Object(_), Value::Object(_)) if self.is_one_value(place) => self.wanted.clone(),
            (Value::Object(live), Value::Object(_)) => self.merge_map(live, place),
            (Value::Object(live), Value::Null) if !live.is_empty() => {
                or_null(self.empty_map(live, place, None).into())
            }
            (Value::Array(_), Value::Array(_)) => match keys() {
                Some(keys) => self.merge_list(&keys, place),
                None => self.wanted.clone(),
            },
            (_, Value::Null) if self.leftovers == Leftovers::Go => Value::Null,
            (live, Value::Null) => match live.as_array().and_then(|_| keys()) {
                Some(keys) => or_null(self.merge_list(&keys, place)),
                None if self.foreign.is_empty() && self.claims.is_empty() => Value::Null,
                None => live.clone(),
            },
            (_, wanted) => wanted.clone(),
        }
    }

    /// Whether it is an atomic map that another has written, so that a key more is drift.
    ///
    /// Some atomic maps are there to be added to: a controller completes a reference, and a
    /// platform narrows a `nodeSelector` or a webhook's selector. A workload's is immutable.
    fn is_one_value(&self, place: Place<'_>) -> bool {
        if self.not_applied.is_empty() || !self.claims.is_empty() {
            return false;
        }
        if place.built_in {
            return matches!(
                (place.kind, place.name),
                ("PodDisruptionBudget", "selector") | ("NetworkPolicy", "podSelector")
            );
        }
        self.foreign.is_leaf() && self.all.is_leaf() && self.live.get("name").is_none()
    }

    fn merge_map(&self, live: &Map<String, Value>, place: Place<'_>) -> Value {
        let added = self.wanted.as_object().into_iter().flat_map(Map::keys);
        let keys = live.keys().chain(added.filter(|key| !live.contains_key(*key)));
        let merge = |key: &String| {
            let value = self.field(key).merge_field(place.field(key));
            (!value.is_null() || live.get(key) == Some(&value)).then(|| (key.clone(), value))
        };
        let mut merged = keys.filter_map(merge).collect();
        displace(&mut merged, place, self.live, self.wanted);
        merged.into()
    }

    /// What is left of a map, or of an item with `keys`, that has left the manifest.
    fn empty_map(
        &self,
        live: &Map<String, Value>,
        place: Place<'_>,
        keys: Option<&Keys>,
    ) -> Map<String, Value> {
        let is_anothers = self.not_applied.is_leaf() && self.all.is_leaf();
        let left = |(key, value): (&String, &Value)| {
            let field = self.field(key);
            let left = if keys.is_some_and(|keys| keys.has(key)) {
                value.clone()
            } else if !field.previous.is_null() {
                field.merge_field(place.field(key))
            } else if (place.is_shared() && keys.is_none())
                || is_anothers
                || !(field.not_applied.is_empty() && field.claims.is_empty())
            {
                value.clone()
            } else {
                Value::Null
            };
            (!left.is_null()).then(|| (key.clone(), left))
        };
        let mut left = live.iter().filter_map(left).collect();
        displace(&mut left, place, self.live, self.wanted);
        left
    }

    fn merge_list(&self, keys: &Keys, place: Place<'_>) -> Value {
        let index = |list| keys.index(list, self.live);
        let [live, wanted, previous] = [self.live, self.wanted, self.previous].map(index);
        let claims: Vec<_> = self.claims.iter().copied().map(index).collect();
        let [foreign, not_applied, all] =
            [self.foreign, self.not_applied, self.all].map(FieldSet::items);
        let item = |identity| {
            let (live, claims) = (live.get(identity), claims.iter().map(|own| own.get(identity)));
            Versions {
                live,
                wanted: wanted.get(identity),
                previous: previous.get(identity),
                claims: claims.filter(|claim| !claim.is_null()).collect(),
                foreign: foreign.get(live),
                not_applied: not_applied.get(live),
                all: all.get(live),
                leftovers: self.leftovers,
            }
        };
        // A manifest's taints are the Node's, as with kubectl.
        let replaces = place.built_in && place.name == "taints" && self.wanted.is_array();
        let places: HashMap<_, _> = live.items.iter().map(|(id, _)| id).zip(0..).collect();
        let named = wanted.items.iter().map(|(id, own)| {
            let value = if replaces { (*own).clone() } else { item(id).merge_field(place) };
            (places.get(id).copied(), value)
        });
        let (mut named, mut merged) = (named.peekable(), Vec::new());
        // Order matters to init containers and env. As with kubectl, an item that others added
        // goes before the first of the manifest's that it went before, and so after new ones.
        for (position, (identity, own)) in live.items.iter().enumerate() {
            let item = item(identity);
            let is_claimed = !item.claims.is_empty();
            let left = match own {
                _ if !item.wanted.is_null() || is_displaced_port(own, place, self.wanted) => None,
                _ if item.previous.is_null() => {
                    (!replaces || is_claimed || is_system_taint(own)).then(|| (*own).clone())
                }
                _ if !is_claimed && !item.foreign.has_itself() => None,
                Value::Object(own) => Some(item.empty_map(own, place, Some(keys)).into()),
                _ => Some((*own).clone()),
            };
            if let Some(left) = left {
                while let Some((_, next)) = named.next_if(|(was, _)| *was < Some(position)) {
                    merged.push(next);
                }
                merged.push(left);
            }
        }
        merged.extend(named.map(|(_, value)| value));
        merged.into()
    }
}

fn is_system_taint(taint: &Value) -> bool {
    let key = taint["key"].as_str().unwrap_or_default();
    SYSTEM_TAINTS.into_iter().any(|prefix| key.starts_with(prefix))
}

/// Null in place of a map or a list with nothing in it.
fn or_null(value: Value) -> Value {
    if super::compare::is_empty(&value) { Value::Null } else { value }
}

/// Each version of `from` in which just one field is as in `to`. `depth` is theirs in the object.
pub fn single_steps(from: &Value, to: &Value, depth: usize) -> Vec<Value> {
    let mut steps = Vec::new();
    match (from, to) {
        _ if from == to => {}
        // The fields of `spec` stand alone, even if all of them go.
        (Value::Object(map), _) if to.is_object() || depth <= 1 => {
            for (key, value) in map {
                for step in single_steps(value, &to[key], depth + 1) {
                    let mut map = map.clone();
                    if step.is_null() {
                        map.remove(key)
                    } else {
                        map.insert(key.clone(), step)
                    };
                    steps.push(map.into());
                }
            }
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            for (index, (item, other)) in items.iter().zip(others).enumerate() {
                for step in single_steps(item, other, depth + 1) {
                    let mut items = items.clone();
                    items[index] = step;
                    steps.push(items.into());
                }
            }
        }
        _ => steps.push(to.clone()),
    }
    steps
}

/// The JSON merge patch (RFC 7386) that turns `from` into `to`.
pub fn patch(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else { return to.clone() };
    let removed = from
        .iter()
        .filter(|(key, value)| !to.contains_key(*key) && !value.is_null())
        .map(|(key, _)| (key.clone(), Value::Null));
    let differing = to.iter().filter(|(key, value)| from.get(*key) != Some(value));
    let changed = differing
        .map(|(key, value)| (key.clone(), patch(from.get(key).unwrap_or(&Value::Null), value)));
    removed.chain(changed).collect::<Map<_, _>>().into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Merges the `spec` of a built-in kind, of which another has set the fields `foreign`.
    fn merged(versions: [&Value; 3], foreign: &Value, leftovers: Leftovers) -> Value {
        let [live, wanted, previous] = versions.map(|spec| json!({"spec": spec}));
        let foreign = json!({"f:spec": foreign});
        let foreign = FieldSet(&foreign);
        let rest = Versions::overlay(&live, &wanted);
        let (previous, not_applied, all) = (&previous, foreign, foreign);
        Versions { previous, foreign, not_applied, all, leftovers, ..rest }.merge(true)["spec"]
            .take()
    }

    fn unowned(live: &Value, wanted: &Value, previous: &Value) -> Value {
        merged([live, wanted, previous], &json!({}), Leftovers::Stay)
    }

    #[test]
    fn a_field_that_left_the_manifest_goes_unless_another_took_it() {
        let live = json!({"replicas": 5, "paused": true, "defaulted": 1, "labels": {"ours": "1", "theirs": "2"}});
        let previous = json!({"replicas": 2, "paused": true, "labels": {"ours": "1"}});
        assert_eq!(
            merged([&live, &json!({}), &previous], &json!({"f:replicas": {}}), Leftovers::Stay),
            json!({"replicas": 5, "defaulted": 1, "labels": {"theirs": "2"}})
        );
    }

    #[test]
    fn a_block_takes_its_defaults_with_it_and_what_was_injected_only_if_it_must() {
        let live = json!({"probe": {"port": 1, "defaulted": 3, "injected": 9}});
        let versions = [&live, &json!({}), &json!({"probe": {"port": 1}})];
        let foreign = json!({"f:probe": {"f:injected": {}}});
        assert_eq!(merged(versions, &foreign, Leftovers::Stay), json!({"probe": {"injected": 9}}));
        assert_eq!(merged(versions, &foreign, Leftovers::Go), json!({}));
    }

    #[test]
    fn injected_items_keep_their_place_and_duplicates_pair_up() {
        let env = |pairs: &[(&str, &str)]| json!({"env": pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Vec<_>>()});
        let result = unowned(
            &env(&[("INJECTED", "0"), ("A", "1"), ("A", "2"), ("OLD", "3")]),
            &env(&[("A", "1"), ("A", "9")]),
            &env(&[("A", "1"), ("A", "2"), ("OLD", "3")]),
        );
        assert_eq!(result, env(&[("INJECTED", "0"), ("A", "1"), ("A", "9")]));
    }

    #[test]
    fn a_new_strategy_drops_the_old_ones_defaults() {
        let live =
            json!({"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%"}}});
        let wanted = json!({"strategy": {"type": "Recreate"}});
        assert_eq!(unowned(&live, &wanted, &json!({})), wanted);
    }

    #[test]
    fn an_entry_that_has_drifted_gives_way() {
        let live = json!({"ports": [{"name": "http", "port": 8080}], "env": [{"name": "A", "value": "1"}]});
        let wanted = json!({"ports": [{"name": "http", "port": 80}], "env": [{"name": "A", "valueFrom": {}}]});
        assert_eq!(unowned(&live, &wanted, &wanted), wanted);
    }

    #[test]
    fn an_account_leaves_under_both_of_its_names() {
        let live = json!({"containers": [], "serviceAccount": "a", "serviceAccountName": "a"});
        for name in ["serviceAccount", "serviceAccountName"] {
            assert_eq!(unowned(&live, &json!({}), &json!({name: "a"})), json!({"containers": []}));
            let renamed = unowned(&live, &json!({name: "b"}), &json!({name: "a"}));
            assert_eq!([&renamed["serviceAccount"], &renamed["serviceAccountName"]], ["b", "b"]);
        }
    }

    #[test]
    fn taints_are_replaced_but_for_the_control_planes_and_dropped_one_by_one() {
        let taints = |keys: &[&str]| json!({"taints": keys.iter().map(|key| json!({"key": key, "effect": "NoSchedule"})).collect::<Vec<_>>()});
        let (system, ours) = ("node.kubernetes.io/not-ready", taints(&["ours"]));
        let live = taints(&["ours", "theirs", system]);
        assert_eq!(unowned(&live, &ours, &ours), taints(&["ours", system]));
        assert_eq!(unowned(&live, &json!({}), &ours), taints(&["theirs", system]));
    }

    #[test]
    fn a_patch_names_only_what_differs() {
        let (from, to) =
            (json!({"a": {"b": 1, "c": 2}, "d": [1], "e": null}), json!({"a": {"b": 1}, "d": [2]}));
        assert_eq!(patch(&from, &to), json!({"a": {"c": null}, "d": [2]}));
    }
}
