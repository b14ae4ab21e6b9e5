//! Whether a terminating pod can be expected to go. Only its kubelet can finish that.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use http::Method;
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::pods::readiness;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::client::{Client, Request};

/// How long a finding about a Node is relied on.
const TRUST: Duration = Duration::from_secs(2);
/// How long the server may take to remove a pod that has no grace period.
const REMOVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kubelet {
    Alive,
    /// It has not been heard from, so each pod is given its grace period and no more.
    Doubtful,
    Dead,
}

impl Kubelet {
    fn of(node: Option<&Value>, lease: Option<&Value>, now: OffsetDateTime) -> Self {
        let is_renewed = lease.map(|lease| {
            let lasts = time::Duration::seconds(lease.count("/spec/leaseDurationSeconds"));
            moment(lease, "/spec/renewTime").is_some_and(|at| now - at < lasts)
        });
        match (node.map(readiness), is_renewed) {
            (None | Some("Unknown"), _) => Self::Dead,
            // One that reports a broken network still stops its pods.
            (_, Some(true)) | (Some("True"), None) => Self::Alive,
            (Some("False"), _) => Self::Dead,
            _ => Self::Doubtful,
        }
    }

    fn strands(self, pod: &Value, now: OffsetDateTime) -> bool {
        let end = moment(pod, "/metadata/deletionTimestamp");
        // Such a pod needs no kubelet, and is seen as terminating only between two writes.
        let has_no_grace = pod["metadata"]["deletionGracePeriodSeconds"] == 0;
        match self {
            Self::Alive => false,
            _ if has_no_grace => end.is_some_and(|end| end + REMOVAL < now),
            Self::Doubtful => end.is_some_and(|end| end < now),
            Self::Dead => true,
        }
    }
}

fn moment(object: &Value, pointer: &str) -> Option<OffsetDateTime> {
    OffsetDateTime::parse(object.text(pointer), &Rfc3339).ok()
}

/// What has lately been found out about each Node.
#[derive(Default)]
pub struct Liveness(HashMap<String, (Instant, Kubelet)>);

impl Liveness {
    /// Whether it is pointless to wait for the terminating `pod`.
    pub async fn is_stranded(&mut self, client: &Client, pod: &Value) -> Result<bool, Failure> {
        let (name, now) = (pod.text("/spec/nodeName"), OffsetDateTime::now_utc());
        let kubelet = match self.0.get(name) {
            Some((since, kubelet)) if since.elapsed() < TRUST => *kubelet,
            _ => {
                let node = Request::new(Method::GET, ["api", "v1", "nodes", name]);
                let (node, lease) = tokio::try_join!(client.find(&node), lease(client, name))?;
                let kubelet = Kubelet::of(node.as_ref(), lease.as_ref(), now);
                self.0.insert(name.to_owned(), (Instant::now(), kubelet));
                kubelet
            }
        };
        Ok(kubelet.strands(pod, now))
    }
}

async fn lease(client: &Client, node: &str) -> Result<Option<Value>, Failure> {
    let path = "apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases".split('/');
    match client.find(&Request::new(Method::GET, path.chain([node]))).await {
        Err(failure) if matches!(failure.cause, Cause::Forbidden | Cause::ApiMissing) => Ok(None),
        found => found,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kubelet_that_renews_its_lease_is_waited_for_though_it_is_not_ready() {
        let kubelet = |ready: &str, renewed: Option<&str>| {
            let node = json!({"status": {"conditions": [{"type": "Ready", "status": ready}]}});
            let lease = renewed.map(|at| {
                let at = format!("2026-01-01T00:{at}.000000Z");
                json!({"spec": {"renewTime": at, "leaseDurationSeconds": 40}})
            });
            let now = moment(&json!("2026-01-01T00:01:00Z"), "").unwrap();
            Kubelet::of(Some(&node), lease.as_ref(), now)
        };
        assert_eq!(kubelet("False", Some("00:50")), Kubelet::Alive);
        assert_eq!(kubelet("True", None), Kubelet::Alive);
        assert_eq!(kubelet("True", Some("00:10")), Kubelet::Doubtful);
        assert_eq!(kubelet("False", Some("00:10")), Kubelet::Dead);
        assert_eq!(kubelet("Unknown", Some("00:50")), Kubelet::Dead);
    }

    #[test]
    fn a_pod_that_the_server_is_removing_by_itself_is_not_stranded() {
        let now = moment(&json!("2026-01-01T00:01:00Z"), "").unwrap();
        let stranded_by = |grace: u32, end: &str| {
            let end = format!("2026-01-01T00:{end}Z");
            let metadata = json!({"deletionGracePeriodSeconds": grace, "deletionTimestamp": end});
            [Kubelet::Alive, Kubelet::Doubtful, Kubelet::Dead]
                .map(|kubelet| kubelet.strands(&json!({"metadata": metadata}), now))
        };
        assert_eq!(stranded_by(0, "00:59"), [false, false, false]);
        assert_eq!(stranded_by(0, "00:30"), [false, true, true]);
        assert_eq!(stranded_by(30, "00:59"), [false, true, true]);
        assert_eq!(stranded_by(30, "01:20"), [false, false, true]);
    }
}
