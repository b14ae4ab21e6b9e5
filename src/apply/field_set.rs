//! Sets of fields, in the form that `managedFields` has them (`FieldsV1`).

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};

/// The part of a set that lies at and below one field. It is null if the set has none of it.
#[derive(Clone, Copy)]
pub struct FieldSet<'a>(pub &'a Value);

/// The union of the fields of `managedFields` entries.
pub fn union<'a>(entries: impl IntoIterator<Item = &'a Value>) -> Value {
    fn add(into: &mut Value, fields: &Value) {
        let Some(fields) = fields.as_object() else { return };
        if into.is_null() {
            *into = Map::new().into();
        }
        fields.iter().for_each(|(key, below)| add(&mut into[key], below));
    }
    let mut all = Value::Null;
    entries.into_iter().for_each(|entry| add(&mut all, &entry["fieldsV1"]));
    all
}

impl<'a> FieldSet<'a> {
    pub const EMPTY: FieldSet<'static> = FieldSet(&Value::Null);

    pub fn is_empty(self) -> bool {
        self.0.is_null()
    }

    /// Whether the field is in the set as one value, with nothing listed below it.
    pub fn is_leaf(self) -> bool {
        self.0.as_object().is_some_and(Map::is_empty)
    }

    /// Whether the field itself is in the set, and not only some of what it holds.
    pub fn has_itself(self) -> bool {
        self.is_leaf() || self.0.get(".").is_some()
    }

    pub fn field(self, name: &str) -> Self {
        if self.is_empty() { self } else { Self(&self.0[format!("f:{name}")]) }
    }

    /// What it has of the items of a list.
    pub fn items(self) -> Items<'a> {
        let mut items = Items { keys: BTreeSet::new(), sets: HashMap::new() };
        for (step, below) in self.0.as_object().into_iter().flatten() {
            let Some((kind @ ("k" | "v"), text)) = step.split_once(':') else { continue };
            let Ok(identity) = serde_json::from_str::<Value>(text) else { continue };
            if let ("k", Some(keys)) = (kind, identity.as_object()) {
                items.keys.extend(keys.keys().cloned());
            }
            items.sets.insert(identity, Self(below));
        }
        items
    }

    /// The part of `value` that the set has. `all` is the union of every manager's fields.
    pub fn extract(self, value: &Value, all: FieldSet<'_>) -> Value {
        match value {
            // Who set a map while it was empty does not own what others have put in it.
            _ if self.is_leaf() && all.is_leaf() => value.clone(),
            Value::Object(map) => {
                let part = |(key, value): (&String, &Value)| {
                    let own = Some(self.field(key)).filter(|own| !own.is_empty())?;
                    // Nobody owns the labels that the server gives a Job's empty template.
                    let is_blank = key == "metadata" && own.is_leaf();
                    (!is_blank).then(|| (key.clone(), own.extract(value, all.field(key))))
                };
                map.iter().filter_map(part).collect::<Map<_, _>>().into()
            }
            Value::Array(list) => {
                let (own, all) = (self.items(), all.items());
                let part = |item: &Value| {
                    let set = Some(own.get(item)).filter(|set| !set.is_empty())?;
                    let mut part = set.extract(item, all.get(item));
                    if let (Some(part), Value::Object(keys)) =
                        (part.as_object_mut(), own.identity(item))
                    {
                        part.extend(keys);
                    }
                    Some(part)
                };
                list.iter().filter_map(part).collect()
            }
            scalar => scalar.clone(),
        }
    }
}

/// The items of one list that a set has.
pub struct Items<'a> {
    /// The fields that identify an item. With none, its whole value does.
    keys: BTreeSet<String>,
    sets: HashMap<Value, FieldSet<'a>>,
}

impl<'a> Items<'a> {
    /// The fields that identify an item, if the server tracks this list item by item.
    pub fn keys(&self) -> Option<Vec<String>> {
        (!self.sets.is_empty()).then(|| self.keys.iter().cloned().collect())
    }

    /// The set's part of `item`, which is as the server stores it.
    pub fn get(&self, item: &Value) -> FieldSet<'a> {
        self.sets.get(&self.identity(item)).copied().unwrap_or(FieldSet::EMPTY)
    }

    fn identity(&self, item: &Value) -> Value {
        if self.keys.is_empty() {
            return item.clone();
        }
        let field = |key: &String| Some((key.clone(), item.get(key)?.clone()));
        self.keys.iter().filter_map(field).collect::<Map<_, _>>().into()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_item_keeps_its_key_and_an_empty_map_does_not_claim_what_others_put_in_it() {
        let ours = json!({"fieldsV1": {
            "f:containers": {"k:{\"name\":\"a\"}": {"f:image": {}}},
            "f:data": {},
            "f:selector": {},
        }});
        let theirs = json!({"fieldsV1": {"f:data": {"f:theirs": {}}}});
        let live = json!({
            "containers": [{"name": "a", "image": "x", "tty": true}, {"name": "b"}],
            "data": {"theirs": "1"},
            "selector": {"app": "a"},
        });
        assert_eq!(
            FieldSet(&union([&ours])).extract(&live, FieldSet(&union([&ours, &theirs]))),
            json!({"containers": [{"name": "a", "image": "x"}], "data": {}, "selector": {"app": "a"}})
        );
    }
}
