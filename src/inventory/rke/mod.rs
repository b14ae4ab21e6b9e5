//! An RKE cluster.yml, read by the rules of RKE 1.6.

mod entry;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::review::Review;
use super::roles::Roles;
use super::ssh::Login;
use super::{Host, Inventory, ip_variable};
use crate::base::failure::{Cause, Failure};
use crate::yaml;
use entry::{Entry, Keys};

/// Which file to read.
#[derive(Deserialize)]
pub struct Request {
    path: PathBuf,
    require_control_plane: bool,
}

/// What every node takes from the file's top level.
struct Cluster<'a> {
    keys: Keys<'a>,
    bastion: Option<Login>,
    kubeconfig: PathBuf,
}

/// The inventory that an RKE file describes.
pub fn load(request: Request) -> Result<Inventory, Failure> {
    let refuse = |cause, what: String| {
        let msg = format!("{}: {what}.", request.path.display());
        Failure::new(cause, msg, "Point rke at the cluster.yml that `rke up` reads.")
    };
    let mut bytes = Vec::new();
    File::open(&request.path)
        .and_then(|file| file.take(yaml::MAX_INPUT as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(Cause::InvalidInventory, format!("it cannot be read: {error}")))?;
    let documents = yaml::documents_as_text(&bytes).map_err(|error| {
        let cause = if error.too_large { Cause::TooLarge } else { Cause::InvalidInventory };
        refuse(cause, error.to_string())
    })?;
    // RKE, too, reads no further than the first document.
    let file = documents.first().map_or(&Value::Null, |document| &document.value);
    match file["nodes"].as_array() {
        Some(nodes) => describe(file, nodes, &request),
        None => Err(refuse(Cause::InvalidInventory, "it has no list called nodes".into())),
    }
}

fn describe(file: &Value, nodes: &[Value], request: &Request) -> Result<Inventory, Failure> {
    let mut review = Review::of(request.path.display().to_string());
    let cluster = cluster(file, &request.path, &mut review);
    let (mut hosts, mut roles) = (Vec::new(), Roles::default());
    for (position, node) in nodes.iter().enumerate() {
        let mut entry = Entry::node(node, position + 1, &mut review);
        if node.is_object() {
            hosts.extend(host(&mut entry, &cluster, &mut roles));
        } else {
            entry.refuse("it is not a map", "Give it an address, a user and a role.");
        }
    }
    let groups = roles.groups();
    review.roles(&groups, request.require_control_plane, "has the role controlplane");
    review.conclude(hosts, groups)
}

fn cluster<'a>(file: &Value, path: &'a Path, review: &mut Review) -> Cluster<'a> {
    let directory = path.parent().unwrap_or(path);
    let mut top = Entry::new(file, "top level".into(), review);
    let keys = Keys {
        directory,
        default: top.path("ssh_key_path", directory).unwrap_or_else(|| "~/.ssh/id_rsa".into()),
        from_agent: top.flag("ssh_agent_auth"),
    };
    if !file["bastion_host"].is_object() && !entry::is_unset(&file["bastion_host"]) {
        top.refuse("bastion_host is not a map", "Put its address, user and port under it.");
    }
    let mut bastion = Entry::new(&file["bastion_host"], "bastion_host".into(), review);
    let bastion = bastion.text("address").and_then(|_| bastion.login(&keys));
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Cluster { keys, bastion, kubeconfig: directory.join(format!("kube_config_{name}")) }
}

fn host(entry: &mut Entry<'_>, cluster: &Cluster<'_>, roles: &mut Roles) -> Option<Host> {
    for field in ["address", "user", "role"] {
        entry.require(field);
    }
    let login = entry.login(&cluster.keys);
    let (role_names, labels, taints) = (entry.roles(), entry.labels(), entry.taints());
    let internal = entry.address("internal_address");
    let name = entry.node_name();
    // A node with a mistake keeps its roles, so that it does not cause a second report.
    let has = ["controlplane", "worker", "etcd"].map(|role| role_names.contains(&role));
    roles.assign(name.as_deref().unwrap_or(&entry.label), has);
    let login = login?;
    entry.review.endpoint(&entry.label, &login.address, login.port);
    let name = name?;
    let vars = [
        ("ansible_host", json!(login.address)),
        ("ansible_port", json!(login.port)),
        ("ansible_user", json!(login.user)),
        ("ansible_ssh_private_key_file", json!(login.key)),
        ("ansible_ssh_common_args", json!(login.arguments(cluster.bastion.as_ref()))),
        ip_variable(internal.as_ref().unwrap_or(&login.address)),
        ("kube_node_name", json!(name)),
        ("kube_node_roles", json!(role_names)),
        ("node_labels", labels.into()),
        ("node_taints", taints.into()),
        ("muster_kubeconfig", cluster.kubeconfig.to_string_lossy().into()),
    ];
    Some(Host::new(&name, vars))
}
