//! Which release of Kubernetes a server is, which says how it can be written to.
//!
//! A wrong guess is dangerous either way: an old server carries a dry run out, and a new one
//! that is taken for old gets none.

use serde_json::Value;

use super::api_versions;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::client::diagnosis::answer;
use crate::client::{Client, Request};

/// A lower number is more likely a proxy's own version, or a build's placeholder.
const OLDEST_LIKELY: u32 = 6;
/// APIs that are served by default, each with the first release that has it, newest first.
const LANDMARKS: [(&str, u32); 10] = [
    ("resource.k8s.io/v1", 34),
    ("flowcontrol.apiserver.k8s.io/v1", 29),
    ("flowcontrol.apiserver.k8s.io/v1beta3", 26),
    ("autoscaling/v2", 23),
    ("discovery.k8s.io/v1", 21),
    ("node.k8s.io/v1", 20),
    ("events.k8s.io/v1", 19),
    ("apiextensions.k8s.io/v1", 16),
    ("coordination.k8s.io/v1", 14),
    ("scheduling.k8s.io/v1", 14),
];

pub fn request() -> Request {
    Request::get("version")
}

/// The server's minor version, 34 for 1.34. If /version does not say, the least that its APIs prove.
pub async fn minor_version(client: &Client) -> Result<u32, Failure> {
    let response = client.send(&request()).await?;
    let stated = response.json().filter(|_| response.is_success());
    let claims = stated.as_ref().map(claims).unwrap_or_default();
    if let [minor] = claims[..]
        && minor >= OLDEST_LIKELY
    {
        return Ok(minor);
    }
    let served = api_versions(client).await?;
    let proven = LANDMARKS.iter().find(|(api, _)| served.iter().any(|own| own == api));
    proven.map(|(_, minor)| *minor).or(claims.into_iter().min()).ok_or_else(|| {
        let mut failure = answer::explain(client.target(), &response);
        if failure.cause == Cause::InvalidArguments {
            failure = answer::not_ready(failure.msg);
        }
        failure.msg = format!(
            "Neither /version nor its APIs say which release the server is, so it is not known \
             whether a dry run is safe. For /version: {}",
            failure.msg
        );
        failure.fix =
            "Let this user get the URL /version, also through any proxy on the way.".into();
        failure
    })
}

/// The different minor versions that an answer from /version states.
fn claims(version: &Value) -> Vec<u32> {
    // Some builds write the minor as "11+", and some leave it empty or gitVersion at v0.0.0.
    let number = |text: &str| text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    let is_first_major = matches!(number(version.text("/major")), None | Some(1));
    let minor = number(version.text("/minor")).filter(|_| is_first_major);
    let git = version.text("/gitVersion").trim_start_matches('v').strip_prefix("1.");
    let mut claims: Vec<u32> = minor.into_iter().chain(git.and_then(number)).collect();
    claims.dedup();
    claims
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn only_a_version_of_kubernetes_is_a_claim() {
        let cases: [(&str, &str, &str, &[u32]); 7] = [
            ("1", "30+", "v1.30.4-eks-a737599", &[30]),
            ("1", "11+", "v0.0.0-master+$Format:%h$", &[11]),
            ("", "", "v1.29.3+k3s1", &[29]),
            ("", "", "v0.0.0-master", &[]),
            ("0", "0", "dev", &[]),
            ("2", "9", "v2.9.1", &[]),
            ("1", "99", "v1.11.0", &[99, 11]),
        ];
        for (major, minor, git, wanted) in cases {
            let version = json!({"major": major, "minor": minor, "gitVersion": git});
            assert_eq!(super::claims(&version), wanted, "{version}");
        }
    }
}
