//! Which names and addresses a serving certificate may have.
//!
//! A kubelet writes its own Node's addresses, and the CA that signs for it is usually the one by
//! which everything trusts the API server. So its word does not count for what is another's.

use std::collections::BTreeMap;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use serde::Deserialize;
use serde_json::Value;

use crate::base::object::Fields;
use crate::pki::HostName;

/// An item of the option `addresses`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Allowed {
    /// This name or address, whoever else has it.
    Exactly(HostName),
    /// Any address in this network that is nobody else's.
    Within(IpNet),
}

impl Allowed {
    /// Every address that is nobody else's.
    pub fn any_address() -> [Self; 2] {
        [Ipv4Net::default().into(), Ipv6Net::default().into()].map(Self::Within)
    }
}

impl TryFrom<String> for Allowed {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_label = |label: &str| {
            !label.is_empty()
                && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        match (text.trim().parse(), HostName::parse(text.trim())) {
            (Ok(network), _) => Ok(Self::Within(network)),
            (_, HostName::Dns(name)) if !name.split('.').all(is_label) => {
                Err("it must be a DNS name, an IP address or a network such as 192.0.2.0/24")
            }
            (_, name) => Ok(Self::Exactly(name)),
        }
    }
}

/// Who has which names in the cluster.
#[derive(Default)]
pub struct Owners {
    /// The Nodes, by name.
    pub nodes: BTreeMap<String, Value>,
    /// The addresses of the Service `kubernetes`.
    pub api: Vec<String>,
    /// If those may not be read, the names in the server's certificate, which must have them.
    pub perhaps_api: Vec<String>,
}

impl Owners {
    /// Why `node` may not serve as `name`. `believes` is whether its own report counts.
    pub fn objection(
        &self,
        node: &str,
        name: &HostName,
        allowed: &[Allowed],
        believes: bool,
    ) -> Option<String> {
        if is_spelled(name, node) || allowed.contains(&Allowed::Exactly(name.clone())) {
            return None;
        }
        if self.api.iter().any(|it| is_spelled(name, it)) || is_a_services(name) {
            return Some(format!("{name} belongs to the API server or another Service"));
        }
        let mut others = self.nodes.iter().filter(|(other, _)| *other != node);
        if let Some((other, _)) = others.find(|(it, all)| is_spelled(name, it) || has(all, name)) {
            return Some(format!("{name} belongs to Node {other}"));
        }
        let covers = |allowed: &Allowed| match (allowed, name) {
            (Allowed::Within(network), HostName::Ip(address)) => network.contains(address),
            _ => false,
        };
        match (name, self.nodes.get(node)) {
            _ if self.perhaps_api.iter().any(|it| is_spelled(name, it)) => Some(format!(
                "{name} is in the API server's certificate (let this user get the Service \
                 default/kubernetes, or list that very address in addresses)"
            )),
            _ if allowed.iter().any(covers) => None,
            (HostName::Dns(text), Some(own)) if text.is_empty() && has_an_old_kubelet(own) => None,
            (HostName::Dns(text), _) if text.contains('*') => Some(format!("{name} is a wildcard")),
            _ if !believes => Some(format!("{name} is not in addresses")),
            (_, None) => Some(format!("{name} is not in addresses, and the Node does not exist")),
            (_, Some(own)) if has(own, name) => None,
            _ => Some(format!("{name} is neither the Node's own nor in addresses")),
        }
    }
}

/// A kubelet asks for a hostname that is an address as an address, and some as a DNS name too.
fn is_spelled(name: &HostName, text: &str) -> bool {
    *name == HostName::parse(text) || *name == HostName::dns(text)
}

fn has(node: &Value, name: &HostName) -> bool {
    node.list("/status/addresses").iter().any(|it| is_spelled(name, it.text("/address")))
}

/// Whether it is from before 1.12, as in OpenShift 3. Such a kubelet asks for the addresses of all
/// its interfaces, and for its hostname override even if that is empty.
pub fn has_an_old_kubelet(node: &Value) -> bool {
    let version = node.text("/status/nodeInfo/kubeletVersion").strip_prefix("v1.");
    let minor = version.and_then(|rest| rest.split('.').next()?.parse::<u32>().ok());
    minor.is_some_and(|minor| minor < 12)
}

fn is_a_services(name: &HostName) -> bool {
    let HostName::Dns(name) = name else { return false };
    matches!(
        Vec::from_iter(name.split('.')).as_slice(),
        ["kubernetes" | "openshift"]
            | ["kubernetes" | "openshift", "default", ..]
            | [.., _, _, "svc"]
            | [.., "svc", "cluster", "local"]
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_node_cannot_make_a_name_its_own_by_reporting_it() {
        let node = |addresses: &[&str]| {
            let addresses = Vec::from_iter(addresses.iter().map(|it| json!({"address": it})));
            json!({"status": {"addresses": addresses}})
        };
        let own = ["192.0.2.1", "2001:DB8:0::1", "A.example.test."];
        let taken =
            ["192.0.2.2", "b", "10.96.0.1", "kubernetes", "hook.shop.svc", "*.example.test"];
        let nodes = [("a", node(&[&own[..], &taken].concat())), ("b", node(&["192.0.2.2"]))];
        let owners = Owners {
            nodes: nodes.map(|(name, node)| (name.to_owned(), node)).into(),
            api: vec!["10.96.0.1".to_owned()],
            ..Owners::default()
        };
        let allows = |name: &str, allowed: &[&str], believes| {
            let allowed = allowed.iter().map(|it| Allowed::try_from(it.to_string()).unwrap());
            let (name, allowed) = (HostName::parse(name), Vec::from_iter(allowed));
            owners.objection("a", &name, &allowed, believes).is_none()
        };
        for name in ["::ffff:192.0.2.1", "2001:db8::1", "a.example.test"] {
            assert!(allows(name, &[], true) && !allows(name, &[], false), "{name}");
        }
        for name in taken {
            assert!(!allows(name, &["0.0.0.0/0"], true), "{name}");
        }
        assert!(allows("a", &[], false) && allows("192.0.2.2", &["192.0.2.2"], false));
        assert!(allows("192.0.2.9", &["192.0.2.0/24"], false) && !allows("192.0.2.9", &[], true));
    }
}
