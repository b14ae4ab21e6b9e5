//! Why a server did not accept who we said we were.
//!
//! An API server answers a bad token, a lapsed certificate and one from another CA with the same
//! 401, so the certificate is examined here.

use time::OffsetDateTime;

use crate::failure::{Cause, Failure};
use crate::kubeconfig::Target;
use crate::pki::{self, Certificate, date};

/// The client's own certificate, if it has one.
pub fn own_certificate(target: &Target) -> Option<Certificate> {
    let identity = target.credentials.identity.as_ref()?;
    pki::certificates(&identity.certificate).ok()?.into_iter().next()
}

/// Explains a 401.
pub fn rejected(target: &Target, now: OffsetDateTime) -> Failure {
    let (server, source) = (target.address(), target.source());
    let credentials = &target.credentials;
    let failure = match own_certificate(target) {
        Some(own) if now > own.not_after => Failure::new(
            Cause::ClientCertExpired,
            format!(
                "The client certificate for {:?} from {source} expired on {}, so {server} refuses it.",
                own.subject,
                date(own.not_after)
            ),
            "Renew it (kubeadm certs renew admin.conf), or take a current kubeconfig from a master.",
        ),
        Some(own) if credentials.token.is_none() => Failure::new(
            Cause::ClientCertUntrusted,
            format!(
                "{server} does not trust the client certificate for {:?} from {source}, issued by {:?}.",
                own.subject, own.issuer
            ),
            "Take the kubeconfig from the current cluster, or have its client CA issue the certificate.",
        ),
        _ if credentials.token.is_some() || credentials.basic.is_some() => Failure::new(
            Cause::Unauthorized,
            format!("{server} does not accept the token or password from {source}."),
            "Get a new token: this one has expired, was revoked, or belongs to another cluster.",
        ),
        _ => Failure::new(
            Cause::Unauthorized,
            format!("{server} wants credentials, and there are none in {source}."),
            "Give a kubeconfig with a user, a token, or client_cert and client_key.",
        ),
    };
    failure.doubtful()
}

/// Whether this is kubeadm's admin.conf, which is forbidden until kubeadm has made its binding.
pub fn awaits_binding(target: &Target) -> bool {
    own_certificate(target)
        .is_some_and(|own| own.groups.iter().any(|group| group == "kubeadm:cluster-admins"))
}
