//! Why a server did not accept who we said we were.
//!
//! An API server answers a bad token, a expired certificate and one from another CA with the same
//! 401, and etcd with the same alert, so the certificate is examined here.

use time::OffsetDateTime;

use super::dates;
use crate::base::failure::{Cause, Failure};
use crate::kubeconfig::{Service, Target};
use crate::pki::{self, Certificate, date};

/// The client's own certificate, if it has one.
pub fn own_certificate(target: &Target) -> Option<Certificate> {
    own_chain(target).into_iter().next()
}

fn own_chain(target: &Target) -> Vec<Certificate> {
    let identity = target.credentials.identity.as_ref();
    identity.and_then(|identity| pki::certificates(&identity.certificate).ok()).unwrap_or_default()
}

/// Explains a 401.
pub fn rejected(target: &Target, now: OffsetDateTime) -> Failure {
    let (server, source) = (target.address(), target.source());
    let credentials = &target.credentials;
    let secret = match (&credentials.token, &credentials.basic) {
        (Some(_), _) => Some("token"),
        (_, Some(_)) => Some("password"),
        _ => None,
    };
    let failure = match (&credentials.identity, secret) {
        (Some(_), None) => certificate_refused(target, now),
        (Some(_), Some(secret)) => {
            let mut failure = certificate_refused(target, now);
            failure.msg += &format!(" It does not accept the {secret} either.");
            failure
        }
        (None, Some(secret)) => Failure::new(
            Cause::Unauthorized,
            format!("{server} does not accept the {secret} from {}.", target.secret_source()),
            format!(
                "Get a new {secret}: this one has expired, was revoked, or belongs to another cluster."
            ),
        ),
        (None, None) if target.observed.client_cas().is_some() => missing(target),
        (None, None) if target.server.scheme() == "http" => Failure::new(
            Cause::Unauthorized,
            format!(
                "{server} wants credentials, and a kubeconfig's are never sent over plain HTTP."
            ),
            "Use the server's https URL.",
        ),
        (None, None) => Failure::new(
            Cause::Unauthorized,
            format!("{server} wants credentials, and there are none in {source}."),
            "Give a kubeconfig with a user, or a token.",
        ),
    };
    failure.retry_briefly()
}

/// Explains why a server turned down the client certificate, or the lack of one.
pub fn certificate_refused(target: &Target, now: OffsetDateTime) -> Failure {
    let chain = own_chain(target);
    let (Some(identity), Some(own), Some(top)) =
        (&target.credentials.identity, chain.first(), chain.last())
    else {
        return missing(target).retry_briefly();
    };
    let refuses = format!(
        "{} refuses the client certificate for {:?} from {}",
        target.address(),
        own.subject,
        identity.certificate.source
    );
    // It is the server's clock that decides.
    let now = target.observed.server_time(now);
    let which = |link: &Certificate| match link.der == own.der {
        true => "it".to_owned(),
        false => format!("its CA {:?}", link.subject),
    };
    if let Some(link) = chain.iter().find(|link| now > link.not_after) {
        let (expired, ago) = (date(link.not_after), dates::span(now - link.not_after));
        let fix = match target.service {
            Service::ApiServer => {
                "Renew it (kubeadm certs renew admin.conf), or take a current kubeconfig from a master."
            }
            _ => "Have the CA that issued it issue a new one, and give that as client_cert.",
        };
        let msg = format!("{refuses}: {} expired on {expired}, {ago} ago.", which(link));
        return Failure::new(Cause::ClientCertExpired, msg, fix).retry_briefly();
    }
    if let Some(link) = chain.iter().find(|link| now < link.not_before) {
        return dates::not_yet_valid(&format!("{refuses}: {}", which(link)), link, now);
    }
    let (why, fix) = distrust(target, own, top);
    Failure::new(Cause::ClientCertUntrusted, format!("{refuses}: {why}."), fix).retry_briefly()
}

/// Why a certificate that is within its dates may be refused, and the fix.
fn distrust(target: &Target, own: &Certificate, top: &Certificate) -> (String, &'static str) {
    let reissue = match target.service {
        Service::ApiServer => {
            "Take the kubeconfig from the current cluster, or have its client CA issue the certificate."
        }
        _ => {
            "Use a certificate from the CA that the server trusts for clients (etcd's --trusted-ca-file)."
        }
    };
    if !own.for_clients {
        let why = "its extended key usage lacks clientAuth".to_owned();
        return (why, "Use a client certificate, or issue this one again with clientAuth.");
    }
    if let Some(digest) = own.weak_digest {
        let why = format!("it is signed with {digest}, which servers no longer accept");
        return (why, "Issue it again, signed with SHA-256.");
    }
    let issuer = &top.issuer;
    let known = target.ca.as_ref().and_then(|ca| pki::certificates(ca).ok()).unwrap_or_default();
    let namesake = known.iter().find(|ca| top.names_as_issuer(ca));
    let accepted = target.observed.client_cas().unwrap_or_default();
    let why = match namesake {
        _ if !accepted.is_empty() && !accepted.contains(issuer) => {
            format!("it was issued by {issuer:?}, and the server takes those of {accepted:?}")
        }
        Some(ca) if !known.iter().any(|ca| top.is_signed_by(ca)) => format!(
            "it was issued by a {issuer:?} with a different key from the current one (made {}). \
             The CA was made again, and this certificate is from the earlier one",
            ca.not_before.date()
        ),
        None if !accepted.is_empty() => format!(
            "it was issued by {issuer:?}, and the server trusts a CA of that name, so most likely \
             the CA was made again and this certificate is from the earlier one"
        ),
        _ => format!("it was issued by {issuer:?}, which the server does not trust for clients"),
    };
    (why, reissue)
}

fn missing(target: &Target) -> Failure {
    let from = match target.observed.client_cas() {
        Some(cas) if !cas.is_empty() => format!(" from one of {cas:?}"),
        _ => String::new(),
    };
    let (server, source) = (target.address(), target.source());
    let fix = match target.service {
        Service::ApiServer => "Give client_cert and client_key, or a kubeconfig that has a user.",
        _ => {
            "Give client_cert and client_key, issued by the CA that the server trusts for clients."
        }
    };
    let msg =
        format!("{server} asks for a client certificate{from}, and there is none in {source}.");
    Failure::new(Cause::ClientCertMissing, msg, fix)
}

/// Whether this is kubeadm's admin.conf, which is forbidden until kubeadm has made its binding.
pub fn awaits_binding(target: &Target) -> bool {
    own_certificate(target)
        .is_some_and(|own| own.groups.iter().any(|group| group == "kubeadm:cluster-admins"))
}
