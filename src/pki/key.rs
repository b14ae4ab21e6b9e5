//! Private keys.

use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;

use super::{Identity, Material, certificates, pem, signer};
use crate::base::failure::{Cause, Failure, Stage};

/// A certificate and its key, ready for TLS.
///
/// It is built by hand because rustls's own check refuses X.509 v1, which microk8s issues.
pub fn certified_key(identity: &Identity) -> Result<CertifiedKey, Failure> {
    let chain = certificates(&identity.certificate)?;
    let source = &identity.key.source;
    let key = signer::load(&private_key(&identity.key)?).ok_or_else(|| {
        Failure::kubeconfig(
            format!(
                "The key in {source} is damaged, or is none of RSA (1024 to 8192 bits), ECDSA \
                 (P-256, P-384 or P-521, by name) and Ed25519."
            ),
            "Issue the certificate again with a key of one of those kinds.",
        )
    })?;
    if key.public_key().is_some_and(|public| *public != *chain[0].public_key()) {
        let (name, file) = (&chain[0].subject, &identity.certificate.source);
        let later = |public: &[u8]| chain.iter().any(|link| link.public_key() == public);
        let fix = match key.public_key().is_some_and(|public| later(&public)) {
            true => "The key belongs to a later certificate in that chain: put that one first.",
            false => {
                "Take the certificate and the key from the same issue: one of them was replaced alone."
            }
        };
        let msg = format!(
            "The key in {source} does not belong to the certificate for {name:?} in {file}."
        );
        return Err(Failure::new(Cause::ClientKeyMismatch, msg, fix)
            .at(Stage::Tls)
            .retry_briefly());
    }
    Ok(CertifiedKey::new(chain.into_iter().map(|link| link.der).collect(), key))
}

/// The SubjectPublicKeyInfo of the first private key in a PEM file, if that can be read.
pub fn public_key(key: &Material) -> Option<Vec<u8>> {
    Some(signer::load(&private_key(key).ok()?)?.public_key()?.to_vec())
}

fn private_key(key: &Material) -> Result<PrivateKeyDer<'static>, Failure> {
    let text = pem::tidy(&key.bytes);
    PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(|_| {
        let (form, fix) = if text.contains("ENCRYPTED") {
            (
                "is encrypted with a passphrase",
                "Give a copy without one (openssl pkey -in KEY -out COPY), readable by its owner alone.",
            )
        } else if text.contains("BEGIN OPENSSH") {
            ("is an OpenSSH key", "Give the PEM key with which the certificate was requested.")
        } else if pem::is_binary(&key.bytes) {
            (
                "is binary (DER or PKCS#12), not PEM",
                "Convert it with openssl pkey -inform der, or openssl pkcs12 -nodes.",
            )
        } else {
            ("is not a whole PEM private key", "Give a PKCS#1, PKCS#8 or SEC1 key, copied whole.")
        };
        Failure::kubeconfig(format!("The key in {} {form}.", key.source), fix)
    })
}
