//! What a certificate says.

use std::net::IpAddr;

use rustls::client::verify_server_name;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm};
use rustls::server::ParsedCertificate;
use time::OffsetDateTime;
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate, X509Name, X509Version};

use super::signature::weak_digest;
use super::{ALGORITHMS, pem};
use crate::base::failure::Failure;
use crate::pki::Material;

/// A certificate, with the facts that explain why it is refused.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// Its encoding.
    pub der: CertificateDer<'static>,
    /// The subject's common name, or else its whole name.
    pub subject: String,
    /// The issuer's common name, or else its whole name.
    pub issuer: String,
    /// The subject's organisations, which Kubernetes takes as groups.
    pub groups: Vec<String>,
    /// The DNS names and addresses that it is valid for.
    pub names: Vec<String>,
    /// When it becomes valid.
    pub not_before: OffsetDateTime,
    /// When it expires.
    pub not_after: OffsetDateTime,
    /// Whether its extended key usage, if it has one, allows `clientAuth`.
    pub for_clients: bool,
    /// Whether its extended key usage, if it has one, allows `serverAuth`.
    pub for_servers: bool,
    /// Whether it may issue certificates. X.509 v1 has no way to say, so those may.
    pub is_ca: bool,
    /// Whether it limits the names that it may vouch for.
    pub constrains_names: bool,
    /// The digest of its signature, if that is one that nobody accepts any more.
    pub weak_digest: Option<&'static str>,
}

impl Certificate {
    /// Reads one certificate.
    pub fn parse(der: &CertificateDer<'_>) -> Option<Self> {
        let (_, parsed) = X509Certificate::from_der(der).ok()?;
        let alternative = parsed.subject_alternative_name().ok().flatten();
        let organisations = parsed.subject().iter_organization();
        let usage = parsed.extended_key_usage().ok().flatten().map(|usage| usage.value);
        Some(Self {
            der: der.clone().into_owned(),
            subject: short_name(parsed.subject()),
            issuer: short_name(parsed.issuer()),
            groups: organisations.filter_map(|name| name.as_str().ok().map(String::from)).collect(),
            names: alternative
                .iter()
                .flat_map(|all| &all.value.general_names)
                .filter_map(host)
                .collect(),
            not_before: parsed.validity().not_before.to_datetime(),
            not_after: parsed.validity().not_after.to_datetime(),
            for_clients: usage.is_none_or(|usage| usage.any || usage.client_auth),
            for_servers: usage.is_none_or(|usage| usage.any || usage.server_auth),
            is_ca: parsed.is_ca() || parsed.version() == X509Version::V1,
            constrains_names: !matches!(parsed.name_constraints(), Ok(None)),
            weak_digest: weak_digest(&parsed.signature_algorithm.algorithm),
        })
    }

    /// Its names with their types, as openssl takes them: `DNS:kubernetes`, `IP:10.96.0.1`.
    pub fn typed_names(&self) -> Vec<String> {
        let Ok((_, own)) = X509Certificate::from_der(&self.der) else { return Vec::new() };
        let typed = |name: &GeneralName<'_>| {
            let kind = if matches!(name, GeneralName::IPAddress(_)) { "IP" } else { "DNS" };
            Some(format!("{kind}:{}", host(name)?))
        };
        let alternative = own.subject_alternative_name().ok().flatten();
        alternative.iter().flat_map(|all| &all.value.general_names).filter_map(typed).collect()
    }

    /// Whether `ca` has the name that this certificate gives as its issuer.
    pub fn names_as_issuer(&self, ca: &Self) -> bool {
        self.compare(ca, |own, ca| own.issuer().as_raw() == ca.subject().as_raw())
    }

    /// Whether the key of `ca` signed this certificate.
    pub fn is_signed_by(&self, ca: &Self) -> bool {
        // x509-parser knows SHA-1 and not P-521, and our own algorithms the other way round.
        self.compare(ca, |own, ca| own.verify_signature(Some(ca.public_key())).is_ok())
            || X509Certificate::from_der(&self.der).is_ok_and(|(_, own)| {
                ca.has_signed(
                    own.tbs_certificate.as_ref(),
                    &own.signature_value.data,
                    ALGORITHMS.all,
                )
            })
    }

    /// Whether this certificate's key made `signature` of `message`, by one of `algorithms`.
    pub fn has_signed(
        &self,
        message: &[u8],
        signature: &[u8],
        algorithms: &[&dyn SignatureVerificationAlgorithm],
    ) -> bool {
        X509Certificate::from_der(&self.der).is_ok_and(|(_, own)| {
            let key = &own.public_key().subject_public_key.data;
            algorithms.iter().any(|by| by.verify_signature(key, message, signature).is_ok())
        })
    }

    /// Whether `now` is within its dates.
    pub fn is_current(&self, now: OffsetDateTime) -> bool {
        (self.not_before..=self.not_after).contains(&now)
    }

    /// Whether it is valid for `host`, a DNS name or an address.
    pub fn covers(&self, host: &str) -> bool {
        match (ParsedCertificate::try_from(&self.der), ServerName::try_from(host)) {
            (Ok(parsed), Ok(name)) => verify_server_name(&parsed, &name).is_ok(),
            // That parser refuses some certificates that kubectl takes.
            _ => self.names.iter().any(|name| name.eq_ignore_ascii_case(host)),
        }
    }

    /// Its SubjectPublicKeyInfo.
    pub fn public_key(&self) -> Vec<u8> {
        X509Certificate::from_der(&self.der)
            .map(|(_, own)| own.public_key().raw.to_vec())
            .unwrap_or_default()
    }

    fn compare(&self, other: &Self, test: fn(&X509Certificate, &X509Certificate) -> bool) -> bool {
        match (X509Certificate::from_der(&self.der), X509Certificate::from_der(&other.der)) {
            (Ok((_, own)), Ok((_, other))) => test(&own, &other),
            _ => false,
        }
    }
}

/// Every certificate in a PEM file. There must be one.
pub fn certificates(file: &Material) -> Result<Vec<Certificate>, Failure> {
    let found: Vec<Certificate> = CertificateDer::pem_slice_iter(pem::tidy(&file.bytes).as_bytes())
        .filter_map(|der| Certificate::parse(&der.ok()?))
        .collect();
    if found.is_empty() {
        let (form, fix) = match pem::is_binary(&file.bytes) {
            true => (
                ": it is binary (DER or PKCS#12)",
                "Convert it with openssl x509 -inform der, or openssl pkcs12.",
            ),
            false => (
                "",
                "Give a certificate that starts with -----BEGIN CERTIFICATE-----, copied whole.",
            ),
        };
        return Err(Failure::kubeconfig(
            format!("There is no PEM certificate in {}{form}.", file.source),
            fix,
        ));
    }
    Ok(found)
}

/// A moment as messages show it.
pub fn date(moment: OffsetDateTime) -> String {
    format!("{} {:02}:{:02} UTC", moment.date(), moment.hour(), moment.minute())
}

/// An encoded distinguished name as messages show it.
pub fn distinguished_name(der: &[u8]) -> Option<String> {
    X509Name::from_der(der).ok().map(|(_, name)| short_name(&name))
}

fn short_name(name: &X509Name<'_>) -> String {
    let common = name.iter_common_name().next().and_then(|common| common.as_str().ok());
    common.map_or_else(|| name.to_string(), String::from)
}

fn host(name: &GeneralName<'_>) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            let address = v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from));
            address.ok().map(|address| address.to_string())
        }
        _ => None,
    }
}
