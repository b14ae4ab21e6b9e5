//! Whether this host has joined a cluster, going by the credential that its kubelet was given.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use x509_parser::pem::Pem;

use crate::yaml;

/// The kubelet's kubeconfig or certificate under kubeadm, kubespray, OpenShift, k3s, RKE2 and RKE.
const PLACES: [&str; 9] = [
    "/etc/kubernetes/kubelet.conf",
    "/var/lib/kubelet/pki/kubelet-client-current.pem",
    "/var/lib/kubelet/kubeconfig",
    "/etc/kubernetes/node-kubeconfig.yaml",
    "/etc/origin/node/node.kubeconfig",
    "/etc/origin/node/certificates/kubelet-client-current.pem",
    "/var/lib/rancher/k3s/agent/client-kubelet.crt",
    "/var/lib/rancher/rke2/agent/client-kubelet.crt",
    "/etc/kubernetes/ssl/kubecfg-kube-node.yaml",
];
const NODE_USER: &str = "system:node";

/// A kubelet's credential.
pub struct Credential {
    /// A kubeconfig or a certificate.
    pub file: PathBuf,
    /// The Node that it is for. A token, RKE's shared certificate or a closed file does not say.
    pub node: Option<String>,
}

impl Credential {
    /// The one that says most, among the `kubeconfigs` of running kubelets and the usual files.
    pub fn find(kubeconfigs: &[PathBuf]) -> Option<Self> {
        let files = kubeconfigs.iter().map(PathBuf::as_path).chain(PLACES.map(Path::new));
        files.filter_map(Self::read).min_by_key(|credential| credential.node.is_none())
    }

    pub(super) fn read(file: &Path) -> Option<Self> {
        let user = match file.is_file().then(|| fs::read(file))? {
            Ok(content) if is_of_another_kind(&content) => return None,
            Ok(content) => common_name(&content).or_else(|| kubeconfig_user(file, &content)),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => None,
            Err(_) => return None,
        };
        // An installer lends a first master the administrator's certificate, which any name may use.
        let node = match &user {
            Some(user) => user.strip_prefix(NODE_USER)?.strip_prefix(':'),
            None => None,
        };
        Some(Self { file: file.to_owned(), node: node.map(String::from) })
    }
}

/// Whether a file says that it is no kubeconfig. OpenShift 4's kubelet.conf is a KubeletConfiguration.
pub fn is_of_another_kind(content: &[u8]) -> bool {
    let documents = yaml::documents(content).unwrap_or_default();
    let kind = documents.first().and_then(|first| first.value["kind"].as_str());
    kind.is_some_and(|kind| kind != "Config")
}

fn kubeconfig_user(file: &Path, content: &[u8]) -> Option<String> {
    let documents = yaml::documents(content).ok()?;
    documents.first()?.value["users"].as_array()?.iter().find_map(|entry| {
        let field = |name| entry["user"][name].as_str();
        let embedded = || BASE64_STANDARD.decode(field("client-certificate-data")?).ok();
        let beside = || fs::read(file.parent()?.join(field("client-certificate")?)).ok();
        let label = entry["name"].as_str().filter(|name| name.starts_with(NODE_USER));
        // OpenShift adds the cluster to the label, after a slash.
        let label = label.and_then(|name| name.split('/').next()).map(String::from);
        embedded().or_else(beside).and_then(|pem| common_name(&pem)).or(label)
    })
}

fn common_name(pem: &[u8]) -> Option<String> {
    let block =
        Pem::iter_from_buffer(pem).map_while(Result::ok).find(|b| b.label == "CERTIFICATE")?;
    let certificate = block.parse_x509().ok()?;
    Some(certificate.subject().iter_common_name().next()?.as_str().ok()?.to_owned())
}
