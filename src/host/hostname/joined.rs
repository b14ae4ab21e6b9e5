//! A Node cannot be renamed: its kubelet's credential is good for one name alone.

use crate::base::failure::{Cause, Failure};
use crate::host::kubelet::Kubelet;
use crate::host::names;

/// The failure of a `kubelet` that runs as `name`, if its credential is another Node's.
pub fn refused(kubelet: &Kubelet, name: &str) -> Option<Failure> {
    if kubelet.is_k3s() || kubelet.is_named_elsewhere() {
        return None;
    }
    let credential = kubelet.credential()?;
    let node = credential.node.filter(|node| node != name)?;
    let msg = format!(
        "The kubelet (pid {}) runs as {name}, but its credential ({}) is that of the Node {node}. \
         The API server lets it neither register {name} nor report on it.",
        kubelet.pid,
        credential.file.display()
    );
    let fix = match kubelet.told_name() {
        _ if names::check(&node).is_err() => {
            "Let the installer issue the kubelet's credential again (kubeadm reset, then init or \
             join)."
                .to_owned()
        }
        Some(_) => {
            format!("Set its --hostname-override to {node} and restart it. {}", rejoin(&node))
        }
        None => way_back(&node),
    };
    Some(Failure::new(Cause::NodeJoined, msg, fix).with("kubelet_name", name).with("node", node))
}

/// What to do about a host that was renamed after it had joined as `node`.
pub fn way_back(node: &str) -> String {
    format!(
        "Give the host its name back, with muster.cluster.kube_hostname, name: {node} and \
         restart_kubelet: true. {}",
        rejoin(node)
    )
}

fn rejoin(node: &str) -> String {
    format!("Or drain and delete the Node {node}, reset this host and join it again.")
}
