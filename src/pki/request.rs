//! What a certificate request (PKCS#10) asks for. Nothing in it is passed over.

use std::fmt;
use std::net::IpAddr;

use rustls::pki_types::CertificateSigningRequestDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::cri_attributes::ParsedCriAttribute;
use x509_parser::objects::{oid_registry, oid2abbrev};
use x509_parser::oid_registry::{OID_X509_COMMON_NAME, OID_X509_ORGANIZATION_NAME, Oid};
use x509_parser::prelude::{
    FromDer, GeneralName, ParsedExtension, X509CertificationRequest, X509Extension,
};
use x509_parser::public_key::PublicKey;

use super::ALGORITHMS;
use super::signature::weak_digest;

/// A subject alternative name of a type that names a machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostName {
    /// In lower case, and without a final dot.
    Dns(String),
    /// An address. IPv4 is never in its IPv6 form.
    Ip(IpAddr),
}

impl HostName {
    /// An address if `text` is one, and else a DNS name.
    pub fn parse(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::dns(text), Self::ip)
    }

    /// `name` as a DNS name, even if it looks like an address.
    pub fn dns(name: &str) -> Self {
        Self::Dns(name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase())
    }

    fn ip(address: IpAddr) -> Self {
        Self::Ip(address.to_canonical())
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dns(name) => write!(out, "DNS:{}", name.escape_debug()),
            Self::Ip(address) => write!(out, "IP:{address}"),
        }
    }
}

/// The content of a request.
#[derive(Clone, Debug, Default)]
pub struct SigningRequest {
    /// The subject's common names. Kubernetes takes the last as the user.
    pub common_names: Vec<String>,
    /// The subject's organisations, which Kubernetes takes as groups.
    pub groups: Vec<String>,
    /// The DNS names and addresses that it asks for.
    pub names: Vec<HostName>,
    /// Whether an extension asks for `clientAuth`.
    pub for_clients: bool,
    /// Whether an extension asks for `serverAuth`.
    pub for_servers: bool,
    /// All else that it asks for, in words.
    pub extras: Vec<String>,
    /// The size of its key, if that is RSA.
    pub rsa_bits: Option<usize>,
    /// The size of its key, if that is ECDSA.
    pub curve_bits: Option<usize>,
    /// The digest of its signature, if that is one that nobody accepts any more.
    pub weak_digest: Option<&'static str>,
    /// Whether its own key has signed it, by an algorithm that is still accepted.
    pub is_signed: bool,
}

impl SigningRequest {
    /// Reads a PEM text that holds one request. Of several, a signer might take another.
    pub fn parse(pem: &[u8]) -> Option<Self> {
        if str::from_utf8(pem).ok()?.matches("-----BEGIN").count() != 1 {
            return None;
        }
        let der = CertificateSigningRequestDer::from_pem_slice(pem).ok()?;
        let ([], parsed) = X509CertificationRequest::from_der(&der).ok()? else { return None };
        let info = &parsed.certification_request_info;
        let (key, signature) =
            (&info.subject_pki.subject_public_key.data, &parsed.signature_value.data);
        let mut request = Self {
            is_signed: (ALGORITHMS.all.iter())
                .any(|by| by.verify_signature(key, info.raw, signature).is_ok()),
            rsa_bits: match info.subject_pki.parsed() {
                Ok(PublicKey::RSA(key)) => Some(key.key_size()),
                _ => None,
            },
            curve_bits: match info.subject_pki.parsed() {
                Ok(PublicKey::EC(point)) => Some(point.key_size()),
                _ => None,
            },
            weak_digest: weak_digest(&parsed.signature_algorithm.algorithm),
            ..Self::default()
        };
        for part in info.subject.iter_attributes() {
            match (part.attr_type(), part.as_str().map(String::from)) {
                (oid, Ok(name)) if *oid == OID_X509_COMMON_NAME => request.common_names.push(name),
                (oid, Ok(group)) if *oid == OID_X509_ORGANIZATION_NAME => {
                    request.groups.push(group)
                }
                (oid, _) => request.extras.push(format!("{} in its subject", spelled(oid))),
            }
        }
        for attribute in info.iter_attributes() {
            match attribute.parsed_attribute() {
                ParsedCriAttribute::ExtensionRequest(asked) => {
                    asked.extensions.iter().for_each(|extension| request.extend(extension));
                }
                _ => request.extras.push(format!("the attribute {}", spelled(&attribute.oid))),
            }
        }
        Some(request)
    }

