//! etcd's gateway dials etcd, and shows the serving certificate as a client's.

use std::time::Duration;

use serde_json::json;

use crate::base::failure::{Cause, Failure};
use crate::client::{Client, Request};

const LIMIT: Duration = Duration::from_secs(1);

/// A warning, if the healthy member behind `client` refuses its own serving certificate.
pub async fn self_dial(client: &Client) -> Option<Failure> {
    let target = client.target();
    // A member that asks for no client certificate lets itself in.
    let accepted = target.observed.client_cas()?;
    let chain = target.observed.shown();
    let (serving, top) = (chain.first()?, chain.last()?);
    let why = if !serving.for_clients {
        "its extended key usage lacks clientAuth".to_owned()
    } else {
        let is_named = accepted.is_empty() || accepted.contains(&top.issuer);
        // A CA may have a namesake, so the names decide only where the gateway cannot.
        if gateway_works(client).await.unwrap_or(is_named) {
            return None;
        }
        format!("etcd does not trust its issuer, {:?}, for clients", top.issuer)
    };
    let msg = format!(
        "The etcd member {} cannot dial itself with its serving certificate for {:?}, because {why}. Clients still work, but its JSON gateway does not, and its log fills with \"bad certificate\".",
        target.address(),
        serving.subject
    );
    let fix = "Issue the serving certificate with both serverAuth and clientAuth, from a CA in etcd's --trusted-ca-file.";
    Some(Failure::new(Cause::ClientCertUntrusted, msg, fix))
}

/// None if the gateway is switched off.
async fn gateway_works(client: &Client) -> Option<bool> {
    let status = Request::post("v3/maintenance/status", &json!({})).probe(LIMIT);
    match client.send(&status).await.ok()?.code {
        200 => Some(true),
        503 => Some(false),
        _ => None,
    }
}
