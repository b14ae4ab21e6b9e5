//! Reading a PKI directory: which files hold certificates, and which key goes with each.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;

use crate::doctor::layout;
use crate::kubeconfig::Options;
use crate::pki::Material;
use crate::pki::{self, Certificate};

/// How the name of a public file ends, and how that of its key does.
const PAIRS: [(&str, &str); 5] = [
    (".crt", ".key"),
    (".pem", "-key.pem"),
    (".pem", ".key"),
    (".pub", ".key"),
    (".public.key", ".private.key"),
];
const KUBECONFIGS: [&str; 4] = [".conf", ".kubeconfig", "rke2.yaml", "k3s.yaml"];

/// A file with certificates or public keys in it.
#[derive(Default)]
pub struct File {
    pub path: PathBuf,
    /// Its certificates, its own first.
    pub chain: Vec<Certificate>,
    /// The public keys of which the private key must match one.
    pub public_keys: Vec<Vec<u8>>,
    /// Where its private key is, and that key's public half.
    pub key: Option<(PathBuf, Vec<u8>)>,
    /// The CAs that it trusts, if it is a kubeconfig.
    pub trusts: Vec<Certificate>,
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn is_of_interest(path: &Path) -> bool {
    let endings = PAIRS.into_iter().flat_map(<[&str; 2]>::from).chain(KUBECONFIGS);
    endings.into_iter().any(|ending| name(path).ends_with(ending)) && !is_retired(name(path))
}

/// The kubelet keeps each certificate that it has had, under its date, and links to the current
/// one. It never reads its bootstrap kubeconfig again.
fn is_retired(name: &str) -> bool {
    ["kubelet-client-2", "kubelet-server-2", "bootstrap"]
        .iter()
        .any(|start| name.starts_with(start))
}

impl File {
    pub fn read(path: &Path) -> Option<Self> {
        let name = name(path);
        let bytes = is_of_interest(path).then(|| layout::read(path))??;
        if KUBECONFIGS.iter().any(|ending| name.ends_with(ending)) {
            return Self::kubeconfig(path);
        }
        let pem = Material { source: path.display().to_string(), bytes };
        let chain = pki::certificates(&pem).unwrap_or_default();
        let bare =
            SubjectPublicKeyInfoDer::pem_slice_iter(&pem.bytes).flatten().map(|key| key.to_vec());
        // A bundle of CAs has the key of any one of them. A chain has that of its first.
        let owners = if chain.first().is_some_and(|first| first.is_ca) { chain.len() } else { 1 };
        let public_keys: Vec<_> =
            chain.iter().take(owners).map(Certificate::public_key).chain(bare).collect();
        if public_keys.is_empty() && !name.ends_with(".crt") {
            return None;
        }
        let beside = PAIRS.iter().filter_map(|(own, keys)| {
            Some(path.with_file_name(format!("{}{keys}", name.strip_suffix(own)?)))
        });
        let key = [path.to_owned()].into_iter().chain(beside).find_map(|path| {
            let pem = Material { source: String::new(), bytes: layout::read(&path)? };
            Some((path, pki::public_key(&pem)?))
        });
        Some(Self { path: path.to_owned(), chain, public_keys, key, trusts: Vec::new() })
    }

    fn kubeconfig(path: &Path) -> Option<Self> {
        let options = Options { kubeconfig: Some(path.to_str()?.into()), ..Options::default() };
        let target = options.resolve_stored(SystemTime::now()).ok()?;
        // What it keeps in other files is met there.
        let embedded = |pem: &Material| match Path::new(&pem.source).is_file() {
            true => Vec::new(),
            false => pki::certificates(pem).unwrap_or_default(),
        };
        let identity = target.credentials.identity.as_ref();
        let chain = identity.map(|identity| embedded(&identity.certificate)).unwrap_or_default();
        let key = identity.filter(|_| !chain.is_empty()).and_then(|own| pki::public_key(&own.key));
        Some(Self {
            path: path.to_owned(),
            public_keys: chain.iter().take(1).map(Certificate::public_key).collect(),
            chain,
            key: key.map(|key| (path.to_owned(), key)),
            trusts: target.ca.as_ref().map(embedded).unwrap_or_default(),
        })
    }

    /// Whether it holds CAs, rather than a certificate and its chain.
    pub fn is_authority(&self) -> bool {
        // X.509 v1 cannot say that it is no CA.
        let is_named = name(&self.path).split(['-', '.', '_']).any(|word| word == "ca");
        let is_ca = |first: &Certificate| first.is_ca && (is_named || first.names_as_issuer(first));
        self.chain.first().is_some_and(is_ca)
    }

    /// Whether the kubelet renews the certificate by itself.
    pub fn is_rotated(&self) -> bool {
        matches!(name(&self.path), "kubelet-client-current.pem" | "kubelet-server-current.pem")
    }

    /// Whether nothing checks the certificate. The kubelet's own, which it signs itself and never
    /// renews, is such a one, and RKE's for service accounts is only a wrapper for a key.
    pub fn is_unchecked(&self) -> bool {
        matches!(name(&self.path), "kubelet.crt" | "kube-service-account-token.pem")
    }
}
