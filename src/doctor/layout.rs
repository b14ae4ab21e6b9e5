//! Where installers keep things. No address is ever guessed: each comes from one of these files.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::base::object::Fields;

/// Certificates and keys.
pub const PKI: [&str; 15] = [
    // kubeadm, and kubespray's etcd
    "/etc/kubernetes/pki",
    "/etc/ssl/etcd/ssl",
    "/var/lib/kubelet/pki",
    // RKE, and kubespray
    "/etc/kubernetes/ssl",
    // OpenShift 3
    "/etc/origin/master",
    "/etc/origin/node",
    "/etc/origin/node/certificates",
    "/etc/etcd",
    // RKE2 and k3s
    "/var/lib/rancher/rke2/server/tls",
    "/var/lib/rancher/rke2/agent",
    "/var/lib/rancher/k3s/server/tls",
    "/var/lib/rancher/k3s/agent",
    // The components' kubeconfigs, which hold certificates of their own
    "/etc/kubernetes",
    "/etc/rancher/rke2",
    "/etc/rancher/k3s",
];

/// Credentials to borrow on a host with no administrator's kubeconfig, the ablest first.
pub const BORROWED_KUBECONFIGS: [&str; 7] = [
    "/etc/kubernetes/ssl/kubecfg-kube-controller-manager.yaml",
    "/etc/kubernetes/ssl/kubecfg-kube-node.yaml",
    "/etc/kubernetes/kubelet.conf",
    "/etc/origin/node/node.kubeconfig",
    "/var/lib/kubelet/kubeconfig",
    "/var/lib/rancher/rke2/agent/kubelet.kubeconfig",
    "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
];

/// What an installer writes when it starts a kubelet that has yet to get its credential.
pub const KUBELET_SETUP: [&str; 6] = [
    // kubeadm. Other static pods, such as kube-vip, are put in place before it runs.
    "/var/lib/kubelet/config.yaml",
    "/etc/kubernetes/bootstrap-kubelet.conf",
    "/etc/kubernetes/manifests/kube-apiserver.yaml",
    "/etc/kubernetes/manifests/etcd.yaml",
    // OpenShift 3, then 4
    "/etc/origin/node/bootstrap.kubeconfig",
    "/etc/kubernetes/kubeconfig",
];
/// Where the service `{}` may be defined.
pub const SERVICE_FILES: [&str; 5] = [
    "/etc/systemd/system/{}.service",
    "/usr/local/lib/systemd/system/{}.service",
    "/usr/lib/systemd/system/{}.service",
    "/lib/systemd/system/{}.service",
    "/etc/init.d/{}",
];
pub const RKE2_KUBELET_LOG: &str = "/var/lib/rancher/rke2/agent/logs/kubelet.log";

/// Static pods.
pub const POD_MANIFESTS: [&str; 2] =
    ["/etc/kubernetes/manifests", "/var/lib/rancher/rke2/agent/pod-manifests"];
/// RKE runs the control plane as plain containers, whose settings outlast a crash.
const DOCKER_DATA: &str = "/var/lib/docker";
const DOCKER_CONFIG: &str = "/etc/docker/daemon.json";
/// The settings of an etcd that is a service: kubespray's, then OpenShift's.
pub const ETCD_ENVIRONMENTS: [&str; 2] = ["/etc/etcd.env", "/etc/etcd/etcd.conf"];
/// The settings that k3s and RKE2 write for their etcd.
pub const ETCD_CONFIGS: [&str; 2] =
    ["/var/lib/rancher/k3s/server/db/etcd/config", "/var/lib/rancher/rke2/server/db/etcd/config"];
/// OpenShift 3 has this in place of the API server's flags.
pub const MASTER_CONFIG: &str = "/etc/origin/master/master-config.yaml";

/// The content of a regular file, if it can be had. Opening a pipe would never return.
pub fn read(path: impl AsRef<Path>) -> Option<Vec<u8>> {
    let path = path.as_ref();
    path.is_file().then(|| crate::pki::Material::read(path).ok())?.map(|file| file.bytes)
}

/// What is in `directory`, in order.
pub fn entries(directory: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The directory and the settings of Docker's container `name`.
pub fn container(name: &str) -> Option<(PathBuf, Value)> {
    let daemon = read(DOCKER_CONFIG).and_then(|text| serde_json::from_slice::<Value>(&text).ok());
    let data = daemon.as_ref().and_then(|it| it["data-root"].as_str()).unwrap_or(DOCKER_DATA);
    entries(Path::new(data).join("containers")).into_iter().find_map(|directory| {
        let config: Value =
            serde_json::from_slice(&read(directory.join("config.v2.json"))?).ok()?;
        (config.text("/Name").trim_start_matches('/') == name).then_some((directory, config))
    })
}

/// Whether `path` may be there, but is not for this user to read.
pub fn is_closed(path: impl AsRef<Path>) -> bool {
    let opened = fs::metadata(&path).and_then(|file| {
        if file.is_file() || file.is_dir() { File::open(&path).map(drop) } else { Ok(()) }
    });
    opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}
