//! The Nodes of a running cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::json;

use super::review::Review;
use super::roles::Roles;
use super::{Host, Inventory, ip_variable, ssh, taint};
use crate::base::failure::{Failure, Stage};
use crate::base::retry::Deadline;
use crate::client::diagnosis::answer;
use crate::client::{self, Client};
use crate::kubeconfig::Options;

/// As many as kubectl asks for at a time.
const PAGE: &str = "500";
const CONNECTING: std::time::Duration = std::time::Duration::from_secs(5);

/// Which cluster to ask, and for what.
#[derive(Deserialize)]
pub struct Request {
    connection: Options,
    address_types: Vec<String>,
    label_selectors: Vec<String>,
    require_control_plane: bool,
}

// Only the fields that are used: a Node's images and managed fields are most of its size.

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Deserialize)]
struct Page {
    metadata: Metadata,
    items: Option<Vec<Node>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    labels: BTreeMap<String, String>,
    r#continue: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    taints: Vec<Taint>,
    unschedulable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: String,
    value: String,
    effect: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    addresses: Vec<Typed>,
    conditions: Vec<Typed>,
    node_info: NodeInfo,
}

/// An address or a condition.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Typed {
    r#type: String,
    #[serde(alias = "address", alias = "status")]
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeInfo {
    architecture: String,
    kubelet_version: String,
}

/// The inventory of a cluster as it is now. A server that is down is reported, not waited for.
pub fn load(request: Request) -> Result<Inventory, Failure> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().map_err(Failure::internal)?;
    let listed = runtime.block_on(list(&request));
    runtime.shutdown_background();
    let (server, nodes) = listed?;
    describe(server, nodes, &request)
}

async fn list(request: &Request) -> Result<(String, Vec<Node>), Failure> {
    let deadline = Deadline::start(request.connection.timeout, None);
    let mut client = Client::new(request.connection.resolve(SystemTime::now()).await?).await?;
    client.dial(Stage::Tls, deadline.limit(CONNECTING), |_, _| {}).await?;
    let source = format!("{} ({})", client.target().source(), client.target().address());
    let (mut nodes, mut next) = (Vec::new(), String::new());
    loop {
        let page = client::Request::get("api/v1/nodes")
            .query("limit", PAGE)
            .query("labelSelector", request.label_selectors.join(","))
            .query("continue", &next)
            .within(deadline.limit(deadline.remaining().max(CONNECTING)));
        let response = client.send(&page).await?;
        let page = serde_json::from_slice::<Page>(&response.body);
        match page.ok().filter(|_| response.is_success()) {
            Some(page) => {
                nodes.extend(page.items.unwrap_or_default());
                next = page.metadata.r#continue;
                if next.is_empty() {
                    return Ok((source, nodes));
                }
            }
            // etcd has compacted the revision that the pages were of.
            None if response.code == 410 && !next.is_empty() => {
                (nodes, next) = Default::default();
            }
            None => {
                client.object(&response)?;
                return Err(answer::not_ready(format!("{source} did not answer with Nodes.")));
            }
        }
        if deadline.overrun() {
            let msg =
                format!("{source} had listed {} Nodes when the timeout ran out.", nodes.len());
            return Err(Failure { fix: "Raise timeout.".into(), ..answer::not_ready(msg) });
        }
    }
}

fn describe(source: String, mut nodes: Vec<Node>, request: &Request) -> Result<Inventory, Failure> {
    nodes.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
    let (mut review, mut roles, mut hosts) = (Review::of(source), Roles::default(), Vec::new());
    for node in &nodes {
        let (name, own) = (&node.metadata.name, node.roles());
        if !ssh::is_address(name) {
            review.refuse(&format!("{name:?}"), "this is no Node's name", "Check the server.");
        }
        let any = |names: &[&str]| names.iter().any(|role| own.contains(role));
        let (master, etcd) = (any(&["control-plane", "controlplane", "master"]), any(&["etcd"]));
        let worker = any(&["worker", "node", "compute", "infra"]) || !(master || etcd);
        roles.assign(name, [master, worker, etcd]);
        let address = node.address(&request.address_types);
        match address {
            Some(address) => review.endpoint(name, address, 22),
            None => review.warn(name, "no usable address of address_types, so ssh gets the name"),
        }
        hosts.push(node.host(address));
    }
    // kubeadm stacks etcd on the control plane, and no label says so.
    if roles.etcd.is_empty() {
        roles.etcd = roles.control_plane.clone();
    }
    let groups = roles.groups();
    let required = request.require_control_plane && request.label_selectors.is_empty();
    review.roles(&groups, required, "has the label node-role.kubernetes.io/control-plane");
    review.conclude(hosts, groups)
}

impl Node {
    /// The roles that `kubectl get nodes` shows.
    fn roles(&self) -> BTreeSet<&str> {
        let roles = self.metadata.labels.iter().filter_map(|(key, value)| match key.as_str() {
            "kubernetes.io/role" => Some(value.as_str()),
            key => key.strip_prefix("node-role.kubernetes.io/"),
        });
        roles.filter(|role| !role.is_empty()).collect()
    }

    /// The first address of the first type that has one. A kubelet may report any text as one.
    fn address(&self, types: &[impl AsRef<str>]) -> Option<&str> {
        types.iter().find_map(|wanted| {
            let mut all = self.status.addresses.iter();
            let found = all.find(|it| it.r#type == wanted.as_ref() && ssh::is_address(&it.value));
            found.map(|it| it.value.as_str())
        })
    }

    fn host(&self, address: Option<&str>) -> Host {
        let Self { metadata, spec, status } = self;
        let is_ready =
            status.conditions.iter().any(|it| it.r#type == "Ready" && it.value == "True");
        let by_type = status.addresses.iter().rev().map(|it| (&it.r#type, &it.value));
        let taints = spec.taints.iter().map(|it| taint(&it.key, &it.value, &it.effect));
        let vars = [
            ("ansible_host", json!(address)),
            ip_variable(self.address(&["InternalIP"]).unwrap_or_default()),
            ("kube_node_name", json!(metadata.name)),
            ("kube_node_roles", json!(self.roles())),
            ("kube_node_addresses", json!(by_type.collect::<BTreeMap<_, _>>())),
            ("kube_node_ready", is_ready.into()),
            ("kube_node_unschedulable", spec.unschedulable.into()),
            ("kube_node_architecture", json!(status.node_info.architecture)),
            ("kube_node_version", json!(status.node_info.kubelet_version)),
            ("node_labels", json!(metadata.labels)),
            ("node_taints", taints.collect()),
        ];
        Host::new(&metadata.name, vars)
    }
}
