//! The name of a host's Node, for playbooks that take an installer's inventory as it is.

use serde::Deserialize;

use crate::base::failure::Failure;
use crate::host::names::{self, NameRequest, Variables};

/// The groups of installers that leave a Node the machine's own hostname.
const KEEP_HOSTNAMES: [&str; 5] = ["k3s_cluster", "server", "agent", "rke2_servers", "rke2_agents"];

/// What Ansible knows of a host.
#[derive(Deserialize)]
pub struct Request {
    variables: Variables,
    groups: Vec<String>,
    /// `None` until its facts are gathered.
    hostname: Option<String>,
}

/// The default name, unless that is only the address under which k3s or RKE2 lists the machine.
pub fn node_name(Request { variables, groups, hostname }: Request) -> Result<String, Failure> {
    let keeps_its_own = variables.unless_renamed().is_some_and(names::is_address)
        && groups.iter().any(|group| KEEP_HOSTNAMES.contains(&group.as_str()));
    let name = hostname.filter(|own| keeps_its_own && !names::is_localhost(own));
    NameRequest { name, variables, ..NameRequest::default() }.node_name()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_k3s_or_rke2_host_that_is_listed_by_address_goes_by_its_hostname() {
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
