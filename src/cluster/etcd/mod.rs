//! Asking etcd members directly, as an API server or a broker would.

mod grpc;
mod health;
mod self_dial;

use serde::Deserialize;
use url::Url;

use crate::base::failure::{Cause, Failure};
use crate::base::secret::Secret;
use crate::kubeconfig::{Credentials, Identity, Target, parse_server};
use crate::pki::Material;
pub use health::probe;
pub use self_dial::self_dial;

/// The `etcd` option.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The members' client URLs.
    pub endpoints: Vec<String>,
    /// Trusted certificates: a path or PEM.
    pub ca_cert: String,
    /// The client's certificate: a path or PEM.
    pub client_cert: String,
    /// The client's key: a path or PEM.
    pub client_key: Secret,
}

impl Options {
    /// The members. Like etcd's own flags, an entry may hold several, joined by commas.
    pub fn members(&self) -> Result<Vec<Url>, Failure> {
        let mut members = Vec::new();
        for (index, entry) in self.endpoints.iter().enumerate() {
            for endpoint in entry.split(',').filter(|endpoint| !endpoint.trim().is_empty()) {
                let url = parse_server(endpoint)
                    .map_err(|why| Failure::arguments(format!("etcd.endpoints[{index}] {why}.")))?;
                if !members.contains(&url) {
                    members.push(url);
                }
            }
        }
        if members.is_empty() {
            return Err(Failure::arguments("etcd.endpoints must name at least one member."));
        }
        Ok(members)
    }

    /// How to reach `member`, with the files as they are on disk now.
    pub fn target(&self, member: &Url) -> Result<Target, Failure> {
        let of_client = |failure| Failure { cause: Cause::ClientCertMissing, ..failure };
        let identity = Identity::pair(
            Material::from_option("etcd.client_cert", &self.client_cert).map_err(of_client)?,
            Material::from_option("etcd.client_key", self.client_key.expose())
                .map_err(of_client)?,
        );
        Ok(Target {
            ca: Material::from_option("etcd.ca_cert", &self.ca_cert)?,
            credentials: Credentials {
                identity: identity.map_err(of_client)?,
                ..Credentials::default()
            },
            ..Target::anonymous(member.clone())
        })
    }
}

/// `failure`, in the terms of someone who has etcd's files and no kubeconfig.
pub fn reword(mut failure: Failure) -> Failure {
    if failure.cause == Cause::InvalidKubeconfig {
        failure.cause = Cause::InvalidArguments;
    }
    let fix = match failure.cause {
        Cause::TlsUnknownCa => {
            "Give the CA that issued etcd's serving certificate in etcd.ca_cert. It is often not the cluster's: kubeadm's is /etc/kubernetes/pki/etcd/ca.crt."
        }
        Cause::TlsStaleCa => {
            "Copy etcd's current CA to this host, or issue etcd's certificates again from the current CA and restart it."
        }
        Cause::TlsNameMismatch => {
            "Use one of those names in etcd.endpoints, or issue etcd's serving certificate again with this one in it."
        }
        Cause::TlsNotSpoken => {
            "Check that this is etcd's client port. If etcd serves it without TLS, write the endpoint with http://."
        }
        _ => return failure,
    };
    Failure { fix: fix.to_owned(), ..failure }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endpoints_may_be_written_as_etcds_flags_have_them() {
        let endpoints = vec!["a:2379, http://b:2379,".to_owned(), "https://a:2379/".to_owned()];
        let members = Options { endpoints, ..Options::default() }.members().unwrap();
        let members: Vec<&str> = members.iter().map(Url::as_str).collect();
        assert_eq!(members, ["https://a:2379/", "http://b:2379/"]);
        assert!(Options::default().members().is_err());
    }
}
