//! What the cluster says of this host's own Node.

use std::time::SystemTime;

use http::Method;
use serde_json::Value;

use super::finding::{Area, Section, Severity};
use super::kubelet::Survey;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::client::{Client, Request};
use crate::host::{hostname, names};
use crate::kubeconfig::{Options, Target};
use crate::node::csr::{self, Purpose, Standing};
use crate::pki;
use crate::wait::objects::condition;

/// `client` is there if the API server is ready.
pub async fn examine(kubelet: &Survey, client: Option<&Client>) -> Section {
    let skipped = |why: &str| Section::skipped(Area::Node, why);
    let Some(name) = node_name(kubelet) else { return skipped("this host has not joined") };
    let Some(client) = client else { return skipped("no API server is ready") };
    let own = kubelets_target(kubelet);
    if own.as_ref().is_some_and(|own| is_another_cluster(own, client.target())) {
        return skipped("the kubelet belongs to another cluster than the one that was asked");
    }
    let mut answer = ask(client, &name).await;
    if let (Err(Failure { cause: Cause::Forbidden, .. }), Some(own)) = (&answer, own) {
        answer = async { ask(&Client::new(own).await?, &name).await }.await;
    }
    let (node, requests) = match answer {
        Ok(found) => found,
        Err(failure) => return skipped(&format!("{name} cannot be read ({})", failure.cause)),
    };
    let section = Section::new(Area::Node, format!("{name} is Ready"));
    match node {
        Some(node) => section.with(Severity::Error, not_ready(&name, &node)),
        None if kubelet.is_installed() => section.with(Severity::Error, [missing(&name, client)]),
        None => section.with(Severity::Warning, [missing(&name, client)]),
    }
    .with(Severity::Warning, pending(&name, &requests))
}

/// A kubelet that has no kubeconfig runs static pods alone, and has no Node.
fn node_name(Survey { process, credential, .. }: &Survey) -> Option<String> {
    credential.as_ref().and_then(|credential| credential.node.clone()).or_else(|| {
        let process = process.as_ref().filter(|process| !process.is_named_elsewhere())?;
        let name = process.told_name().map_or_else(hostname::running_name, String::from);
        let registers = credential.is_some() || process.kubeconfig().is_some();
        registers.then(|| names::as_kubelet_reads(&name))
    })
}

fn kubelets_target(kubelet: &Survey) -> Option<Target> {
    let file = &kubelet.credential.as_ref()?.file;
    // k3s and RKE2 keep the kubeconfig beside the certificate.
    [file.clone(), file.with_file_name("kubelet.kubeconfig")].iter().find_map(|file| {
        let options = Options { kubeconfig: Some(file.to_str()?.into()), ..Options::default() };
        options.resolve_stored(SystemTime::now()).ok()
    })
}

/// One cluster has many addresses, so it is known by its CA.
fn is_another_cluster(one: &Target, other: &Target) -> bool {
    let keys = |target: &Target| {
        let cas = pki::certificates(target.ca.as_ref()?).ok()?;
        Some(Vec::from_iter(cas.iter().map(pki::Certificate::public_key)))
    };
    keys(one)
        .zip(keys(other))
        .is_some_and(|(one, other)| !one.iter().any(|key| other.contains(key)))
}

/// The Node, and those of its certificate requests that this user may see.
async fn ask(client: &Client, name: &str) -> Result<(Option<Value>, Vec<csr::Request>), Failure> {
    let node = Request::new(Method::GET, ["api", "v1", "nodes", name]);
    let nodes = [name.to_owned()];
    let (node, requests) = tokio::join!(client.find(&node), csr::Request::list(client, &nodes));
    Ok((node?, requests.into_iter().flatten().map(|(_, request)| request).collect()))
}

fn missing(name: &str, client: &Client) -> Failure {
    let msg = format!(
        "The Node {name}, which is this host's, does not exist at {}. Its kubelet has not registered it, or it was deleted.",
        client.target().address()
    );
    let fix = "Restart the kubelet, which registers its Node when it starts. If none appears, its log says why.";
    Failure::new(Cause::ObjectMissing, msg, fix).with("node", name)
}

fn not_ready(name: &str, node: &Value) -> Option<Failure> {
    if condition::is_true(node, "Ready") {
        return None;
    }
    let ready = condition::find(node, "Ready").unwrap_or(&Value::Null);
    let fix = match ready.text("/status") {
        "False" if ready.text("/message").contains("NetworkReady=false") => {
            "Install a network plugin (CNI), or find out why its pod does not run on this Node."
        }
        "False" => "Correct what the kubelet reports there. Its log has the details.",
        _ => {
            "Check that the kubelet runs, and read its log for why it cannot reach the API server."
        }
    };
    let why = condition::describe(node, "Ready");
    let msg = format!("The Node {name} is NotReady: {}.", why.trim_end_matches('.'));
    Some(Failure::new(Cause::ObjectNotReady, msg, fix).with("node", name))
}

/// A kubelet asks anew at each start and waits only for its last request.
fn pending(name: &str, oldest_first: &[csr::Request]) -> Option<Failure> {
    let own =
        oldest_first.iter().filter(|it| it.requester().strip_prefix("system:node:") == Some(name));
    let last = own.rev().find(|request| request.purpose() == Some(Purpose::Serving));
    let request = last.filter(|last| last.standing() == Standing::Pending)?.name();
    let msg = format!(
        "The kubelet's request {request} for a serving certificate is pending. Without that certificate, kubectl logs, exec and top fail for the Node {name}."
    );
    let fix = format!("Approve it with muster.cluster.kube_csr and nodes: [{name}].");
    Some(Failure::new(Cause::ObjectNotReady, msg, fix).with("node", name).with("request", request))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_last_serving_request_counts() {
        let request = |name: &str, signer: &str, conditions: Value| {
            csr::Request::of(json!({
                "metadata": {"name": name},
                "spec": {"signerName": format!("kubernetes.io/{signer}"), "username": "system:node:a"},
                "status": {"conditions": conditions},
            }))
        };
        let requests = [
            request("first", "kubelet-serving", Value::Null),
            request("second", "kubelet-serving", json!([{"type": "Approved"}])),
            request("client", "kube-apiserver-client-kubelet", Value::Null),
        ];
        assert_eq!(pending("a", &requests[..1]).unwrap().details["request"], "first");
        assert_eq!(pending("a", &requests), None);
        assert_eq!(pending("b", &requests[..1]), None);
    }
}
