//! Private keys.

use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;

use super::certificates;
use crate::failure::{Cause, Failure};
use crate::kubeconfig::{Identity, invalid};

/// A certificate and its key, ready for TLS.
///
/// It is built by hand because rustls's own check refuses X.509 v1, which microk8s issues.
pub fn certified_key(identity: &Identity) -> Result<CertifiedKey, Failure> {
    let chain = certificates(&identity.certificate)?;
    let source = &identity.key.source;
    let der = PrivateKeyDer::from_pem_slice(&identity.key.bytes).map_err(|_| {
        invalid(
            format!("There is no unencrypted PEM private key in {source}."),
            "Give a PKCS#1, PKCS#8 or SEC1 key without a passphrase.",
        )
    })?;
    let key = any_supported_type(&der).map_err(|_| {
        invalid(
            format!("The key in {source} is of a kind that Muster cannot sign with."),
            "Issue the certificate with an RSA key of 2048 to 4096 bits, or a P-256, P-384 or Ed25519 key.",
        )
    })?;
    if key.public_key().is_some_and(|public| *public != *chain[0].public_key()) {
        let (name, file) = (&chain[0].subject, &identity.certificate.source);
        return Err(Failure::new(
            Cause::ClientKeyMismatch,
            format!(
                "The key in {source} does not belong to the certificate for {name:?} in {file}."
            ),
            "Take the certificate and the key from the same issue: one of them was replaced alone.",
        )
        .doubtful());
    }
    Ok(CertifiedKey::new(chain.into_iter().map(|link| link.der).collect(), key))
}
