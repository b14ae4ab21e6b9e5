//! Signing with the keys that kubectl takes and ring does not: P-521, and small or large RSA.

use std::fmt;
use std::sync::Arc;

use p521::ecdsa::signature::Signer as _;
use p521::pkcs8::{DecodePrivateKey, EncodePublicKey};
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::sha2::Sha256;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer};
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};

/// The key in `der`, if it is of a kind that can sign a handshake.
pub fn load(der: &PrivateKeyDer<'_>) -> Option<Arc<dyn SigningKey>> {
    // Like Go, go by the content and not by the PEM label.
    let bytes = der.secret_der();
    if let Ok(usual) = any_supported_type(PrivateKeyDer::try_from(bytes).as_ref().unwrap_or(der)) {
        return Some(usual);
    }
    let rsa = rsa::PrivateKey::from_pkcs1_der(bytes).ok();
    Some(Arc::new(match rsa.or_else(|| rsa::PrivateKey::from_pkcs8_der(bytes).ok()) {
        Some(key) => Unusual::Rsa(Arc::new(key)),
        None => Unusual::P521(Arc::new(p521::SecretKey::from_der(bytes).ok()?)),
    }))
}

#[derive(Clone)]
enum Unusual {
    Rsa(Arc<rsa::PrivateKey>),
    P521(Arc<p521::SecretKey>),
}

impl fmt::Debug for Unusual {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.algorithm().fmt(out)
    }
}

impl SigningKey for Unusual {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        let own: &[SignatureScheme] = match self {
            Self::Rsa(_) => &[SignatureScheme::RSA_PSS_SHA256, SignatureScheme::RSA_PKCS1_SHA256],
            Self::P521(_) => &[SignatureScheme::ECDSA_NISTP521_SHA512],
        };
        let &scheme = own.iter().find(|scheme| offered.contains(scheme))?;
        Some(Box::new(Chosen(self.clone(), scheme)))
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        let encoded = match self {
            Self::Rsa(key) => key.to_public_key().to_public_key_der(),
            Self::P521(key) => key.public_key().to_public_key_der(),
        };
        encoded.ok().map(|encoded| encoded.into_vec().into())
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        match self {
            Self::Rsa(_) => SignatureAlgorithm::RSA,
            Self::P521(_) => SignatureAlgorithm::ECDSA,
        }
    }
}

#[derive(Debug)]
struct Chosen(Unusual, SignatureScheme);

impl Signer for Chosen {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature = match self {
            Self(Unusual::Rsa(key), SignatureScheme::RSA_PSS_SHA256) => {
                key.pss_sign::<Sha256>(message).ok()
            }
            Self(Unusual::Rsa(key), _) => key.pkcs1v15_sign::<Sha256>(message).ok(),
            Self(Unusual::P521(key), _) => p521::ecdsa::SigningKey::from(&**key)
                .try_sign(message)
                .ok()
                .map(|signature: p521::ecdsa::Signature| signature.to_der().as_bytes().to_vec()),
        };
        signature.ok_or_else(|| Error::General("the client's key cannot sign".to_owned()))
    }

    fn scheme(&self) -> SignatureScheme {
        self.1
    }
}
