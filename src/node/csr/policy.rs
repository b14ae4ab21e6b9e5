//! Whether a request is what the Node's own kubelet would send.
//!
//! The rules are those of Kubernetes' two kubelet signers, which look only at a request's form,
//! and for who may ask and for which names, much those of OpenShift's machine approver.

use serde::Deserialize;
use serde_json::Value;

use super::addresses::{Allowed, Owners, has_an_old_kubelet};
use super::request::{NODE_USER, Purpose, Request};
use crate::base::object::Fields;
use crate::node::pods::readiness;
use crate::pki::SigningRequest;

const NODES: &str = "system:nodes";
const BOOTSTRAPPERS: &str = "system:bootstrappers";
/// In place of a bootstrap token, OpenShift 4 and 3 give a new machine one of these accounts.
const BOOTSTRAP_ACCOUNTS: [&str; 2] = [
    "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",
    "system:serviceaccount:openshift-infra:node-bootstrapper",
];
const LEAST_RSA_BITS: usize = 2048;
const LEAST_CURVE_BITS: usize = 256;

/// What the task allows beyond the fixed rules.
#[derive(Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Further names that a serving certificate may have.
    pub addresses: Vec<Allowed>,
    /// Whether the addresses that a Node reports count as its own.
    pub trust_node_addresses: bool,
    /// Whether a bootstrap identity may have the name of a Node whose kubelet is reporting.
    pub rejoin: bool,
    /// A user who may ask in any kubelet's place.
    #[serde(skip)]
    pub administrator: Option<&'static str>,
    /// Whether a kubelet before 1.12 may have addresses that its Node does not report.
    #[serde(skip)]
    pub all_interfaces: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            addresses: Vec::new(),
            trust_node_addresses: true,
            rejoin: false,
            administrator: None,
            all_interfaces: false,
        }
    }
}

impl Policy {
    /// All that speaks against approving `request` for `node`.
    pub(super) fn objections(&self, request: &Request, node: &str, owners: &Owners) -> Vec<String> {
        let Some(content) = &request.content else {
            return vec!["it does not hold exactly one request that can be read".to_owned()];
        };
        let Some(purpose) = request.purpose() else {
            return vec![match request.object.text("/spec/signerName") {
                "" => "its usages have neither client auth nor server auth".to_owned(),
                signer => format!("its signer is {signer}, which is not for kubelets"),
            }];
        };
        let extras = content.extras.join(", ");
        let objections = [
            subject(content, node),
            usages(&request.object, content, purpose),
            self.requester(request, purpose, node, owners.nodes.get(node)),
            key(content),
            (!extras.is_empty()).then(|| format!("it has {extras}, which no kubelet asks for")),
        ];
        objections.into_iter().flatten().chain(self.names(content, purpose, node, owners)).collect()
    }

    fn requester(
        &self,
        request: &Request,
        purpose: Purpose,
        name: &str,
        node: Option<&Value>,
    ) -> Option<String> {
        let (user, groups) = (request.requester(), request.object.texts("/spec/groups"));
        let is_itself = user.strip_prefix(NODE_USER) == Some(name);
        let bootstraps = groups.contains(&BOOTSTRAPPERS) || BOOTSTRAP_ACCOUNTS.contains(&user);
        let fault = match purpose {
            _ if Some(user) == self.administrator => return None,
            _ if is_itself && groups.contains(&NODES) => return None,
            _ if is_itself => "who is not in the group system:nodes",
            Purpose::Serving => "who is not the Node itself",
            Purpose::Client if !bootstraps => "who is neither the Node nor a bootstrap identity",
            Purpose::Client if self.rejoin || !node.is_some_and(has_a_working_kubelet) => {
                return None;
            }
            Purpose::Client => {
                "a bootstrap identity, and the Node has already joined (if it is \
                 joining again, delete the Node or set rejoin: true)"
            }
        };
        Some(format!("it was asked for by {user:?}, {fault}"))
    }

    fn names(
        &self,
        content: &SigningRequest,
        purpose: Purpose,
        node: &str,
        owners: &Owners,
    ) -> Vec<String> {
        let mut allowed = self.addresses.clone();
        if self.all_interfaces && owners.nodes.get(node).is_some_and(has_an_old_kubelet) {
            allowed.extend(Allowed::any_address());
        }
        let objection = |name| owners.objection(node, name, &allowed, self.trust_node_addresses);
        match (purpose, content.names.as_slice()) {
            (Purpose::Client, []) => Vec::new(),
            (Purpose::Client, [name, ..]) => {
                vec![format!("it has {name}, and a client certificate takes no name or address")]
            }
            (Purpose::Serving, []) => vec!["it has no DNS name or address".to_owned()],
            (Purpose::Serving, names) => names.iter().filter_map(objection).collect(),
        }
    }
}

/// A Node that was made ahead of its machine, or whose certificate has expired, has none.
fn has_a_working_kubelet(node: &Value) -> bool {
    matches!(readiness(node), "True" | "False")
        && !node.text("/status/nodeInfo/kubeletVersion").is_empty()
}

fn subject(content: &SigningRequest, node: &str) -> Option<String> {
    let user = format!("{NODE_USER}{node}");
    (content.groups != [NODES] || content.common_names != [user.as_str()]).then(|| {
        let groups = content.groups.iter().map(|group| format!("O={}", group.escape_debug()));
        let names = content.common_names.iter().map(|name| format!("CN={}", name.escape_debug()));
        let has = Vec::from_iter(groups.chain(names)).join(", ");
        format!("its subject is {has}, and not O={NODES}, CN={user}")
    })
}

/// From 1.27, a kubelet asks for key encipherment only if its key is RSA.
fn usages(object: &Value, content: &SigningRequest, purpose: Purpose) -> Option<String> {
    let mut asked = object.texts("/spec/usages");
    asked.extend(content.for_clients.then_some(Purpose::Client.usage()));
    asked.extend(content.for_servers.then_some(Purpose::Serving.usage()));
    let needed = ["digital signature", purpose.usage()];
    let fits = needed.iter().all(|usage| asked.contains(usage))
        && asked.iter().all(|usage| needed.contains(usage) || *usage == "key encipherment");
    (!fits).then(|| format!("its usages are {}, and not {}", asked.join(", "), needed.join(", ")))
}

fn key(content: &SigningRequest) -> Option<String> {
    match content.rsa_bits {
        Some(bits) if bits < LEAST_RSA_BITS => {
            Some(format!("its RSA key has {bits} bits, fewer than {LEAST_RSA_BITS}"))
        }
        _ if content.is_signed => None,
        _ => Some(match (content.weak_digest, content.curve_bits) {
            (Some(digest), _) => format!("it is signed with {digest}, which is no longer accepted"),
            (_, Some(bits)) if bits < LEAST_CURVE_BITS => {
                format!("its ECDSA key has {bits} bits, fewer than {LEAST_CURVE_BITS}")
            }
            _ => "its signature cannot be verified with its own key".to_owned(),
        }),
    }
}
