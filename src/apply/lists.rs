//! Which lists are merged item by item, and how their items are told apart.

use std::collections::HashMap;

use serde_json::Value;

use super::field_set::FieldSet;

/// The fields that identify an item of one list. With none, its whole value does.
pub struct Keys(Vec<String>);

/// What identifies an item, and how many before it have the same.
type Identity = (Vec<Value>, usize);

impl Keys {
    /// The keys of the list `name`, or `None` if it is replaced whole.
    ///
    /// `all` has every manager's fields of it, which shows how the server tracks it.
    pub fn of(name: &str, built_in: bool, all: FieldSet<'_>) -> Option<Self> {
        let known: &[&str] = match name {
            _ if !built_in => return all.items().keys().map(Self),
            "containers"
            | "initContainers"
            | "ephemeralContainers"
            | "env"
            | "volumes"
            | "imagePullSecrets"
            | "secrets"
            | "webhooks"
            | "resourceClaims"
            | "schedulingGates" => &["name"],
            "volumeMounts" => &["mountPath"],
            "volumeDevices" => &["devicePath"],
            "hostAliases" => &["ip"],
            "ownerReferences" => &["uid"],
            "taints" => &["key", "effect"],
            "topologySpreadConstraints" => &["topologyKey", "whenUnsatisfiable"],
            // Those of an EndpointSlice are one value.
            "ports" if !all.is_leaf() => &["containerPort", "port", "protocol"],
            "finalizers" => &[],
            _ => return all.items().keys().map(Self),
        };
        Some(Self(known.iter().map(|&key| key.to_owned()).collect()))
    }

    /// Whether the field `name` of an item is one that identifies it.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|key| key == name)
    }

    /// The items of `list`. A key that one leaves to a default is taken from its like in `live`.
    pub fn index<'a>(&self, list: &'a Value, live: &Value) -> Index<'a> {
        let mut index = Index::default();
        let mut seen = HashMap::new();
        for item in list.as_array().into_iter().flatten() {
            let mut values = self.values(item);
            if values.contains(&Value::Null) {
                let is_like = |other: &Vec<Value>| {
                    values.iter().zip(other).all(|(own, other)| own.is_null() || own == other)
                };
                let live = live.as_array().into_iter().flatten().map(|item| self.values(item));
                let alike: Vec<_> = live.filter(is_like).collect();
                if !alike.contains(&values) {
                    values = alike.into_iter().next().unwrap_or(values);
                }
            }
            let earlier = seen.entry(values.clone()).and_modify(|count| *count += 1).or_insert(0);
            let identity = (values, *earlier);
            index.by_identity.insert(identity.clone(), item);
            index.items.push((identity, item));
        }
        index
    }

    fn values(&self, item: &Value) -> Vec<Value> {
        if self.0.is_empty() {
            return vec![item.clone()];
        }
        let value = |key: &String| match (key.as_str(), &item[key]) {
            ("protocol", Value::Null) => "TCP".into(),
            ("containerPort" | "port", Value::Null) => 0.into(),
            (_, value) => value.clone(),
        };
        self.0.iter().map(value).collect()
    }
}

/// The items of one version of a list.
#[derive(Default)]
pub struct Index<'a> {
    pub items: Vec<(Identity, &'a Value)>,
    by_identity: HashMap<Identity, &'a Value>,
}

impl<'a> Index<'a> {
    /// The item of that identity, or null.
    pub fn get(&self, identity: &Identity) -> &'a Value {
        self.by_identity.get(identity).copied().unwrap_or(&Value::Null)
    }
}
