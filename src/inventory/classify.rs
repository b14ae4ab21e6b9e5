//! From the groups of an installer's inventory to who does what.

use serde::Deserialize;

use super::Groups;
use super::roles::{Roles, union};
use crate::base::failure::{Cause, Failure};

/// kubespray's groups, as it spells them now and once did, and as Ansible may transform them.
const CONTROL_PLANE: [&str; 4] =
    ["kube_control_plane", "kube-control-plane", "kube-master", "kube_master"];
const WORKERS: [&str; 2] = ["kube_node", "kube-node"];
const REFLECTORS: [&str; 2] = ["calico_rr", "calico-rr"];
const CLUSTER: [&str; 2] = ["k8s_cluster", "k8s-cluster"];
/// k3s-ansible's groups of servers and agents, as they are now and once were.
const K3S: [[&str; 2]; 2] = [["server", "agent"], ["master", "node"]];

/// An inventory's groups, and the roles that the user gives to some.
#[derive(Deserialize)]
pub struct Request {
    groups: Groups,
    roles: Option<Mapping>,
}

/// The option `roles`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map from control_plane, worker or etcd to groups")]
struct Mapping {
    control_plane: Option<Names>,
    worker: Option<Names>,
    etcd: Option<Names>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "it must be the name of a group, or a list of such names")]
enum Names {
    One(String),
    Many(Vec<String>),
}

/// The groups of both kubespray and openshift-ansible, whichever installer the inventory is for.
pub fn classify(Request { groups, roles }: Request) -> Result<Groups, Failure> {
    let (given, mapping) = (Given(&groups), roles.unwrap_or_default());
    let mapped = |names: &Option<Names>| names.as_ref().map(|it| given.mapped(it)).transpose();
    let installers = given.roles(mapping.control_plane.is_some());
    let says_nodes = installers.is_none();
    let implied = installers.unwrap_or_else(|| given.of_masters());
    // Most installers have no group for etcd, so theirs is a guess that anything else replaces.
    let etcd = match (given.hosts(&["etcd"]), mapped(&mapping.etcd)?) {
        (own, None) if own.is_empty() => implied.etcd,
        (own, mapped) => union([&own, &mapped.unwrap_or_default()]),
    };
    let none = Vec::new();
    let with = |hosts, names| mapped(names).map(|more| union([hosts, &more.unwrap_or_default()]));
    let roles = Roles {
        control_plane: with(&implied.control_plane, &mapping.control_plane)?,
        workers: with(&implied.workers, &mapping.worker)?,
        etcd,
    };
    let mut groups = roles.groups();
    let (masters, workers) = (with(&none, &mapping.control_plane)?, with(&none, &mapping.worker)?);
    for (own, mapped) in [("nodes", union([&masters, &workers])), ("masters", masters)] {
        // Where the group gives a role, it also gets the hosts that the user has given that role.
        let hosts = given.hosts(&[own]);
        let more = if says_nodes { &mapped } else { &none };
        groups.extend((!hosts.is_empty()).then(|| (own.to_owned(), union([&hosts, more]))));
    }
    let reflectors = given.hosts(&REFLECTORS);
    let cluster = union([&groups["k8s_cluster"], &given.hosts(&CLUSTER), &reflectors]);
    groups.insert("k8s_cluster".into(), cluster);
    groups.extend((!reflectors.is_empty()).then(|| ("calico_rr".into(), reflectors)));
    Ok(groups)
}

struct Given<'a>(&'a Groups);

