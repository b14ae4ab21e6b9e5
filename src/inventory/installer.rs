//! A kubespray or openshift-ansible inventory that Ansible has parsed.
//!
//! It takes two steps, because the groups that the first adds bring `group_vars` to the second.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::review::Review;
use super::roles::{Roles, union};
use super::{Groups, Host, Inventory};
use crate::base::failure::Failure;
use crate::host::names::{self, INSTALLER_VARIABLES, Variables};

/// kubespray's groups, as it spells them now and once did, and as Ansible may transform them.
const CONTROL_PLANE: [&str; 4] =
    ["kube_control_plane", "kube-control-plane", "kube-master", "kube_master"];
const WORKERS: [&str; 2] = ["kube_node", "kube-node"];
const REFLECTORS: [&str; 2] = ["calico_rr", "calico-rr"];
const CLUSTER: [&str; 2] = ["k8s_cluster", "k8s-cluster"];
/// Hosts that openshift-ansible has yet to add. It tells them by their absence from its groups.
const NEWCOMERS: [&str; 4] = ["new_masters", "new_nodes", "new_etcd", "new_workers"];

/// The groups of both installers for an inventory that has the groups `given`.
pub fn classify(given: &Groups) -> Groups {
    let hosts = |names: &[&str]| union(names.iter().filter_map(|name| given.get(*name)));
    let mut roles = Roles {
        control_plane: hosts(&CONTROL_PLANE),
        workers: hosts(&WORKERS),
        etcd: hosts(&["etcd"]),
    };
    // Beside kubespray's groups, such everyday words as `nodes` are the user's own.
    if roles.control_plane.is_empty() {
        roles.control_plane = hosts(&["masters"]);
        roles.workers = union([&roles.workers, &hosts(&["nodes", "workers"])]);
        if roles.etcd.is_empty() {
            roles.etcd.extend(roles.control_plane.first().cloned());
        }
    }
    let mut groups = roles.groups();
    for own in ["masters", "nodes"] {
        groups.extend(Some((own.to_owned(), hosts(&[own]))).filter(|(_, own)| !own.is_empty()));
    }
    let reflectors = hosts(&REFLECTORS);
    let cluster = union([&groups["k8s_cluster"], &hosts(&CLUSTER), &reflectors]);
    groups.insert("k8s_cluster".into(), cluster);
    groups.extend((!reflectors.is_empty()).then(|| ("calico_rr".into(), reflectors)));
    groups
}

/// An inventory with the groups that [`classify`] gave it.
#[derive(Deserialize)]
pub struct Request {
    path: String,
    require_control_plane: bool,
    groups: Groups,
    hosts: Vec<Described>,
}

/// A host's variables, as far as they matter here.
#[derive(Deserialize)]
struct Described {
    name: String,
    known: Variables,
    /// Those that are set, but to a template that needs facts.
    later: Vec<String>,
}

/// Names the hosts, and checks those that are part of the cluster.
pub fn review(request: Request) -> Result<Inventory, Failure> {
    let Request { path, require_control_plane, groups, hosts } = request;
    let mut review = Review::of(path);
    let lists = ["k8s_cluster", "etcd"].iter().chain(&NEWCOMERS);
    let members: HashSet<&String> = lists.filter_map(|name| groups.get(*name)).flatten().collect();
    let mut named = Vec::new();
    for host in &hosts {
        let vars = if members.contains(&host.name) {
            host.note_endpoint(&mut review);
            host.name_variables(&mut review)
        } else {
            // A balancer or a bastion is no Node, and may well share a master's machine.
            let mut vars = host.name_variables(&mut Review::default());
            vars.retain(|(variable, _)| *variable == "kube_node_name");
            vars
        };
        named.push(Host::new(&host.name, vars));
    }
    // From OpenShift 4, the inventory has only workers, and the kubeconfig of their cluster.
    let elsewhere = hosts.iter().any(|host| host.is_set("openshift_kubeconfig_path"));
    let sign = "is in the group kube_control_plane, kube-master or masters";
    review.roles(&groups, require_control_plane && !elsewhere, sign);
    review.conclude(named, Groups::new())
}

impl Described {
    fn get(&self, variable: &str) -> Option<&str> {
        self.known.0.get(variable).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn is_later(&self, variable: &str) -> bool {
        self.later.iter().any(|later| later == variable)
    }

    fn is_set(&self, variable: &str) -> bool {
        self.get(variable).is_some() || self.is_later(variable)
    }

    fn note_endpoint(&self, review: &mut Review) {
        // As for the ssh connection, the longer spelling wins.
        let address = ["ansible_ssh_host", "ansible_host"];
        let port = ["ansible_ssh_port", "ansible_port"];
        let unknown = address.iter().chain(&port).any(|variable| self.is_later(variable));
        let is_local = self.get("ansible_connection").is_some_and(|how| how.ends_with("local"));
        if unknown || is_local {
            return;
        }
        let address = address.iter().find_map(|variable| self.get(variable)).unwrap_or(&self.name);
        let port = port.iter().find_map(|variable| self.get(variable)).unwrap_or("22");
        match port.trim().parse() {
            Ok(port @ 1..) => review.endpoint(&self.name, address, port),
            _ => {
                let what = format!("its port {port:?} is not a number from 1 to 65535");
                review.refuse(&self.name, &what, "Correct ansible_port.");
            }
        }
    }

    fn name_variables(&self, review: &mut Review) -> Vec<(&'static str, Value)> {
        let mut sources = INSTALLER_VARIABLES.into_iter().chain(["kube_node_name"]);
        let source = sources.find(|variable| self.is_set(variable));
        let Some(given) = source.map_or(Some(self.name.as_str()), |variable| self.get(variable))
        else {
            return Vec::new();
        };
        let Some(name) = review.node_name(&self.name, source.unwrap_or("name"), given) else {
            return Vec::new();
        };
        let is_own = source == Some("kube_node_name");
        if let Some(variable) = source.filter(|_| given != name && !is_own) {
            review.warn(&self.name, format!("{variable} is not a valid Node name, as {name} is"));
        }
        let needed = name != self.name && (is_own || names::check(&self.name).is_err());
        let unset = INSTALLER_VARIABLES.into_iter().filter(|variable| !self.is_set(variable));
        let variables = unset.filter(|_| needed).chain(["kube_node_name"]);
        variables.map(|variable| (variable, json!(name))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classified(given: Value) -> Value {
        json!(classify(&serde_json::from_value(given).unwrap()))
    }

    #[test]
    fn a_kubespray_inventory_keeps_its_order_and_its_own_idea_of_nodes() {
        let groups = classified(json!({
            "kube-master": ["b", "a"], "kube_node": ["w"], "calico-rr": ["r"], "nodes": ["x"],
        }));
        assert_eq!(groups["masters"], json!(["b", "a"]));
        assert_eq!(groups["k8s_cluster"], json!(["b", "a", "w", "r"]));
        assert_eq!((&groups["nodes"], &groups["etcd"]), (&json!(["x"]), &json!([])));
    }

    #[test]
    fn hosts_that_openshift_has_yet_to_add_get_no_role() {
        let groups = classified(json!({"workers": ["a"], "new_workers": ["b"]}));
        assert_eq!((&groups["kube_node"], &groups["OSEv3"]), (&json!(["a"]), &json!(["a"])));
    }
}
