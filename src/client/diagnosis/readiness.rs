//! What an answer from /readyz or /healthz means.

use super::answer;
use crate::base::failure::{Evidence, Failure};
use crate::client::Response;
use crate::kubeconfig::Target;

/// Whether the server calls itself ready.
pub fn is_ok(response: &Response) -> bool {
    response.code == 200 && response.body.trim_ascii() == b"ok"
}

/// The failure that `response`, a refusal from `path`, stands for.
pub fn unready(target: &Target, path: &str, response: &Response) -> Failure {
    let body = String::from_utf8_lossy(&response.body);
    let failing = failing_checks(&body);
    let server = target.address();
    if failing.is_empty() {
        let msg =
            format!("{server} answers {path} with {}: {}.", response.code, response.message());
        return answer::not_ready(msg).retry_until_deadline();
    }
    let listed = format!("These {path} checks fail: {}.", failing.join(", "));
    let failure = if failing.iter().any(|check| check.starts_with("etcd")) {
        answer::etcd_unavailable(format!("{server} cannot use its etcd. {listed}"))
    } else {
        answer::not_ready(format!("{server} is up but not ready. {listed}")).retry_until_deadline()
    };
    failure.with("failing_checks", failing).because(Evidence::FailingChecks)
}

/// The names on the lines like `[-]etcd failed: reason withheld`.
fn failing_checks(body: &str) -> Vec<&str> {
    body.lines().filter_map(|line| line.strip_prefix("[-]")?.split(' ').next()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn failing_checks_are_named() {
        let body = "[+]ping ok\n[-]etcd failed: reason withheld\n[-]poststarthook/rbac/bootstrap-roles failed: x\nreadyz check failed\n";
        assert_eq!(super::failing_checks(body), ["etcd", "poststarthook/rbac/bootstrap-roles"]);
    }
}