    fn extend(&mut self, extension: &X509Extension<'_>) {
        match extension.parsed_extension() {
            ParsedExtension::SubjectAlternativeName(alternative) => {
                for name in &alternative.general_names {
                    match host_name(name) {
                        Some(name) => self.names.push(name),
                        None => self.extras.push(described(name)),
                    }
                }
            }
            ParsedExtension::BasicConstraints(constraints) => {
                self.extras.extend(constraints.ca.then(|| "CA:TRUE".to_owned()));
            }
            ParsedExtension::ExtendedKeyUsage(usage)
                if usage.other.is_empty()
                    && !(usage.any || usage.code_signing || usage.email_protection)
                    && !(usage.time_stamping || usage.ocsp_signing) =>
            {
                self.for_clients |= usage.client_auth;
                self.for_servers |= usage.server_auth;
            }
            ParsedExtension::KeyUsage(usage) if !usage.key_cert_sign() && !usage.crl_sign() => {}
            ParsedExtension::SubjectKeyIdentifier(_) => {}
            _ => self.extras.push(format!("the extension {}", spelled(&extension.oid))),
        }
    }
}

fn host_name(name: &GeneralName<'_>) -> Option<HostName> {
    match *name {
        GeneralName::DNSName(name) => Some(HostName::dns(name)),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok().map(HostName::ip)
        }
        _ => None,
    }
}

fn described(name: &GeneralName<'_>) -> String {
    match name {
        GeneralName::RFC822Name(address) => format!("the email address {address:?}"),
        GeneralName::URI(uri) => format!("the URI {uri:?}"),
        _ => "an alternative name that is no DNS name or address".to_owned(),
    }
}

fn spelled(oid: &Oid<'_>) -> String {
    oid2abbrev(oid, oid_registry()).map_or_else(|_| oid.to_id_string(), String::from)
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};

    use super::*;

    const REQUEST: &str = "\
-----BEGIN CERTIFICATE REQUEST-----
MIHUMIGHAgEAMC8xFTATBgNVBAoMDHN5c3RlbTpub2RlczEWMBQGA1UEAwwNc3lz
dGVtOm5vZGU6YTAqMAUGAytlcAMhAM//Ih6oUPSVIVulloOYc8JTOLSoduIsex55
ftSPnZ/DoCUwIwYJKoZIhvcNAQkOMRYwFDASBgNVHREECzAJggFhhwTAAAIBMAUG
AytlcANBALJKjRPdlEI8GBq6Sm52rgo1MjEjmRi15NDIoSZr+WhVBMHVnyMBXIIj
l5ulqg0VQoiIOnQH5fVy6IHCsSUc+As=
-----END CERTIFICATE REQUEST-----
";

    /// An API server takes no request with a bad signature, so only this test can have one.
    #[test]
    fn no_altered_request_passes_for_signed() {
        let sound = SigningRequest::parse(REQUEST.as_bytes()).unwrap();
        assert!(sound.is_signed && sound.extras.is_empty());
        assert_eq!(sound.names, ["a", "192.0.2.1"].map(HostName::parse));
        let der = CertificateSigningRequestDer::from_pem_slice(REQUEST.as_bytes()).unwrap();
        let signed = X509CertificationRequest::from_der(&der).unwrap().1;
        let content = signed.certification_request_info.raw;
        let start = der.windows(content.len()).position(|part| part == content).unwrap();
        for place in start..start + content.len() {
            let mut altered = der.to_vec();
            altered[place] ^= 1;
            let text = BASE64_STANDARD.encode(altered);
            let pem = format!(
                "-----BEGIN CERTIFICATE REQUEST-----\n{text}\n-----END CERTIFICATE REQUEST-----\n"
            );
            assert!(
                SigningRequest::parse(pem.as_bytes()).is_none_or(|it| !it.is_signed),
                "{place}"
            );
        }
    }
}
