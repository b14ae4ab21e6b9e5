//! A service account's tokens, which the server signs and does not store.

use std::fmt;

use http::Method;
use serde_json::json;
use time::OffsetDateTime;

use super::{Standard, Ttl};
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::base::secret::Secret;
use crate::client::{Client, Request};

/// The shortest life that the API server grants.
const LEAST_SECONDS: i64 = 600;

/// A service account, and how long its tokens are to live.
pub struct Account<'a> {
    /// Its namespace.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
    /// The server may grant less.
    pub ttl: Ttl,
}

/// The server's answer to a request for a token.
#[derive(Default)]
pub struct Issued {
    /// `None` after a dry run.
    pub token: Option<Secret>,
    /// When it ends, as the server wrote it.
    pub expires: Option<String>,
    /// The seconds that were granted.
    pub lifetime: Option<i64>,
}

/// Refuses a `ttl` that no account's token can have.
pub fn check(ttl: Ttl) -> Result<Ttl, Failure> {
    if ttl.seconds() >= LEAST_SECONDS {
        return Ok(ttl);
    }
    Err(Failure::new(
        Cause::InvalidArguments,
        "ttl: a service account's token lives for at least 10m, and always expires.",
        "Raise ttl. For a token that never expires, give kube_apply a Secret of the type \
         kubernetes.io/service-account-token.",
    ))
}

impl Account<'_> {
    /// Asks for a token. `None` means that the account does not exist.
    pub async fn issue(&self, client: &Client, dry_run: bool) -> Result<Option<Issued>, Failure> {
        let body = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "spec": {"expirationSeconds": self.ttl.seconds()},
        });
        let mut request = self.request(Method::POST).below("token").json(&body);
        if dry_run {
            request = request.query("dryRun", "All");
        }
        let response = client.send(&request).await?;
        if response.is_not_found() {
            // A missing object is named, and a missing API is not.
            let is_served = !response.status().text("/details/name").is_empty();
            return if is_served { Ok(None) } else { Err(self.not_served(client)) };
        }
        let answer = client.object(&response)?;
        let status = |field: &str| answer["status"][field].as_str().map(String::from);
        Ok(Some(Issued {
            token: status("token").filter(|_| !dry_run).map(Secret::from),
            expires: status("expirationTimestamp"),
            lifetime: answer["spec"]["expirationSeconds"].as_i64(),
        }))
    }

    /// What a token issued now would be like, as far as this user may learn without getting one.
    pub async fn standard(&self, client: &Client) -> Result<Standard, Failure> {
        let ask = async |request: Request| {
            let response = client.send(&request).await?;
            Ok::<_, Failure>(response.json().filter(|_| response.is_success()).unwrap_or_default())
        };
        let (account, keys, discovery) = tokio::try_join!(
            ask(self.request(Method::GET)),
            ask(Request::get("openid/v1/jwks")),
            ask(Request::get(".well-known/openid-configuration")),
        )?;
        Ok(Standard {
            uid: account.text("/metadata/uid").to_owned(),
            keys: keys.list("/keys").iter().map(|key| key.text("/kid").to_owned()).collect(),
            issuer: discovery["issuer"].as_str().map(String::from),
            lifetime: self.ttl.seconds(),
            now: client.target().observed.server_time(OffsetDateTime::now_utc()).unix_timestamp(),
        })
    }

    fn request(&self, method: Method) -> Request {
        let path = ["api", "v1", "namespaces", self.namespace, "serviceaccounts", self.name];
        Request::new(method, path)
    }

    fn not_served(&self, client: &Client) -> Failure {
        Failure::new(
            Cause::ApiMissing,
            format!("{} issues no tokens, so {self} gets none.", client.target().address()),
            "Start kube-apiserver with --service-account-issuer and \
             --service-account-signing-key-file, or read the account's Secret with kube_info.",
        )
    }
}

impl fmt::Display for Account<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the service account {}/{}", self.namespace, self.name)
    }
}
