//! The kinds of server that can be waited for.

use std::time::{Duration, SystemTime};

use url::Url;

use super::health;
use crate::base::failure::Failure;
use crate::client::Client;
use crate::cluster::etcd;
use crate::kubeconfig::{Credentials, Options, Target};

/// Whom a session talks to, with the options that say how.
#[derive(Clone, Copy)]
pub enum Peer<'a> {
    /// A Kubernetes API server.
    ApiServer(&'a Options),
    /// An API server, by a kubeconfig that has been read already.
    Resolved(&'a Target),
    /// An etcd member, which has no stage after `ready`.
    Etcd(&'a etcd::Options),
}

impl Peer<'_> {
    /// How to reach `server`, or else the one that the options lead to.
    pub(super) async fn target(
        self,
        server: Option<&Url>,
        waiting_since: SystemTime,
    ) -> Result<Target, Failure> {
        match (self, server) {
            (Self::ApiServer(options), None) => options.resolve(waiting_since).await,
            (Self::ApiServer(options), Some(server)) if options.has_credentials() => {
                let options = Options { server: server.to_string(), ..options.clone() };
                options.resolve(waiting_since).await
            }
            // Given as an option, a server would stop the wait for a kubeconfig to be written.
            (Self::ApiServer(options), Some(server)) => {
                Ok(moved_to(server, options.resolve(waiting_since).await?))
            }
            (Self::Resolved(target), None) => Ok(target.clone()),
            (Self::Resolved(target), Some(server)) => Ok(moved_to(server, target.clone())),
            (Self::Etcd(options), Some(member)) => options.target(member),
            (Self::Etcd(_), None) => Err(Failure::internal("no etcd member was chosen")),
        }
    }

    /// Whether new credentials can be had, now that `target` has met `failure`.
    pub(super) async fn renew_credentials(self, target: &Target, failure: &Failure) -> bool {
        match self {
            Self::ApiServer(options) => options.renew_credentials(target, failure).await,
            Self::Resolved(_) | Self::Etcd(_) => false,
        }
    }

    pub(super) async fn probe(self, client: &Client, limit: Duration) -> Result<String, Failure> {
        match self {
            Self::ApiServer(_) | Self::Resolved(_) => health::probe(client, limit).await,
            Self::Etcd(_) => etcd::probe(client, limit).await,
        }
    }

    pub(super) fn reword(self, failure: Failure) -> Failure {
        match self {
            Self::ApiServer(_) | Self::Resolved(_) => failure,
            Self::Etcd(_) => etcd::reword(failure),
        }
    }

    pub fn plural(self) -> &'static str {
        match self {
            Self::ApiServer(_) | Self::Resolved(_) => "servers",
            Self::Etcd(_) => "etcd members",
        }
    }
}

fn moved_to(server: &Url, mut target: Target) -> Target {
    // Like kubectl, never send a kubeconfig's credentials in the clear.
    if server.scheme() != "https" {
        target.credentials = Credentials::default();
    }
    Target { server: server.clone(), ..target }
}

/// Whether `options` say anything about an API server, rather than leave it to the defaults.
///
/// `KUBECONFIG`, `K8S_AUTH_*` and a Pod's account are defaults: they are there for a whole play.
pub fn names_a_cluster(options: &Options) -> bool {
    let texts = [&options.context, &options.server, &options.ca_cert, &options.tls_server_name];
    options.has_kubeconfig()
        || options.has_credentials()
        || texts.iter().any(|text| !text.is_empty())
}
