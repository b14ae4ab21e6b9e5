//! Checking signatures: ring's algorithms, and the few more that kubectl takes.

use std::sync::LazyLock;

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use ring::{digest, signature as by_ring};
use rsa::pkcs1::DecodeRsaPublicKey;
use rsa::sha2::{Sha256, Sha384, Sha512};
use rustls::SignatureScheme;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use x509_parser::oid_registry::Oid;

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

/// The size of a signature by the smallest RSA key that ring takes.
const RSA_2048_BYTES: usize = 256;

/// The ciphers and key exchanges on offer.
pub fn provider() -> CryptoProvider {
    // ring lacks post-quantum key exchange, but aws-lc would add a large C library to every upload.
    #[allow(deprecated)]
    rustls::crypto::ring::default_provider()
}

/// Every signature algorithm that is accepted, in certificates and in handshakes.
pub static ALGORITHMS: LazyLock<WebPkiSupportedAlgorithms> = LazyLock::new(|| {
    let standard = provider().signature_verification_algorithms;
    // Of the algorithms that fit a key only the first is tried, so ours for RSA go first.
    let all = RSA.iter().map(|rsa| rsa as Algorithm).chain(standard.all.iter().copied());
    let all = all.chain(ECDSA.iter().map(|ecdsa| ecdsa as Algorithm));
    let mapping = standard.mapping.iter().map(|&(scheme, algorithms)| {
        match RSA.iter().find(|rsa| rsa.scheme == scheme) {
            Some(rsa) => (scheme, &*vec![rsa as Algorithm].leak()),
            None => (scheme, algorithms),
        }
    });
    let p521 = (SignatureScheme::ECDSA_NISTP521_SHA512, &*vec![&ECDSA[0] as Algorithm].leak());
    WebPkiSupportedAlgorithms {
        all: all.collect::<Vec<_>>().leak(),
        mapping: mapping.chain([p521]).collect::<Vec<_>>().leak(),
    }
});

/// The digest of a signature `algorithm`, if that is one that nobody accepts any more.
pub(super) fn weak_digest(algorithm: &Oid<'_>) -> Option<&'static str> {
    match algorithm.to_id_string().as_str() {
        "1.2.840.113549.1.1.4" => Some("MD5"),
        "1.2.840.113549.1.1.5" | "1.2.840.10045.4.1" | "1.3.14.3.2.29" => Some("SHA-1"),
        _ => None,
    }
}

#[derive(Debug)]
struct Rsa {
    scheme: SignatureScheme,
    id: AlgorithmIdentifier,
    usual: &'static by_ring::RsaParameters,
    small: fn(&rsa::PublicKey, &[u8], &[u8]) -> rsa::Result<()>,
}

static RSA: [Rsa; 6] = [
    Rsa {
        scheme: SignatureScheme::RSA_PKCS1_SHA256,
        id: alg_id::RSA_PKCS1_SHA256,
        usual: &by_ring::RSA_PKCS1_2048_8192_SHA256,
        small: rsa::PublicKey::pkcs1v15_verify::<Sha256>,
    },
    Rsa {
        scheme: SignatureScheme::RSA_PKCS1_SHA384,
        id: alg_id::RSA_PKCS1_SHA384,
        usual: &by_ring::RSA_PKCS1_2048_8192_SHA384,
        small: rsa::PublicKey::pkcs1v15_verify::<Sha384>,
    },
    Rsa {
        scheme: SignatureScheme::RSA_PKCS1_SHA512,
        id: alg_id::RSA_PKCS1_SHA512,
        usual: &by_ring::RSA_PKCS1_2048_8192_SHA512,
        small: rsa::PublicKey::pkcs1v15_verify::<Sha512>,
    },
    Rsa {
        scheme: SignatureScheme::RSA_PSS_SHA256,
        id: alg_id::RSA_PSS_SHA256,
        usual: &by_ring::RSA_PSS_2048_8192_SHA256,
        small: rsa::PublicKey::pss_verify::<Sha256>,
    },
    Rsa {
        scheme: SignatureScheme::RSA_PSS_SHA384,
        id: alg_id::RSA_PSS_SHA384,
        usual: &by_ring::RSA_PSS_2048_8192_SHA384,
        small: rsa::PublicKey::pss_verify::<Sha384>,
    },
    Rsa {
        scheme: SignatureScheme::RSA_PSS_SHA512,
        id: alg_id::RSA_PSS_SHA512,
        usual: &by_ring::RSA_PSS_2048_8192_SHA512,
        small: rsa::PublicKey::pss_verify::<Sha512>,
    },
];

impl SignatureVerificationAlgorithm for Rsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        if signature.len() >= RSA_2048_BYTES {
            let key = by_ring::UnparsedPublicKey::new(self.usual, key);
            return key.verify(message, signature).map_err(|_| InvalidSignature);
        }
        let key = rsa::PublicKey::from_pkcs1_der(key).map_err(|_| InvalidSignature)?;
        (self.small)(&key, message, signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_ENCRYPTION
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }
}

/// Takes a public key, a digest and a signature.
type VerifyDigest = fn(&[u8], &[u8], &[u8]) -> Result<(), p521::ecdsa::Error>;

/// A pair of curve and digest that ring does not have.
#[derive(Debug)]
struct Ecdsa {
    curve: AlgorithmIdentifier,
    id: AlgorithmIdentifier,
    digest: &'static digest::Algorithm,
    verify: VerifyDigest,
}

macro_rules! ecdsa {
    ($library:ident, $curve:ident, $id:ident, $digest:ident) => {
        Ecdsa {
            curve: alg_id::$curve,
            id: alg_id::$id,
            digest: &digest::$digest,
            verify: |key, digest, signature| {
                $library::ecdsa::VerifyingKey::from_sec1_bytes(key)?
                    .verify_prehash(digest, &$library::ecdsa::Signature::from_der(signature)?)
            },
        }
    };
}

static ECDSA: [Ecdsa; 5] = [
    ecdsa!(p521, ECDSA_P521, ECDSA_SHA512, SHA512),
    ecdsa!(p521, ECDSA_P521, ECDSA_SHA384, SHA384),
    ecdsa!(p521, ECDSA_P521, ECDSA_SHA256, SHA256),
    ecdsa!(p384, ECDSA_P384, ECDSA_SHA512, SHA512),
    ecdsa!(p256, ECDSA_P256, ECDSA_SHA512, SHA512),
];

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        // ECDSA reads the digest as a number, so leading zeros bring a short one to P-521's width.
        let mut wide = [0; digest::SHA512_OUTPUT_LEN];
        wide[digest::SHA512_OUTPUT_LEN - self.digest.output_len()..]
            .copy_from_slice(digest::digest(self.digest, message).as_ref());
        (self.verify)(key, &wide, signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.curve
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }
}
