//! Accepts the server certificates that kubectl accepts, and says why it refuses the others.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::verify_tls13_signature_with_raw_key;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};
use time::OffsetDateTime;

use crate::base::failure::Failure;
use crate::client::diagnosis::server_certificate::{Fault, explain};
use crate::kubeconfig::Target;
use crate::pki::{self, ALGORITHMS, Certificate};

/// The failure with which our verifier ended a handshake, if it did.
pub fn verdict(error: &Error) -> Option<Failure> {
    match error {
        Error::InvalidCertificate(CertificateError::Other(other)) => {
            other.0.downcast_ref().cloned()
        }
        _ => None,
    }
}

#[derive(Debug)]
pub struct Verifier {
    target: Arc<Target>,
    /// The target's own CAs.
    trusted: Vec<Certificate>,
    system: RootCertStore,
}

impl Verifier {
    pub fn new(target: &Arc<Target>, with_system_cas: bool) -> Result<Self, Failure> {
        let mut verifier =
            Self { target: target.clone(), trusted: Vec::new(), system: RootCertStore::empty() };
        if target.insecure {
            return Ok(verifier);
        }
        if let Some(ca) = &target.ca {
            verifier.trusted = pki::certificates(ca)?;
        }
        if with_system_cas {
            let found = rustls_native_certs::load_native_certs().certs;
            verifier.system.add_parsable_certificates(found);
        }
        Ok(verifier)
    }

    fn check(
        &self,
        leaf: &Certificate,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: OffsetDateTime,
    ) -> Result<(), Fault> {
        // Path building would take any certificate as a root, expired or not a CA. Go does not.
        let mut cas = self.trusted.iter().filter(|ca| ca.is_ca && ca.is_current(now));
        let pinned = self.trusted.iter().any(|pinned| pinned.der == leaf.der);
        let parsed = || ParsedCertificate::try_from(&leaf.der);
        if !leaf.is_current(now) {
            return Err(Fault::Dates);
        } else if leaf.is_ca && !pinned {
            // It also refuses CA:TRUE in a server's own certificate, which openssl req -x509 adds.
            let vouches = |ca: &Certificate| {
                !ca.constrains_names && leaf.names_as_issuer(ca) && leaf.is_signed_by(ca)
            };
            if leaf.weak_digest.is_some() || !cas.any(vouches) {
                return Err(Fault::Issuer);
            }
        } else if !pinned {
            let mut roots = self.system.clone();
            roots.add_parsable_certificates(cas.map(|ca| ca.der.clone()));
            let (now, all) = (UnixTime::now(), ALGORITHMS.all);
            verify_server_cert_signed_by_trust_anchor(&parsed()?, &roots, intermediates, now, all)?;
        }
        if !leaf.for_servers {
            return Err(Error::from(CertificateError::InvalidPurpose).into());
        } else if leaf.names.is_empty() {
            return Err(Fault::Name);
        }
        Ok(verify_server_name(&parsed()?, name)?)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        use CertificateError::*;
        match error {
            Error::InvalidCertificate(error) => match error {
                Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. } => {
                    Self::Dates
                }
                NotValidForName | NotValidForNameContext { .. } => Self::Name,
                UnknownIssuer
                | BadSignature
                | UnsupportedSignatureAlgorithmContext { .. }
                | UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => Self::Issuer,
                InvalidPurpose | InvalidPurposeContext { .. } => {
                    Self::Other("its extended key usage lacks serverAuth".to_owned())
                }
                other => Self::Other(other.to_string()),
            },
            other => Self::Other(other.to_string()),
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.target.insecure {
            return Ok(ServerCertVerified::assertion());
        }
        let now = OffsetDateTime::now_utc();
        let own = Certificate::parse(leaf);
        let checked = match &own {
            Some(own) => self.check(own, intermediates, name, now),
            None => Err(Fault::Other("it cannot be read".to_owned())),
        };
        checked.map(|()| ServerCertVerified::assertion()).map_err(|fault| {
            let chain: Vec<Certificate> = own
                .into_iter()
                .chain(intermediates.iter().filter_map(Certificate::parse))
                .collect();
            let failure = explain(&self.target, &self.trusted, &chain, fault, now);
            CertificateError::Other(OtherError(Arc::new(failure))).into()
        })
    }

    // rustls's own checks of a handshake parse the certificate again, and refuse X.509 v1.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let signer = Certificate::parse(certificate).ok_or(CertificateError::BadEncoding)?;
        let named = ALGORITHMS.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        named
            .filter(|(_, algorithms)| signer.has_signed(message, signed.signature(), algorithms))
            .map(|_| HandshakeSignatureValid::assertion())
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let signer = Certificate::parse(certificate).ok_or(CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(
            message,
            &signer.public_key().into(),
            signed,
            &ALGORITHMS,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        ALGORITHMS.supported_schemes()
    }
}
