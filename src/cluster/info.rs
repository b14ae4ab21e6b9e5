//! What a cluster tells outsiders about itself, in the ConfigMap `kube-public/cluster-info`.

use serde_json::Value;
use url::Url;

use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::client::{Client, Request};
use crate::kubeconfig::{Credentials, Target, parse_server};
use crate::pki::{self, Certificate, Material};
use crate::yaml;

/// The ConfigMap, which kubeadm makes and other installers may not.
pub struct ClusterInfo {
    object: Value,
    /// The URL at which it says that the cluster is.
    pub server: Option<Url>,
    /// The CAs that it says to trust.
    pub cas: Vec<Certificate>,
}

impl ClusterInfo {
    /// `None` if there is none with a kubeconfig, or none that this user or a stranger may read.
    pub async fn read(client: &Client) -> Result<Option<Self>, Failure> {
        let request = Request::get("api/v1/namespaces/kube-public/configmaps/cluster-info");
        let found = match client.find(&request).await {
            // kubeadm grants it to the anonymous user, and to no user who is known.
            Err(failure) if failure.cause == Cause::Forbidden => {
                let credentials = Credentials::default();
                let stranger = Client::new(Target { credentials, ..client.target().clone() });
                match stranger.await?.send(&request).await? {
                    refusal if (401..=404).contains(&refusal.code) => None,
                    response => Some(client.object(&response)?),
                }
            }
            found => found?,
        };
        Ok(found.map(Self::new).filter(|info| !info.kubeconfig().is_empty()))
    }

    fn new(object: Value) -> Self {
        let documents = yaml::documents(object.text("/data/kubeconfig").as_bytes());
        let documents = documents.unwrap_or_default();
        let field = |name: &str| {
            documents.first().map_or("", |it| it.value.text(&format!("/clusters/0/cluster/{name}")))
        };
        let ca = Material::decode(String::new(), field("certificate-authority-data"));
        let cas = ca.and_then(|ca| pki::certificates(&ca)).unwrap_or_default();
        Self { server: parse_server(field("server")).ok(), cas, object }
    }

    /// The text that tokens sign.
    pub fn kubeconfig(&self) -> &str {
        self.object.text("/data/kubeconfig")
    }

    /// The signature of the bootstrap token `id`, or nothing.
    pub fn signature(&self, id: &str) -> &str {
        self.object.text(&format!("/data/jws-kubeconfig-{id}"))
    }

    /// Its `resourceVersion`, which moves whenever a token comes or goes.
    pub fn version(&self) -> &str {
        self.object.text("/metadata/resourceVersion")
    }
}
