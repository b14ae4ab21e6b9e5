//! A host's own name, and the kubelet that read it.

mod cloud_init;
mod files;
mod hosts_file;
mod joined;
mod lasting;
mod rename;
mod stale;

pub use crate::host::system::{fqdn, is_local, running_name};
pub use files::Edit;
pub use rename::{Rename, lock};
pub use stale::{Kubelets, Stale};

use crate::base::failure::{Cause, Failure};
use crate::host::kubelet::rancher;
use crate::host::names::{self, Form, NameRequest};

/// What is wrong with this host's name, or with a kubelet's idea of it. Nothing is changed.
pub async fn findings() -> Vec<Failure> {
    let hostname = running_name();
    let kubelets = Kubelets::survey(&hostname).await;
    // A kubelet that is told its name never looks at the host's.
    let told = match kubelets.is_empty() {
        true => rancher::node_name(),
        false => kubelets.told_name().map(String::from),
    };
    let invalid = check(&hostname).err().filter(|_| told.is_none_or(|told| check(&told).is_err()));
    invalid.into_iter().chain(kubelets.faults(&names::as_kubelet_reads(&hostname))).collect()
}

/// The Node name that a kubelet would make of `hostname`, or why Kubernetes would reject it.
pub fn check(hostname: &str) -> Result<String, Failure> {
    let name = names::as_kubelet_reads(hostname);
    let Err(why) = names::check(&name) else { return Ok(name) };
    let fix = |form| {
        NameRequest { name: Some(hostname.into()), form, ..NameRequest::default() }.node_name()
    };
    let valid = fix(Form::AsGiven).or_else(|_| fix(Form::Short)).ok();
    let msg = format!(
        "The hostname {hostname:?} is not a valid Node name, because {why}. The kubelet names \
         static pods after the host, so it rejects them all and no API server starts here."
    );
    let fix = format!(
        "Rename the host to {} with muster.cluster.kube_hostname, and restart the kubelet.",
        valid.as_deref().unwrap_or("a name of your choice")
    );
    Err(Failure::new(Cause::HostnameInvalid, msg, fix).with("node_name", valid))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn capitals_pass_because_the_kubelet_lowers_them() {
        assert_eq!(check("Node-A").unwrap(), "node-a");
    }

    #[test]
    fn a_rejected_name_comes_with_the_valid_one() {
        assert_eq!(check("vm_1").unwrap_err().details["node_name"], "vm-1");
        assert_eq!(check(&format!("n.{}", "d".repeat(62))).unwrap_err().details["node_name"], "n");
        assert!(check(&"n".repeat(64)).unwrap_err().details["node_name"].is_null());
    }
}