impl Given<'_> {
    fn hosts(&self, groups: &[&str]) -> Vec<String> {
        union(groups.iter().filter_map(|name| self.0.get(*name)))
    }

    fn has(&self, groups: &[&str]) -> bool {
        !self.hosts(groups).is_empty()
    }

    fn mapped(&self, names: &Names) -> Result<Vec<String>, Failure> {
        let names = match names {
            Names::One(name) => std::slice::from_ref(name),
            Names::Many(names) => names,
        };
        let hosts = |name: &String| {
            self.0.get(name).ok_or_else(|| {
                let msg = format!("roles names the group {name:?}, which the inventory lacks.");
                let known = Vec::from_iter(self.0.keys().map(String::as_str)).join(", ");
                Failure::new(Cause::InvalidInventory, msg, format!("Choose among: {known}."))
            })
        };
        Ok(union(names.iter().map(hosts).collect::<Result<Vec<_>, _>>()?))
    }

    /// By one installer's groups. Beside those, such everyday words as `nodes` are the user's own.
    ///
    /// `None` leaves [`Self::of_masters`].
    fn roles(&self, has_mapped_masters: bool) -> Option<Roles> {
        let of = |control_plane: &[&str], workers: &[&str]| Roles {
            control_plane: self.hosts(control_plane),
            workers: self.hosts(workers),
            etcd: self.hosts(control_plane),
        };
        let has_others = self.has(&["masters", "nodes", "workers"]) || self.has(&WORKERS);
        let may_be_k3s = !self.has(&["masters"]) && (self.has(&["k3s_cluster"]) || !has_others);
        if self.has(&CONTROL_PLANE) {
            Some(Roles { etcd: Vec::new(), ..of(&CONTROL_PLANE, &WORKERS) })
        } else if self.has(&["rke2_servers", "rke2_agents"]) && !self.has(&["masters"]) {
            Some(of(&["rke2_servers"], &["rke2_agents"]))
        } else if let Some([servers, agents]) = K3S.iter().find(|it| may_be_k3s && self.has(*it)) {
            let is_a_guess = has_mapped_masters && !self.has(&["k3s_cluster"]);
            let mut roles =
                of(if is_a_guess { &[] } else { std::slice::from_ref(servers) }, &[agents]);
            // A single server keeps its data in SQLite.
            if roles.etcd.len() == 1 {
                roles.etcd.clear();
            }
            Some(roles)
        } else {
            None
        }
    }

    /// openshift-ansible and lablabs' RKE2 role both say `masters` and `workers`.
    fn of_masters(&self) -> Roles {
        let (masters, mut nodes) = (self.hosts(&["masters"]), self.hosts(&["nodes"]));
        // OpenShift 4's bootstrap machine is among its `nodes`, and never becomes a Node.
        let bootstrap = self.hosts(&["bootstrap"]);
        nodes.retain(|host| !bootstrap.contains(host) || masters.contains(host));
        let is_rke2 = self.has(&CLUSTER) && !self.has(&["nodes", "OSEv3"]);
        Roles {
            etcd: masters.iter().take(if is_rke2 { usize::MAX } else { 1 }).cloned().collect(),
            workers: union([&self.hosts(&WORKERS), &nodes, &self.hosts(&["workers"])]),
            control_plane: masters,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn classified(groups: &Value, roles: Value) -> Value {
        let request = serde_json::from_value(json!({"groups": groups, "roles": roles}));
        json!(classify(request.unwrap()).unwrap())
    }

    /// The control plane, the workers and etcd, with a letter for each host.
    fn roles(groups: &str, mapping: Value) -> String {
        let groups = groups.split(' ').filter_map(|group| group.split_once('='));
        let groups = groups.map(|(name, hosts)| (name, Vec::from_iter(hosts.chars())));
        let found = classified(&Value::from_iter(groups.map(|(n, h)| (n, json!(h)))), mapping);
        let letters = |found: &Value| {
            let hosts = |group| found[group].as_array().unwrap().iter().filter_map(Value::as_str);
            ["kube_control_plane", "kube_node", "etcd"].map(|it| String::from_iter(hosts(it)))
        };
        // The playbooks classify what the inventory plugin has classified already.
        assert_eq!(letters(&classified(&found, Value::Null)), letters(&found));
        letters(&found).join("/")
    }

    #[test]
    fn each_installers_groups_give_its_roles() {
        for (groups, expected) in [
            ("server=a agent=wx k3s_cluster=awx", "a/wx/"),
            ("server=cba agent=w", "cba/w/cba"),
            ("master=a node=w k3s_cluster=aw", "a/w/"),
            ("rke2_servers=a rke2_agents=w server=z", "a/w/a"),
            ("masters=abc workers=w k8s_cluster=abcw", "abc/w/abc"),
            ("masters=abc nodes=abcw etcd=e", "abc/abcw/e"),
            ("masters=ab workers=w bootstrap=z nodes=zabw", "ab/abw/a"),
            ("kube_control_plane=a kube_node=w server=z agent=y", "a/w/"),
            ("masters=a workers=w server=z agent=y", "a/w/a"),
        ] {
            assert_eq!(roles(groups, Value::Null), expected, "{groups}");
        }
        assert_eq!(roles("ctl=c server=z agent=w", json!({"control_plane": "ctl"})), "c/w/");
    }

    #[test]
    fn mapped_groups_add_to_a_role_and_replace_a_guess_at_etcd() {
        let own = json!({"control_plane": "cp", "worker": ["gpu", "edge"], "etcd": "cp"});
        assert_eq!(roles("cp=ba gpu=x edge=y workers=w", own), "ba/wxy/ba");
        assert_eq!(roles("server=ab agent=w", json!({"etcd": []})), "ab/w/");
    }

    #[test]
    fn mapped_hosts_join_the_groups_from_which_openshift_ansible_takes_their_role() {
        let given = json!({"masters": ["m"], "nodes": ["m", "n"], "cp": ["c"], "gpu": ["g"]});
        let groups = classified(&given, json!({"control_plane": "cp", "worker": "gpu"}));
        assert_eq!(groups["masters"], json!(["m", "c"]));
        assert_eq!(groups["nodes"], json!(["m", "n", "c", "g"]));
    }

    #[test]
    fn a_kubespray_inventory_keeps_its_order_and_its_own_idea_of_nodes() {
        let given = json!({
            "kube-master": ["b", "a"], "kube_node": ["w"], "calico-rr": ["r"], "nodes": ["x"],
        });
        let groups = classified(&given, Value::Null);
        assert_eq!(groups["masters"], json!(["b", "a"]));
        assert_eq!(groups["k8s_cluster"], json!(["b", "a", "w", "r"]));
        assert_eq!((&groups["nodes"], &groups["etcd"]), (&json!(["x"]), &json!([])));
    }

    #[test]
    fn without_a_control_plane_newcomers_and_bystanders_get_no_role() {
        let given = json!({"workers": ["a"], "new_workers": ["b"], "server": ["c"]});
        let groups = classified(&given, Value::Null);
        assert_eq!((&groups["kube_node"], &groups["OSEv3"]), (&json!(["a"]), &json!(["a"])));
    }
}
