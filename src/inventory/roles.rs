//! From who does what to the groups of both installers.

use std::collections::{BTreeMap, HashSet};

/// Each group's hosts, in order.
pub type Groups = BTreeMap<String, Vec<String>>;

/// The hosts that have each role, in the order of their source.
#[derive(Debug, Default)]
pub struct Roles {
    pub control_plane: Vec<String>,
    pub workers: Vec<String>,
    pub etcd: Vec<String>,
}

/// The hosts of all `lists`, each where it first appears.
pub fn union<'a>(lists: impl IntoIterator<Item = &'a Vec<String>>) -> Vec<String> {
    let mut seen = HashSet::new();
    lists.into_iter().flatten().filter(|host| seen.insert(*host)).cloned().collect()
}

impl Roles {
    /// Gives `host` the roles that are true.
    pub fn assign(&mut self, host: &str, [control_plane, worker, etcd]: [bool; 3]) {
        self.control_plane.extend(control_plane.then(|| host.to_owned()));
        self.workers.extend(worker.then(|| host.to_owned()));
        self.etcd.extend(etcd.then(|| host.to_owned()));
    }

    pub fn groups(self) -> Groups {
        let cluster = union([&self.control_plane, &self.workers]);
        let groups = [
            ("OSEv3", union([&cluster, &self.etcd])),
            ("masters", self.control_plane.clone()),
            // openshift-ansible wants its masters among its nodes, where kubespray has only workers.
            ("nodes", cluster.clone()),
            ("k8s_cluster", cluster),
            ("kube_control_plane", self.control_plane),
            ("kube_node", self.workers),
            ("etcd", self.etcd),
        ];
        groups.into_iter().map(|(name, hosts)| (name.to_owned(), hosts)).collect()
    }
}
