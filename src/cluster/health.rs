//! Asking an API server whether it is ready. Until it is, none of its answers is final.

use std::time::Duration;

use tokio::time::sleep;

use crate::base::failure::{Cause, Failure, Stage};
use crate::client::diagnosis::{answer, readiness};
use crate::client::{Client, Request, Response};
use crate::kubeconfig::{Credentials, Target};

/// How long /readyz takes at most when nothing is wrong.
const PROMPT: Duration = Duration::from_millis(100);

/// Asks once, allowing `limit` for each request, and says what was seen.
pub async fn probe(client: &Client, limit: Duration) -> Result<String, Failure> {
    let (path, response) = ask(client, limit).await?;
    let target = client.target();
    match response.code {
        200 if readiness::is_ok(&response) => Ok(format!("/{path} is ok")),
        401 => {
            let failure = answer::explain(target, &response);
            let curable =
                failure.cause != Cause::ClientCertExpired && is_starting(target, limit).await;
            Err(if curable { failure.retry_until_deadline() } else { failure })
        }
        403 if response.message().contains("cannot impersonate")
            && !is_starting(target, limit).await =>
        {
            Err(answer::explain(target, &response).at(Stage::Auth))
        }
        403 => Err(Failure::new(
            Cause::Forbidden,
            format!(
                "{} forbids even /{path}, as it does until its built-in roles exist: {}.",
                target.address(),
                response.message()
            ),
            "If the server has finished starting, let this user get the URLs /readyz and /healthz.",
        )
        .at(Stage::Ready)
        .retry_until_deadline()),
        500.. => Err(readiness::unready(target, &format!("/{path}"), &response)),
        _ => Err(answer::explain(target, &response).at(Stage::Ready)),
    }
}

async fn ask(client: &Client, limit: Duration) -> Result<(&'static str, Response), Failure> {
    let get = async |path| {
        client
            .send(&Request::get(path).readiness_probe(limit))
            .await
            .map(|response| (path, response))
    };
    let absent = |response: &Response| matches!(response.code, 403 | 404);
    let readyz = tokio::select! {
        biased;
        answer = get("readyz") => answer?,
        early = early_refusal(client, limit) => ("readyz", early),
    };
    if !absent(&readyz.1) {
        return Ok(readyz);
    }
    // Servers before 1.16 have only /healthz, and their roles do not mention /readyz.
    let healthz = get("healthz").await?;
    if absent(&healthz.1) {
        return Ok(readyz);
    }
    // On a newer server the roles may have appeared between the two requests.
    let readyz = get("readyz").await?;
    Ok(if absent(&readyz.1) { healthz } else { readyz })
}

/// Returns only if /readyz is slow, and would fail even without the second of its etcd checks.
///
/// On newer servers two checks wait 2 s each for a dead etcd, one after the other.
async fn early_refusal(client: &Client, limit: Duration) -> Response {
    sleep(PROMPT).await;
    let request = Request::get("readyz").query("exclude", "etcd-readiness").probe(limit);
    match client.send(&request).await {
        Ok(response) if response.code == 500 => response,
        _ => std::future::pending().await,
    }
}

/// Whether a server that rejects our credentials tells a stranger that it is not ready.
///
/// Tokens that live in the cluster are unknown to it until its caches have filled.
async fn is_starting(target: &Target, limit: Duration) -> bool {
    let stranger =
        Client::new(Target { credentials: Credentials::default(), ..target.clone() }).await;
    let Ok(stranger) = stranger else { return false };
    ask(&stranger, limit).await.is_ok_and(|(_, response)| matches!(response.code, 403 | 500))
}
