//! Checking signatures: ring's algorithms, and P-521 and small RSA keys, which kubectl takes too.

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
    let all = all.chain(P521.iter().map(|p521| p521 as Algorithm));
    let mapping = standard.mapping.iter().map(|&(scheme, algorithms)| {
        match RSA.iter().find(|rsa| rsa.scheme == scheme) {
            Some(rsa) => (scheme, &*vec![rsa as Algorithm].leak()),
            None => (scheme, algorithms),
        }
    });
    let p521 = (SignatureScheme::ECDSA_NISTP521_SHA512, &*vec![&P521[2] as Algorithm].leak());
    WebPkiSupportedAlgorithms {
        all: all.collect::<Vec<_>>().leak(),
        mapping: mapping.chain([p521]).collect::<Vec<_>>().leak(),
    }
});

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

#[derive(Debug)]
struct NistP521(AlgorithmIdentifier, &'static digest::Algorithm);

static P521: [NistP521; 3] = [
    NistP521(alg_id::ECDSA_SHA256, &digest::SHA256),
    NistP521(alg_id::ECDSA_SHA384, &digest::SHA384),
    NistP521(alg_id::ECDSA_SHA512, &digest::SHA512),
];

impl SignatureVerificationAlgorithm for NistP521 {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let key = p521::ecdsa::VerifyingKey::from_sec1_bytes(key).map_err(|_| InvalidSignature)?;
        let signature =
            p521::ecdsa::Signature::from_der(signature).map_err(|_| InvalidSignature)?;
        // ECDSA reads the digest as a number, so leading zeros bring a short one to full width.
        let mut wide = [0; digest::SHA512_OUTPUT_LEN];
        wide[digest::SHA512_OUTPUT_LEN - self.1.output_len()..]
            .copy_from_slice(digest::digest(self.1, message).as_ref());
        key.verify_prehash(&wide, &signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0
    }
}
