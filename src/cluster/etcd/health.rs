//! Whether a member can serve, and if not, why.

use std::time::Duration;

use super::grpc;
use crate::base::failure::{Cause, Evidence, Failure, Stage};
use crate::base::object::Fields;
use crate::client::{Client, Request, Response};

/// The metrics come from memory, so a member that is alive gives them at once.
const METRICS_LIMIT: Duration = Duration::from_secs(1);

/// Why a member that was reached is no use.
#[derive(Debug, PartialEq, Eq)]
enum Illness {
    NoQuorum,
    Stalled,
    /// With etcd's own reason, which it gives from 3.5 on.
    Unhealthy(String),
}

/// Asks once, allowing `limit` for the answer, and says what was seen.
pub async fn probe(client: &Client, limit: Duration) -> Result<String, Failure> {
    let member = client.target().address();
    let reason = match client.send(&Request::get("health").probe(limit)).await {
        Ok(response) if response.code == 415 => return by_grpc(client, limit, &response).await,
        Ok(response) => match verdict(&response) {
            Some(Ok(())) => return Ok("/health is true".to_owned()),
            Some(Err(reason)) => Some(reason),
            None => return Err(not_etcd(member, &response)),
        },
        Err(silence) if silence.evidence == Evidence::Silence => None,
        Err(mut failure) => {
            if failure.cause == Cause::ConnectionClosed && member.starts_with("http:") {
                failure.fix += " If etcd serves TLS, write the endpoint with https://.";
            }
            return Err(failure);
        }
    };
    let request = Request::get("metrics").accept("text/plain").probe(METRICS_LIMIT);
    let metrics = client.send(&request).await.map(|response| response.body).unwrap_or_default();
    Err(failure(member, illness(reason, &String::from_utf8_lossy(&metrics)), limit))
}

/// k3s and RKE2 leave the client port to gRPC, which gave `refusal`. Their HTTP is on loopback alone.
async fn by_grpc(client: &Client, limit: Duration, refusal: &Response) -> Result<String, Failure> {
    let member = client.target().address();
    let examine = async {
        let status = grpc::status(client, limit).await?.ok_or_else(|| not_etcd(member, refusal))?;
        Ok::<_, Failure>(match status {
            grpc::Status { has_leader: false, .. } => Some(Illness::NoQuorum),
            grpc::Status { errors, .. } if !errors.is_empty() => {
                Some(Illness::Unhealthy(errors.join(", ")))
            }
            _ => grpc::read(client, limit).await.map(|()| None)?,
        })
    };
    match examine.await {
        Ok(None) => Ok("it has a leader and no alarm, and answers a read".to_owned()),
        Ok(Some(illness)) => Err(failure(member, illness, limit)),
        Err(silence) if silence.evidence == Evidence::Silence => {
            Err(failure(member, Illness::Stalled, limit))
        }
        Err(other) => Err(other),
    }
}

fn failure(member: &str, illness: Illness, limit: Duration) -> Failure {
    let (name, msg, fix) = match illness {
        Illness::NoQuorum => (
            "no_quorum",
            format!(
                "The etcd member {member} answers, but has no leader, so no quorum: it cannot reach a majority of the members."
            ),
            "Start the other members, and check that the members reach each other's peer ports (usually 2380) and trust each other's peer certificates.",
        ),
        Illness::Stalled => (
            "stalled",
            format!(
                "The etcd member {member} accepted the connection, and then stalled: no answer to a health check in {:.0} s.",
                limit.as_secs_f64()
            ),
            "Check that the process is not frozen, and look in its log for a slow disk.",
        ),
        Illness::Unhealthy(reason) => (
            "unhealthy",
            format!("The etcd member {member} calls itself unhealthy: {reason}."),
            "Run `etcdctl alarm list`. For NOSPACE, compact, defragment and disarm the alarm. With no alarm, look in the log for a slow disk or lost peers.",
        ),
    };
    Failure::new(Cause::EtcdUnavailable, msg, fix)
        .with("reason", name)
        .at(Stage::Ready)
        .retry_until_deadline()
}

/// What /health says, with any reason. None if this is not etcd's answer.
fn verdict(response: &Response) -> Option<Result<(), String>> {
    let body = response.json()?;
    // The value is a string, except in 3.3.0.
    let is_healthy = body["health"].as_bool().or_else(|| body.text("/health").parse().ok())?;
    Some(if is_healthy { Ok(()) } else { Err(body.text("/reason").to_owned()) })
}

/// `reason` is none if /health did not answer.
fn illness(reason: Option<String>, metrics: &str) -> Illness {
    match reason {
        _ if metrics.lines().any(|line| line == "etcd_server_has_leader 0") => Illness::NoQuorum,
        None => Illness::Stalled,
        Some(reason) if reason.contains("NO LEADER") => Illness::NoQuorum,
        Some(reason) if reason.is_empty() => {
            Illness::Unhealthy("it has raised an alarm, or cannot commit".to_owned())
        }
        Some(reason) => Illness::Unhealthy(reason),
    }
}

fn not_etcd(member: &str, response: &Response) -> Failure {
    let msg = format!(
        "{member} answers /health with {} ({}), which is not etcd's answer.",
        response.code,
        response.message()
    );
    let fix = "Check that this is etcd's client port (usually 2379), and not its peer port.";
    let failure = Failure::new(Cause::EtcdUnavailable, msg, fix).with("reason", "not_etcd");
    // A balancer answers for an etcd that is not up yet.
    if response.code >= 500 { failure.retry_until_deadline() } else { failure.retry_briefly() }
        .at(Stage::Ready)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn health_is_read_in_each_releases_form() {
        let read = |body: &'static str| {
            verdict(&Response { code: 200, body: body.into(), ..Response::default() })
        };
        assert_eq!(read(r#"{"health":"true"}"#), Some(Ok(())));
        assert_eq!(read(r#"{"health":true}"#), Some(Ok(())));
        assert_eq!(read(r#"{"health":"false","reason":"X"}"#), Some(Err("X".to_owned())));
        assert_eq!((read("ok"), read("{}")), (None, None));
    }

    #[test]
    fn a_member_without_a_leader_is_not_called_stalled() {
        assert_eq!(illness(None, "etcd_server_has_leader 0\n"), Illness::NoQuorum);
        assert_eq!(illness(None, "etcd_server_has_leader 1\n"), Illness::Stalled);
        assert_eq!(illness(Some("RAFT NO LEADER".into()), ""), Illness::NoQuorum);
    }
}
