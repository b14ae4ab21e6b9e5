//! A client's certificate together with its key.

use super::Material;
use crate::base::failure::Failure;

/// A client certificate and its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The certificate, then any chain.
    pub certificate: Material,
    /// The private key.
    pub key: Material,
}

impl Identity {
    /// Pairs a certificate with its key. One without the other is an error.
    pub fn pair(
        certificate: Option<Material>,
        key: Option<Material>,
    ) -> Result<Option<Self>, Failure> {
        let fix = "Give both a client certificate and its key.";
        match (certificate, key) {
            (Some(certificate), Some(key)) => Ok(Some(Self { certificate, key })),
            (None, None) => Ok(None),
            (Some(lone), None) => Err(Failure::kubeconfig(
                format!("The client certificate from {} has no key.", lone.source),
                fix,
            )),
            (None, Some(lone)) => Err(Failure::kubeconfig(
                format!("The client key from {} has no certificate.", lone.source),
                fix,
            )),
        }
    }
}
