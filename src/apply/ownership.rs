//! Who set which field of a live object, from its `managedFields`.

use serde_json::{Map, Value};

use super::compare::{altered, content};
use super::{MANAGER, last_applied};
use crate::base::object::Fields;

/// Managers that wrote a whole manifest, whose fields a later manifest may therefore remove.
const AUTHORS: [&str; 9] = [
    MANAGER,
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-expose",
    "kubectl-last-applied",
    "kubectl-replace",
    "kubectl-run",
    "oc",
];
/// The server's name for whoever wrote an object before it tracked fields.
const UNTRACKED: &str = "before-first-apply";

/// The `managedFields` entries of one object.
pub struct Ownership<'a> {
    live: &'a Value,
    authors: Vec<&'a Value>,
    others: Vec<&'a Value>,
}

impl<'a> Ownership<'a> {
    pub fn of(live: &'a Value) -> Self {
        let annotated = last_applied::text(live).is_some();
        let is_author = |entry: &&Value| {
            let manager = entry.text("/manager");
            // `kubectl scale` is "kubectl" too, on a subresource.
            entry["subresource"].is_null()
                && (AUTHORS.contains(&manager) || (annotated && manager == UNTRACKED))
        };
        let (authors, others) = live.list("/metadata/managedFields").iter().partition(is_author);
        Self { live, authors, others }
    }

    /// Whether a server-side apply would prune what it should: it prunes only what it applied.
    pub fn suits_apply(&self) -> bool {
        let ours = |entry: &&Value| entry["manager"] == MANAGER && entry["operation"] == "Apply";
        match self.authors.as_slice() {
            [] => !self.others.is_empty() && last_applied::text(self.live).is_none(),
            authors => authors.iter().all(ours),
        }
    }

    /// Whether fields are tracked, and nobody else has set any outside `metadata` and `status`.
    pub fn is_undisturbed(&self) -> bool {
        let harmless = |key: &String| key == "f:metadata" || key == "f:status";
        let mut touched = self
            .others
            .iter()
            .filter_map(|entry| entry["fieldsV1"].as_object())
            .flat_map(Map::keys);
        !self.authors.is_empty() && self.suits_apply() && touched.all(harmless)
    }

    /// What the last manifest said, as far as that can be known.
    pub fn previous(&self) -> Value {
        last_applied::read(self.live)
            .unwrap_or_else(|| content(&owned(self.live, &self.authors), false))
    }

    /// The part of the object that others have set.
    pub fn foreign(&self) -> Value {
        let mut foreign = owned(self.live, &self.others);
        if self.was_scaled() {
            foreign["spec"]["replicas"] = self.live["spec"]["replicas"].clone();
        }
        foreign
    }

    /// Whether `replicas` is no longer what was applied. Scaling leaves no entry before 1.22, nor
    /// ever when it is to zero.
    pub fn was_scaled(&self) -> bool {
        let replicas = |object: &Value| object["spec"]["replicas"].as_i64();
        let applied = || replicas(&last_applied::read(self.live)?);
        replicas(self.live).is_some_and(|now| applied().is_some_and(|then| then != now))
    }

    /// The fields of others that are different in `after`, each with its manager.
    pub fn conflicts(&self, after: &Value) -> Vec<String> {
        let (before, after) = (content(self.live, false), content(after, false));
        let of_one = |entry: &&'a Value| {
            let (paths, manager) = (
                altered(&owned(&before, &[entry]), &owned(&after, &[entry])),
                entry.text("/manager"),
            );
            paths.into_iter().map(move |path| format!("{path} (set by {manager})"))
        };
        self.others.iter().flat_map(of_one).collect()
    }
}

fn owned(object: &Value, entries: &[&Value]) -> Value {
    let mut fields = Map::new();
    entries.iter().for_each(|entry| unite(&mut fields, &entry["fieldsV1"]));
    if fields.is_empty() { Value::Object(fields) } else { extract(object, &fields) }
}

fn unite(into: &mut Map<String, Value>, fields: &Value) {
    for (key, below) in fields.as_object().into_iter().flatten() {
        if let Value::Object(own) = into.entry(key).or_insert_with(|| Map::new().into()) {
            unite(own, below);
        }
    }
}

/// The part of `value` that `fields` names. A list item keeps the fields that identify it.
fn extract(value: &Value, fields: &Map<String, Value>) -> Value {
    match value {
        Value::Object(map) if !fields.is_empty() => {
            let part = |(key, value): (&String, &Value)| {
                Some((key.clone(), extract(value, fields.get(&format!("f:{key}"))?.as_object()?)))
            };
            map.iter().filter_map(part).collect::<Map<_, _>>().into()
        }
        Value::Array(items) if !fields.is_empty() => {
            let named = |(key, below): (&String, &Value)| {
                let selector: Value =
                    serde_json::from_str(key.strip_prefix("k:").or(key.strip_prefix("v:"))?)
                        .ok()?;
                Some((selector, below.as_object()?.clone()))
            };
            let selectors: Vec<(Value, Map<String, Value>)> =
                fields.iter().filter_map(named).collect();
            let part = |item: &Value| {
                let (selector, below) = selectors
                    .iter()
                    .find(|(selector, _)| super::compare::covers(item, selector))?;
                let mut part = extract(item, below);
                if let (Some(part), Some(keys)) = (part.as_object_mut(), selector.as_object()) {
                    part.extend(keys.clone());
                }
                Some(part)
            };
            items.iter().filter_map(part).collect()
        }
        whole => whole.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scaled() -> Value {
        json!({
            "metadata": {"managedFields": [
                {"manager": "kubectl-create", "operation": "Update", "fieldsV1": {"f:spec": {
                    "f:containers": {"k:{\"name\":\"a\"}": {".": {}, "f:image": {}}},
                }}},
                {"manager": "kubectl", "subresource": "scale", "fieldsV1": {"f:spec": {"f:replicas": {}}}},
            ]},
            "spec": {"replicas": 5, "containers": [{"name": "a", "image": "x", "tty": true}, {"name": "b"}]},
        })
    }

    #[test]
    fn what_kubectl_created_is_told_from_what_was_scaled() {
        let live = scaled();
        let ownership = Ownership::of(&live);
        assert_eq!(
            ownership.previous(),
            json!({"spec": {"containers": [{"name": "a", "image": "x"}]}})
        );
        assert_eq!(ownership.foreign(), json!({"spec": {"replicas": 5}}));
        assert!(!ownership.suits_apply());
    }

    #[test]
    fn only_a_change_to_anothers_field_conflicts() {
        let (live, mut after) = (scaled(), scaled());
        after["spec"]["containers"][0]["image"] = "y".into();
        assert!(Ownership::of(&live).conflicts(&after).is_empty());
        after["spec"]["replicas"] = 2.into();
        assert_eq!(Ownership::of(&live).conflicts(&after), [".spec.replicas (set by kubectl)"]);
    }
}
