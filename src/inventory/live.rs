//! The Nodes of a running cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::review::Review;
use super::roles::Roles;
use super::{Host, Inventory, ip_variable, ssh, taint};
use crate::base::failure::{Failure, Stage};
use crate::base::retry::Deadline;
use crate::client::Client;
use crate::client::diagnosis::answer;
use crate::cluster::discovery::Resource;
use crate::cluster::selector::Selector;
use crate::kubeconfig::{Options, Target};

const CONNECTING: Duration = Duration::from_secs(5);
/// What listing may take, however short the timeout.
const LEAST_TIME: Duration = Duration::from_secs(6);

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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    labels: BTreeMap<String, String>,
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
    let (options, started) = (&request.connection, SystemTime::now());
    let deadline = Deadline::start(options.timeout, None);
    let target = options.resolve(started).await?;
    match list_from(target.clone(), request, &deadline).await {
        Err(failure) if options.renew_credentials(&target, &failure).await => {
            list_from(options.resolve(started).await?, request, &deadline).await
        }
        listed => listed,
    }
}

async fn list_from(
    target: Target,
    request: &Request,
    deadline: &Deadline,
) -> Result<(String, Vec<Node>), Failure> {
    let source = format!("{} ({})", target.source(), target.address());
    let mut client = Client::new(target).await?;
    client.dial(Stage::Tls, deadline.limit(CONNECTING), |_, _| {}).await?;
    let nodes = Resource {
        api_version: "v1".to_owned(),
        kind: "Node".to_owned(),
        plural: "nodes".to_owned(),
        namespaced: false,
        has_status: true,
        aliases: Vec::new(),
    };
    let selector = Selector { labels: request.label_selectors.clone(), ..Selector::default() };
    let query = selector.query(&client, nodes);
    match timeout(deadline.remaining().max(LEAST_TIME), query.list_as(&client, Some)).await {
        Ok(listed) => Ok((source, listed?.0)),
        Err(_) => {
            let msg = format!("{source} had not listed its Nodes when the timeout ran out.");
            let fix = "Raise timeout, or check the server's load and that its etcd answers.";
            Err(Failure { fix: fix.to_owned(), ..answer::not_ready(msg) })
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
