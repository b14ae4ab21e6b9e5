//! The three-way merge of `kubectl apply`, for when server-side apply cannot be used.

use serde_json::{Map, Value, json};

/// The versions of one field that decide what it becomes. A missing one is null.
#[derive(Clone, Copy)]
pub struct Versions<'a> {
    /// What the server has.
    pub live: &'a Value,
    /// What the manifest says now.
    pub wanted: &'a Value,
    /// What the manifest said before: what has gone from it since is removed.
    pub previous: &'a Value,
    /// What others have set, which stays even so.
    pub foreign: &'a Value,
}

/// Maps that the server and its controllers add to, and that are never removed whole.
const SHARED_MAPS: [&str; 4] = ["metadata", "labels", "annotations", "spec"];

impl<'a> Versions<'a> {
    fn field(self, key: &str) -> Self {
        Self {
            live: &self.live[key],
            wanted: &self.wanted[key],
            previous: &self.previous[key],
            foreign: &self.foreign[key],
        }
    }

    /// The merged object. Lists are merged item by item only in `built_in` kinds and `metadata`.
    pub fn merge(self, built_in: bool) -> Value {
        let mut merged = self.merge_field("", built_in);
        merged["metadata"] = self.field("metadata").merge_field("metadata", true);
        merged
    }

    fn merge_field(self, name: &str, built_in: bool) -> Value {
        match (self.live, self.wanted) {
            (Value::Object(live), Value::Object(_)) => self.merge_map(live, name, built_in),
            (Value::Array(_), Value::Array(_)) if built_in && is_merged(name) => {
                self.merge_list(name)
            }
            (live, Value::Null) if self.previous.is_null() => live.clone(),
            (Value::Object(live), Value::Null) if built_in && SHARED_MAPS.contains(&name) => {
                self.merge_map(live, name, built_in)
            }
            (_, Value::Null) => self.foreign.clone(),
            (_, wanted) => wanted.clone(),
        }
    }

    fn merge_map(self, live: &Map<String, Value>, name: &str, built_in: bool) -> Value {
        let mut merged = live.clone();
        for key in [self.wanted, self.previous]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(Map::keys)
        {
            merged.remove(key);
        }
        // Each key once: a key that both manifests have would otherwise double the work at every depth.
        let dropped = self
            .previous
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .filter(|key| self.wanted.get(key).is_none());
        for key in self.wanted.as_object().into_iter().flat_map(Map::keys).chain(dropped) {
            let value = self.field(key).merge_field(key, built_in);
            if !value.is_null() {
                merged.insert(key.clone(), value);
            }
        }
        // In these the fields exclude one another, and the server filled in the old choice.
        let is_choice = match name {
            "volumes" => self.wanted.as_object().is_some_and(|volume| volume.len() > 1),
            "strategy" | "updateStrategy" => {
                self.wanted["type"].is_string() && self.wanted["type"] != self.live["type"]
            }
            _ => false,
        };
        if built_in && is_choice {
            merged.retain(|key, _| self.wanted.get(key).is_some());
        }
        merged.into()
    }

    fn merge_list(self, name: &str) -> Value {
        let [live, wanted, previous, foreign] =
            [self.live, self.wanted, self.previous, self.foreign].map(|list| keyed(name, list));
        let find = |list: &[(Key, &'a Value)], key: &Key| {
            list.iter().find(|(own, _)| own == key).map_or(&Value::Null, |(_, item)| *item)
        };
        let merge_item = |(key, wanted): &(Key, &'a Value)| {
            Versions {
                live: find(&live, key),
                wanted,
                previous: find(&previous, key),
                foreign: find(&foreign, key),
            }
            .merge_field(name, true)
        };
        let mut merged: Vec<Value> = wanted.iter().map(merge_item).collect();
        // What others added keeps its place, since order matters to init containers and env.
        for (position, (key, item)) in live.iter().enumerate() {
            if find(&wanted, key).is_null() && find(&previous, key).is_null() {
                merged.insert(position.min(merged.len()), (*item).clone());
            }
        }
        merged.into()
    }
}

/// What identifies a list item, and how many before it have the same.
type Key = (Value, usize);

fn is_merged(list: &str) -> bool {
    identity(list, &Value::Null).is_some()
}

/// What identifies `item` in a list that Kubernetes merges by item.
fn identity(list: &str, item: &Value) -> Option<Value> {
    Some(match list {
        "containers"
        | "initContainers"
        | "ephemeralContainers"
        | "env"
        | "volumes"
        | "imagePullSecrets"
        | "secrets"
        | "webhooks"
        | "resourceClaims"
        | "schedulingGates" => item["name"].clone(),
        "volumeMounts" => item["mountPath"].clone(),
        "volumeDevices" => item["devicePath"].clone(),
        "hostAliases" => item["ip"].clone(),
        "ownerReferences" => item["uid"].clone(),
        "topologySpreadConstraints" => json!([item["topologyKey"], item["whenUnsatisfiable"]]),
        "ports" => {
            json!([item["containerPort"], item["port"], item["protocol"].as_str().unwrap_or("TCP")])
        }
        "finalizers" => item.clone(),
        _ => return None,
    })
}

fn keyed<'a>(name: &str, list: &'a Value) -> Vec<(Key, &'a Value)> {
    let mut seen = std::collections::HashMap::new();
    let key = |item: &'a Value| {
        let identity = identity(name, item).unwrap_or_default();
        let earlier = seen.entry(identity.clone()).and_modify(|count| *count += 1).or_insert(0);
        ((identity, *earlier), item)
    };
    list.as_array().into_iter().flatten().map(key).collect()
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
    use super::*;

    fn merged(live: Value, wanted: Value, previous: Value, foreign: Value) -> Value {
        Versions { live: &live, wanted: &wanted, previous: &previous, foreign: &foreign }
            .merge_field("", true)
    }

    #[test]
    fn a_field_that_left_the_manifest_goes_unless_another_took_it() {
        let result = merged(
            json!({"replicas": 5, "paused": true, "defaulted": 1, "labels": {"ours": "1", "theirs": "2"}}),
            json!({}),
            json!({"replicas": 2, "paused": true, "labels": {"ours": "1"}}),
            json!({"replicas": 5}),
        );
        assert_eq!(result, json!({"replicas": 5, "defaulted": 1, "labels": {"theirs": "2"}}));
    }

    #[test]
    fn injected_items_keep_their_place_and_duplicates_pair_up() {
        let env = |pairs: &[(&str, &str)]| json!({"env": pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Vec<_>>()});
        let result = merged(
            env(&[("INJECTED", "0"), ("A", "1"), ("A", "2"), ("OLD", "3")]),
            env(&[("A", "1"), ("A", "9")]),
            env(&[("A", "1"), ("A", "2"), ("OLD", "3")]),
            Value::Null,
        );
        assert_eq!(result, env(&[("INJECTED", "0"), ("A", "1"), ("A", "9")]));
    }

    #[test]
    fn a_new_strategy_drops_the_old_ones_defaults() {
        let live =
            json!({"strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%"}}});
        let wanted = json!({"strategy": {"type": "Recreate"}});
        assert_eq!(merged(live, wanted.clone(), json!({}), Value::Null), wanted);
    }

    #[test]
    fn a_patch_names_only_what_differs() {
        let (from, to) =
            (json!({"a": {"b": 1, "c": 2}, "d": [1], "e": null}), json!({"a": {"b": 1}, "d": [2]}));
        assert_eq!(patch(&from, &to), json!({"a": {"c": null}, "d": [2]}));
    }
}
