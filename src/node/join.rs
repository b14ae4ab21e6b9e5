//! Where `kubeadm join` finds a cluster, and how it knows it.

use ring::digest::{SHA256, digest};
use url::Url;

use crate::base::failure::{Cause, Failure, Stage};
use crate::cluster::ClusterInfo;
use crate::kubeconfig::{Target, is_local};
use crate::pki::{self, Certificate};

/// All that a join needs but a token.
pub struct Join {
    server: Url,
    /// The hash of each CA's public key.
    pub pins: Vec<String>,
    has_info: bool,
}

impl Join {
    /// `info` comes before `target`: it is what a joining node checks, and then goes by.
    pub fn new(target: &Target, info: Option<&ClusterInfo>) -> Self {
        let published = info.and_then(|info| info.server.as_ref());
        let mut public = published.into_iter().chain([&target.server]).filter(|url| !is_local(url));
        let server = public.next().or(published).unwrap_or(&target.server).clone();
        let cas = match info.filter(|info| !info.cas.is_empty()) {
            Some(info) => info.cas.clone(),
            None => target.ca.iter().flat_map(pki::certificates).flatten().collect(),
        };
        Self { server, pins: cas.iter().map(pin).collect(), has_info: info.is_some() }
    }

    /// The line as kubeadm prints it. There is none without a CA to pin.
    pub fn command(&self, token: &str) -> Option<String> {
        let endpoint = self.endpoint();
        // The line is for a shell, and a URL's host may hold `;` or `$`.
        let is_plain = endpoint.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c));
        let endpoint = if is_plain { endpoint } else { shlex::try_quote(&endpoint).ok()?.into() };
        let pins = self.pins.iter().map(|pin| format!(" --discovery-token-ca-cert-hash {pin}"));
        let line = format!("kubeadm join {endpoint} --token {token}{}", String::from_iter(pins));
        (!self.pins.is_empty()).then_some(line)
    }

    /// Why the line will not work on another host, if that can be seen.
    pub fn warning(&self) -> Option<String> {
        let lack = if self.pins.is_empty() {
            "Neither cluster-info nor the task's kubeconfig has a CA, so there is no join_command."
        } else if !self.has_info {
            "No ConfigMap kube-public/cluster-info can be read, and kubeadm join needs one. \
             kubeadm init phase bootstrap-token makes it."
        } else if is_local(&self.server) {
            "join_command names a loopback address, as cluster-info and the task's kubeconfig do. \
             No other host can join until cluster-info has the public endpoint."
        } else {
            return None;
        };
        Some(lack.to_owned())
    }

    fn endpoint(&self) -> String {
        let port = self.server.port_or_known_default().unwrap_or(443);
        format!("{}:{port}", self.server.host_str().unwrap_or_default())
    }
}

/// `cluster-info` is not signed for the token `id` yet.
pub fn unsigned(id: &str) -> Failure {
    Failure::new(
        Cause::ObjectNotReady,
        format!(
            "ConfigMap kube-public/cluster-info is not signed for the token {id}, so kubeadm join \
             would refuse it."
        ),
        "Check that kube-controller-manager is running, with --controllers=*,bootstrapsigner. The \
         signer is off by default.",
    )
    .at(Stage::Objects)
    .retry_until_deadline()
}

fn pin(ca: &Certificate) -> String {
    let hash = digest(&SHA256, &ca.public_key());
    hash.as_ref().iter().fold("sha256:".to_owned(), |text, byte| text + &format!("{byte:02x}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_endpoint_always_has_a_port_and_is_one_word() {
        for (url, word) in [
            ("https://api.example.org/", "api.example.org:443"),
            ("https://[fd00::1]:6443", "[fd00::1]:6443"),
            ("https://a;b:6443", "'a;b:6443'"),
        ] {
            let join =
                Join { server: url.parse().unwrap(), pins: vec!["p".into()], has_info: true };
            let line = format!("kubeadm join {word} --token t --discovery-token-ca-cert-hash p");
            assert_eq!(join.command("t"), Some(line));
        }
    }
}
