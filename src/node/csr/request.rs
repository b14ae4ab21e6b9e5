//! A CertificateSigningRequest, of `v1` or `v1beta1`, as it concerns kubelets.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::client::Client;
use crate::cluster::selector::Selector;
use crate::pki::SigningRequest;

/// A kubelet's user is this and its Node's name.
pub const NODE_USER: &str = "system:node:";

/// Which of a kubelet's two certificates is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// The one that it shows to the API server.
    Client,
    /// The one that it serves logs and metrics with.
    Serving,
}

impl Purpose {
    const BOTH: [Self; 2] = [Self::Client, Self::Serving];

    pub(super) fn signer(self) -> &'static str {
        match self {
            Self::Client => "kubernetes.io/kube-apiserver-client-kubelet",
            Self::Serving => "kubernetes.io/kubelet-serving",
        }
    }

    pub(super) fn usage(self) -> &'static str {
        match self {
            Self::Client => "client auth",
            Self::Serving => "server auth",
        }
    }
}

/// What has become of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Nobody has decided.
    Pending,
    /// It is approved, and may have been signed.
    Approved,
    /// It was denied, or its signer has failed it. That is final.
    Rejected,
}

/// One request.
pub struct Request {
    /// As the server has it.
    pub object: Value,
    /// What it asks for, if that can be read.
    pub content: Option<SigningRequest>,
}

impl Request {
    /// Reads `object`.
    pub fn of(object: Value) -> Self {
        let pem = BASE64_STANDARD.decode(object.text("/spec/request")).ok();
        Self { content: pem.and_then(|pem| SigningRequest::parse(&pem)), object }
    }

    /// Those that concern one of `nodes`, each with that Node's name, oldest first.
    pub async fn list<'n>(
        client: &Client,
        nodes: &'n [String],
    ) -> Result<Vec<(&'n str, Self)>, Failure> {
        let kinds = vec!["certificatesigningrequests.certificates.k8s.io".to_owned()];
        let selector = Selector { kinds, ..Selector::default() };
        let keep = |object| {
            let request = Self::of(object);
            Some((request.node_among(nodes)?, request))
        };
        let all = selector.read(client, &selector.resources(client).await?, keep).await?;
        let mut found = Vec::from_iter(all.into_iter().flatten());
        found.sort_by(|(_, one), (_, other)| one.created().cmp(other.created()));
        Ok(found)
    }

    /// The Node that its subject names, however loosely, or else the one that asked.
    fn node_among<'n>(&self, nodes: &'n [String]) -> Option<&'n str> {
        let subjects = self.content.iter().flat_map(|content| &content.common_names);
        let subjects = subjects.map(|name| name.strip_prefix(NODE_USER).unwrap_or(name));
        let mut names = subjects.chain(self.requester().strip_prefix(NODE_USER));
        let node = names.find_map(|name| nodes.iter().find(|it| it.eq_ignore_ascii_case(name)));
        node.map(String::as_str)
    }

    /// The object's name.
    pub fn name(&self) -> &str {
        self.object.text("/metadata/name")
    }

    fn created(&self) -> &str {
        self.object.text("/metadata/creationTimestamp")
    }

    /// The user who asked. The server records that, and the user has no say in it.
    pub fn requester(&self) -> &str {
        self.object.text("/spec/username")
    }

    /// `None` if it is for no kubelet's signer. Before 1.18 there is one signer, and usages tell.
    pub fn purpose(&self) -> Option<Purpose> {
        Purpose::BOTH.into_iter().find(|purpose| match self.object["spec"].get("signerName") {
            Some(signer) => signer == purpose.signer(),
            None => self.object.texts("/spec/usages").contains(&purpose.usage()),
        })
    }

    /// What has become of it.
    pub fn standing(&self) -> Standing {
        match self.object.list("/status/conditions") {
            [] => Standing::Pending,
            _ if self.rejection().is_none() && self.condition(&["Approved"]).is_some() => {
                Standing::Approved
            }
            _ => Standing::Rejected,
        }
    }

    /// The condition that denies or fails it.
    pub(super) fn rejection(&self) -> Option<&Value> {
        self.condition(&["Denied", "Failed"])
    }

    /// Whether it was approved at `time` or later. The server writes times so that they sort.
    pub(super) fn is_approved_since(&self, time: &str) -> bool {
        let approval = self.condition(&["Approved"]).map(|it| it.text("/lastUpdateTime"));
        self.standing() == Standing::Approved && approval.max(Some(self.created())) >= Some(time)
    }

    fn condition(&self, types: &[&str]) -> Option<&Value> {
        self.object.list("/status/conditions").iter().find(|it| types.contains(&it.text("/type")))
    }
}
