//! An installer's inventory that Ansible has parsed.
//!
//! It is classified first, because the groups which that adds bring `group_vars` to the review.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::review::Review;
use super::{Groups, Host, Inventory};
use crate::base::failure::Failure;
use crate::host::names::{self, INSTALLER_VARIABLES, Variables};

/// Hosts that openshift-ansible has yet to add. It tells them by their absence from its groups.
const NEWCOMERS: [&str; 4] = ["new_masters", "new_nodes", "new_etcd", "new_workers"];

/// An inventory with the groups that [`classify`](super::classify) gave it.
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
    let sign = "is in the group kube_control_plane, kube-master, masters, server or rke2_servers, \
                or in one that the option roles names";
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
            _ if address != self.name && names::is_placeholder(address) => {
                let what = format!("its address {address:?} is an unrendered template");
                review.refuse(&self.name, &what, names::RENDER_IT);
            }
            Ok(port @ 1..) => review.endpoint(&self.name, address, port),
            _ => {
                let what = format!("its port {port:?} is not a number from 1 to 65535");
                review.refuse(&self.name, &what, "Correct ansible_port.");
            }
        }
    }

    fn name_variables(&self, review: &mut Review) -> Vec<(&'static str, Value)> {
        let mut sources =
            INSTALLER_VARIABLES.into_iter().chain(["rke2_node_name", "kube_node_name"]);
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
