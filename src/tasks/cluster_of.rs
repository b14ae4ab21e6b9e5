//! Which cluster a host's connection options lead to, and whether its server is ready.
//!
//! The controller compares the answers, so that the hosts of one cluster share a write lock and
//! `once` gives no host the result of another cluster.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::{extend, options};
use crate::base::failure::{Failure, Stage};
use crate::base::retry::{Deadline, Stop};
use crate::client::diagnosis::answer;
use crate::client::{Client, Request};
use crate::cluster::Session;
use crate::kubeconfig::{Options, Target, is_local};

const PRIORITY_LEVEL: &str = "x-kubernetes-pf-prioritylevel-uid";
/// How long a ready server gets for each question.
const LIMIT: Duration = Duration::from_secs(5);
/// The same for one that is not ready. Without etcd it would never say who `kube-system` is.
const LIMIT_WHEN_UNREADY: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Question {
    /// The module whose options are in `connection`.
    module: String,
    connection: Value,
}

/// What tells one cluster from another. Any part may be unknown.
#[derive(Default, Serialize)]
struct Identity {
    /// The server's URL, as results give it.
    server: Option<String>,
    /// The URL's path, which is all that differs between Rancher's clusters.
    path: Option<String>,
    /// The fingerprint of the trusted CA.
    ca: Option<String>,
    /// The URL, if it is not local to this host and its server has shown a certificate of `ca`.
    endpoint: Option<String>,
    /// The uid of the Namespace `kube-system`.
    namespace_uid: Option<String>,
    /// The uid of the priority level of health checks, which a user without rights is told too.
    priority_level_uid: Option<String>,
}

/// Tries once. The result has `identity` even if it is a failure.
///
/// `drop_in` reads the options of a module that is not one of Muster's own.
pub async fn run(
    args: Value,
    drop_in: impl AsyncFnOnce(&str, Value) -> Result<Options, Failure>,
) -> Result<Value, Stop> {
    let Question { module, connection } = options(args)?;
    let is_own = module.starts_with("kube_");
    let connection =
        if is_own { options(connection)? } else { drop_in(&module, connection).await? };
    let stored = connection.resolve_stored(SystemTime::now());
    let mut identity = stored.as_ref().map(Identity::from_files).unwrap_or_default();

    let deadline = Deadline::start(0.0, None);
    let mut session = Session::new(&connection, &deadline);
    let mut outcome = session.reach(Stage::Ready).await;
    let limit = match &outcome {
        Ok(()) => Some(LIMIT),
        Err(failure) => (failure.stage >= Some(Stage::Ready)).then_some(LIMIT_WHEN_UNREADY),
    };
    if let Some((client, limit)) = session.client().zip(limit) {
        let (namespace, level) =
            tokio::join!(namespace_uid(client, limit), priority_level_uid(client, limit));
        match namespace {
            Ok(uid) => identity.namespace_uid = uid,
            Err(failure) if level.is_none() => outcome = outcome.and(Err(failure.at(Stage::Ready))),
            Err(_) => {}
        }
        identity.priority_level_uid = level;
        identity.endpoint = endpoint(client.target()).filter(|_| outcome.is_ok());
    }
    let identity = Map::from_iter([("identity".to_owned(), json!(identity))]);
    extend(outcome.map(|()| json!({})).map_err(Stop::from), identity)
}

impl Identity {
    fn from_files(target: &Target) -> Self {
        Self {
            server: Some(target.address().to_owned()),
            path: Some(target.server.path().trim_end_matches('/').to_owned()),
            ca: target.fingerprint(),
            ..Self::default()
        }
    }
}

/// `None` if this user may not read it. A failure is one that another try may not have.
pub(super) async fn namespace_uid(
    client: &Client,
    limit: Duration,
) -> Result<Option<String>, Failure> {
    let response =
        client.send(&Request::get("api/v1/namespaces/kube-system").within(limit)).await?;
    if response.code == 429 || response.code >= 500 {
        return Err(answer::explain(client.target(), &response));
    }
    let namespace = response.json().filter(|_| response.is_success()).unwrap_or_default();
    Ok(namespace["metadata"]["uid"].as_str().map(str::to_owned))
}

/// Every user's health checks are in the built-in level `exempt`, though not in one flow schema.
async fn priority_level_uid(client: &Client, limit: Duration) -> Option<String> {
    let request = Request::get("livez").query("exclude", "etcd").probe(limit);
    let response = timeout(limit, client.open(&request)).await.ok()?.ok()?;
    // An API server that proxies for other clusters puts its own level beside theirs.
    let levels = response.headers().get_all(PRIORITY_LEVEL);
    let uids = Vec::from_iter(levels.iter().filter_map(|uid| uid.to_str().ok()));
    // A server that has not loaded its levels yet sends an empty uid.
    (!uids.is_empty() && !uids.contains(&"")).then(|| uids.join(","))
}

fn endpoint(target: &Target) -> Option<String> {
    let is_verified = target.server.scheme() == "https" && !target.insecure;
    let is_direct = target.proxy.is_none() && target.server_name.is_none();
    (is_verified && is_direct && !is_local(&target.server)).then(|| target.address().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(url: &str) -> Target {
        Target::anonymous(url.parse().unwrap())
    }

    #[test]
    fn only_a_verified_url_that_means_the_same_on_every_host_is_an_endpoint() {
        let remote = "https://api.example.org:6443";
        assert_eq!(endpoint(&target(remote)).as_deref(), Some(remote));
        assert_eq!(endpoint(&Target { insecure: true, ..target(remote) }), None);
        assert_eq!(endpoint(&target("http://api.example.org")), None);
        for host in ["127.0.0.2", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]", "LOCALHOST.localdomain"]
        {
            assert_eq!(endpoint(&target(&format!("https://{host}:6443"))), None, "{host}");
        }
    }
}
