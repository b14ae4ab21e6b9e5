//! What an API server's refusal means, whatever the request was.

use time::OffsetDateTime;

use super::credentials;
use crate::base::failure::{Cause, Failure, Stage};
use crate::client::Response;
use crate::kubeconfig::Target;

/// How etcd, and the API server on the way to it, say that an object is too big.
const TOO_BIG: [&str; 3] = ["request is too large", "larger than max", "Request entity too large"];

/// The fix for a user of whom [`credentials::awaits_binding`] holds.
pub const UNBOUND_ADMIN: &str = "kubeadm's admin.conf has its rights from the ClusterRoleBinding \
    kubeadm:cluster-admins, which kubeadm init makes late. Until then, or if it was deleted, use \
    kubeconfig: /etc/kubernetes/super-admin.conf on the first master.";

/// The failure that `response` stands for.
pub fn explain(target: &Target, response: &Response) -> Failure {
    explain_message(target, response.code, &response.message())
}

/// As [`explain`], for a message from which the caller has removed what must not be shown.
pub fn explain_message(target: &Target, code: u16, message: &str) -> Failure {
    let said = format!("{}.", message.trim_end_matches('.'));
    let answered = format!("{} answered {code}: {said}", target.address());
    let says = |words: &str| message.contains(words);
    match code {
        401 => credentials::rejected(target, OffsetDateTime::now_utc()).at(Stage::Auth),
        403 if says("because it is being terminated") => Failure::new(
            Cause::NamespaceTerminating,
            said,
            "Wait until the namespace is gone, then create it again.",
        )
        .at(Stage::Namespace),
        403 => forbidden(target, said),
        413 | 500 if code == 413 || TOO_BIG.into_iter().any(says) => Failure::new(
            Cause::TooLarge,
            said,
            "Split the object: the API server takes 3 MiB in a request, and etcd 1.5 MiB in an object.",
        ),
        400 | 405 | 422 => Failure::arguments(answered),
        500.. if says("failed calling webhook") || says("conversion webhook") => Failure::new(
            Cause::WebhookUnavailable,
            said,
            "Bring up the pods behind that webhook's Service, or remove its configuration if it is left over.",
        )
        .retry_until_deadline(),
        500.. if says("etcdserver:") || says("rpc error") => etcd_unavailable(answered),
        429 | 502.. => not_ready(answered).retry_until_deadline(),
        200..300 => not_an_object(target, code),
        300..400 => not_kubernetes(format!("{} answered {code}, a redirect. Credentials do not follow redirects.", target.address())),
        404 => not_kubernetes(answered),
        // The caller probes again, and goes on waiting if the server is not ready after all.
        _ => not_ready(answered).retry_briefly(),
    }
}

/// The user lacks a right.
pub fn forbidden(target: &Target, msg: String) -> Failure {
    let fix = "Have an administrator grant that right with a Role or ClusterRole and a binding, or use credentials that have it.";
    if credentials::awaits_binding(target) {
        return Failure::new(Cause::Forbidden, msg, UNBOUND_ADMIN).retry_until_deadline();
    }
    // A grant made on one server takes a moment to reach the others.
    Failure::new(Cause::Forbidden, msg, fix).retry_briefly()
}

/// The API server cannot use its etcd.
pub fn etcd_unavailable(msg: String) -> Failure {
    let fix = "Check that a majority of the etcd members are running, and that the API server can reach them.";
    Failure::new(Cause::EtcdUnavailable, msg, fix).at(Stage::Ready).retry_until_deadline()
}

/// The API server is up, and not fit to serve.
pub fn not_ready(msg: String) -> Failure {
    Failure::new(Cause::NotReady, msg, "Read the API server's log for what it is waiting on.")
        .at(Stage::Ready)
}

/// A success whose body is not what an API server sends, such as a proxy's `{}` or login page.
pub fn not_an_object(target: &Target, code: u16) -> Failure {
    let server = target.address();
    not_kubernetes(format!(
        "{server} answered {code} with something that is not a Kubernetes object."
    ))
}

fn not_kubernetes(msg: String) -> Failure {
    let fix =
        "Check that the server's URL, with its port and path, is that of a Kubernetes API server.";
    Failure::new(Cause::NotReady, msg, fix).at(Stage::Ready).retry_briefly()
}
