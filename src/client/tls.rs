//! TLS settings for a target.

use std::sync::Arc;

use rustls::client::{ResolvesClientCert, Resumption};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, SignatureScheme};

use super::verifier::Verifier;
use crate::base::failure::Failure;
use crate::kubeconfig::{Observed, Target};
use crate::pki;

/// The settings for a connection to `target` itself.
pub fn config(target: &Arc<Target>) -> Result<Arc<ClientConfig>, Failure> {
    let mut config = trusting(Verifier::new(target, target.ca.is_none())?, target)?;
    // An API server ends a stranger's HTTP/2 connection after each answer.
    if !target.credentials.is_empty() {
        config.alpn_protocols.push(b"h2".to_vec());
    }
    config.alpn_protocols.push(b"http/1.1".to_vec());
    Ok(Arc::new(config))
}

/// The settings for an https proxy, whose CA may be the cluster's or one of the system's.
pub fn proxy_config(proxy: &Arc<Target>) -> Result<Arc<ClientConfig>, Failure> {
    trusting(Verifier::new(proxy, true)?, proxy).map(Arc::new)
}

fn trusting(verifier: Verifier, target: &Target) -> Result<ClientConfig, Failure> {
    let key = target.credentials.identity.as_ref().map(pki::certified_key).transpose()?;
    let presenter = Presenter { key: key.map(Arc::new), observed: target.observed.clone() };
    let mut config = ClientConfig::builder_with_provider(Arc::new(pki::provider()))
        .with_safe_default_protocol_versions()
        .map_err(Failure::internal)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_client_cert_resolver(Arc::new(presenter));
    // A resumed session would skip the certificate, and after a restart it may be another.
    config.resumption = Resumption::disabled();
    Ok(config)
}

/// Shows the client's certificate whatever CAs the server names, as kubectl does, and notes them.
#[derive(Debug)]
struct Presenter {
    key: Option<Arc<CertifiedKey>>,
    observed: Observed,
}

impl ResolvesClientCert for Presenter {
    fn resolve(&self, cas: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let names = cas.iter().copied().filter_map(pki::distinguished_name);
        self.observed.note_client_cas(names.collect());
        self.key.clone()
    }

    fn has_certs(&self) -> bool {
        self.key.is_some()
    }
}
