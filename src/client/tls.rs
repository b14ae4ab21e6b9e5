//! TLS settings for a target, with a verifier that says why it refuses.

use std::sync::Arc;

use rustls::client::ResolvesClientCert;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, RootCertStore,
    SignatureScheme,
};
use time::OffsetDateTime;

use crate::diagnosis::server_certificate::{Fault, explain};
use crate::failure::Failure;
use crate::kubeconfig::{Observed, Target};
use crate::pki::{self, Certificate};

pub fn config(target: &Arc<Target>) -> Result<Arc<ClientConfig>, Failure> {
    // ring lacks post-quantum key exchange, but aws-lc would add a large C library to every upload.
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = Verifier::new(target, provider.signature_verification_algorithms)?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Failure::internal)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let key = target.credentials.identity.as_ref().map(pki::certified_key).transpose()?;
    let presenter = Presenter { key: key.map(Arc::new), observed: target.observed.clone() };
    let mut config = builder.with_client_cert_resolver(Arc::new(presenter));
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    // A resumed session would skip the certificate, and after a restart it may be another.
    config.resumption = rustls::client::Resumption::disabled();
    Ok(Arc::new(config))
}

/// The failure with which our verifier ended a handshake, if it did.
pub fn verdict(error: &Error) -> Option<Failure> {
    match error {
        Error::InvalidCertificate(CertificateError::Other(other)) => {
            other.0.downcast_ref().cloned()
        }
        _ => None,
    }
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

#[derive(Debug)]
struct Verifier {
    target: Arc<Target>,
    /// The target's own CAs. Empty when the system's are used.
    trusted: Vec<Certificate>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn new(target: &Arc<Target>, algorithms: WebPkiSupportedAlgorithms) -> Result<Self, Failure> {
        let mut roots = RootCertStore::empty();
        let trusted = target.ca.as_ref().map(pki::certificates).transpose()?.unwrap_or_default();
        roots.add_parsable_certificates(trusted.iter().map(|ca| ca.der.clone()));
        if target.ca.is_none() && !target.insecure {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        Ok(Self { target: target.clone(), trusted, roots, algorithms })
    }

    fn check(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<(), Error> {
        let parsed = ParsedCertificate::try_from(leaf)?;
        match self.trusted.iter().find(|pinned| pinned.der == *leaf) {
            // A pinned certificate may say CA:TRUE, which path building refuses in a server's.
            Some(pinned) => match OffsetDateTime::now_utc() {
                now if now > pinned.not_after => Err(CertificateError::Expired)?,
                now if now < pinned.not_before => Err(CertificateError::NotValidYet)?,
                _ => {}
            },
            None => verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            )?,
        }
        verify_server_name(&parsed, name)
    }
}

fn fault(error: &Error) -> Fault {
    use CertificateError::*;
    match error {
        Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. },
        ) => Fault::Dates,
        Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => Fault::Name,
        Error::InvalidCertificate(UnknownIssuer | BadSignature) => Fault::Issuer,
        other => Fault::Other(other.to_string()),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.target.insecure {
            return Ok(ServerCertVerified::assertion());
        }
        let Err(error) = self.check(leaf, intermediates, name, now) else {
            return Ok(ServerCertVerified::assertion());
        };
        let chain: Vec<Certificate> =
            [leaf].into_iter().chain(intermediates).filter_map(Certificate::parse).collect();
        let failure =
            explain(&self.target, &self.trusted, &chain, fault(&error), OffsetDateTime::now_utc());
        Err(CertificateError::Other(OtherError(Arc::new(failure))).into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
