//! Inventories from cluster descriptions: live Nodes, an installer's inventory or an RKE file.

mod classify;
pub mod installer;
pub mod live;
mod node_name;
mod review;
pub mod rke;
mod roles;
mod ssh;

use serde::Serialize;
use serde_json::{Map, Value};

pub use classify::classify;
pub use node_name::node_name;
pub use roles::Groups;

/// What the inventory plugin adds.
#[derive(Debug, Default, Serialize)]
pub struct Inventory {
    /// The hosts, in order.
    pub hosts: Vec<Host>,
    /// The hosts of each group, in order.
    pub groups: Groups,
    /// What is odd but works.
    pub warnings: Vec<String>,
}

/// One host and the variables to give it.
#[derive(Debug, Serialize)]
pub struct Host {
    /// Its name in the inventory.
    pub name: String,
    /// Its variables. Their text is data, whatever it looks like.
    pub vars: Map<String, Value>,
    /// Whether some of that text could be taken for a template, and so must be marked.
    pub has_braces: bool,
}

impl Host {
    /// A host with those of `vars` that are not null.
    fn new(name: &str, vars: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let set = vars.into_iter().filter(|(_, value)| !value.is_null());
        let vars: Map<_, _> = set.map(|(key, value)| (key.to_owned(), value)).collect();
        Self { name: name.to_owned(), has_braces: vars.values().any(has_braces), vars }
    }
}

fn has_braces(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('{'),
        Value::Array(items) => items.iter().any(has_braces),
        Value::Object(map) => map.iter().any(|(key, item)| key.contains('{') || has_braces(item)),
        _ => false,
    }
}

/// A taint as kubectl and kubespray's `node_taints` spell it.
fn taint(key: &str, value: &str, effect: &str) -> String {
    if value.is_empty() { format!("{key}:{effect}") } else { format!("{key}={value}:{effect}") }
}

/// The variable from which kubespray takes a Node's own address, if `address` is an IP address.
fn ip_variable(address: &str) -> (&'static str, Value) {
    match address.parse() {
        Ok(std::net::IpAddr::V4(_)) => ("ip", address.into()),
        Ok(std::net::IpAddr::V6(_)) => ("ip6", address.into()),
        Err(_) => ("ip", Value::Null),
    }
}
