//! The name of a host's Node, for playbooks that take an installer's inventory as it is.

use serde::Deserialize;
use serde_json::Value;

use crate::base::failure::Failure;
use crate::base::object::{Fields, has_address};
use crate::host::names::{self, NameRequest, Variables};

/// The groups of installers that leave a Node the machine's own hostname.
const KEEP_HOSTNAMES: [&str; 9] = [
    "k3s_cluster",
    "server",
    "agent",
    "rke2_servers",
    "rke2_agents",
    "masters",
    "nodes",
    "new_nodes",
    "workers",
];

/// What Ansible knows of a host.
#[derive(Deserialize)]
pub struct Request {
    variables: Variables,
    groups: Vec<String>,
    /// `None` until its facts are gathered.
    hostname: Option<String>,
    /// The cluster's Nodes, if they have been read.
    #[serde(default)]
    nodes: Vec<Value>,
}

/// The default name, unless that is only the address under which the machine is listed.
pub fn node_name(
    Request { variables, groups, hostname, nodes }: Request,
) -> Result<String, Failure> {
    let keeps_its_own = variables.unless_renamed().is_some_and(names::is_address)
        && groups.iter().any(|group| KEEP_HOSTNAMES.contains(&group.as_str()));
    let name = hostname.filter(|own| keeps_its_own && !names::is_localhost(own));
    let listed_as = variables.unless_renamed().map(String::from);
    let name = NameRequest { name, variables, ..NameRequest::default() }.node_name()?;
    let address = listed_as.filter(|_| nodes.iter().all(|it| it.text("/metadata/name") != name));
    let is_it = |node: &&Value| address.as_ref().is_some_and(|it| has_address(node, it));
    Ok(match Vec::from_iter(nodes.iter().filter(is_it))[..] {
        [node] => node.text("/metadata/name").to_owned(),
        _ => name,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_host_that_is_listed_by_address_goes_by_its_hostname_except_in_kubespray() {
        for (listed, set, group, hostname, expected) in [
            ("192.0.2.1", "", "agent", "Pi_1", "pi-1"),
            ("192.0.2.1", "192.0.2.1", "rke2_servers", "pi", "pi"),
            ("192.0.2.1", "chosen", "agent", "pi", "chosen"),
            ("192.0.2.1", "", "agent", "localhost", "192.0.2.1"),
            ("192.0.2.1", "", "kube_node", "pi", "192.0.2.1"),
            ("edge", "", "agent", "pi", "edge"),
        ] {
            let variables = json!({"inventory_hostname": listed, "kube_node_name": set});
            let request = json!({"variables": variables, "groups": [group], "hostname": hostname});
            assert_eq!(node_name(serde_json::from_value(request).unwrap()).unwrap(), expected);
        }
    }
}
