//! Why a server's certificate was refused.

use std::net::IpAddr;

use time::OffsetDateTime;

use super::dates;
use crate::base::failure::{Cause, Evidence, Failure, Stage};
use crate::kubeconfig::{Service, Target};
use crate::pki::{Certificate, date};

/// What the verifier objected to.
pub enum Fault {
    /// No trusted CA signed the chain.
    Issuer,
    /// A certificate of the chain is outside its dates.
    Dates,
    /// The name asked for is not in the certificate.
    Name,
    /// Something else, in the verifier's words.
    Other(String),
}

/// A name in the server's certificate under which a handshake has been seen to work.
#[derive(Clone)]
pub struct Offer {
    /// The name or address.
    pub name: String,
    /// Whether it also leads to the server, and so can go in the URL.
    pub leads_there: bool,
}

/// Explains the refusal of `chain`, the server's own certificate first, by a client that trusts `trusted`.
pub fn explain(
    target: &Target,
    trusted: &[Certificate],
    chain: &[Certificate],
    fault: Fault,
    now: OffsetDateTime,
) -> Failure {
    let shown = |link: &Certificate| {
        let subject =
            format!("{} shows a certificate for {:?} that", target.address(), link.subject);
        outside_dates(target, &subject, link, now)
    };
    let explained = match &fault {
        Fault::Dates => chain.iter().find_map(shown),
        Fault::Name => chain.first().map(|leaf| wrong_name(target, leaf)),
        Fault::Issuer => untrusted(target, trusted, chain, now),
        Fault::Other(why) => Some(unusable(target, why)),
    };
    explained
        .unwrap_or_else(|| unusable(target, "it cannot be read"))
        .at(Stage::Tls)
        .retry_briefly()
}

/// Puts `offer` in the fix of a `tls_name_mismatch`.
pub fn offering(target: &Target, mut failure: Failure, offer: Option<&Offer>) -> Failure {
    let Some(Offer { name, leads_there }) = offer else { return failure };
    let mut url = target.server.clone();
    let host = if name.contains(':') { format!("[{name}]") } else { name.clone() };
    let in_url = *leads_there && target.server_name.is_none() && url.set_host(Some(&host)).is_ok();
    let url = url.as_str().trim_end_matches('/');
    let cure = match (target.service, in_url) {
        (Service::ApiServer, true) => format!("Use server: {url}, or set tls_server_name: {name}"),
        (Service::ApiServer, false) => format!("Set tls_server_name: {name}"),
        (Service::Other, true) => format!("Use {url}"),
        (Service::Other, false) => format!("Reach it as {name}, through DNS or /etc/hosts"),
    };
    let wanted = wanted_name(target);
    failure.fix = format!(
        "{cure} (a handshake with that name works). Or issue the certificate again with {wanted} in it."
    );
    failure.with("working_name", name)
}

fn unusable(target: &Target, why: &str) -> Failure {
    Failure::new(
        Cause::TlsUnknownCa,
        format!("{} shows a certificate that cannot be trusted: {why}.", target.address()),
        "Have the CA issue the server a new certificate, for serverAuth and signed with SHA-256.",
    )
}

/// The failure of a `certificate` that is not valid `now`. `subject` starts the sentence.
fn outside_dates(
    target: &Target,
    subject: &str,
    certificate: &Certificate,
    now: OffsetDateTime,
) -> Option<Failure> {
    if now <= certificate.not_after {
        return (now < certificate.not_before)
            .then(|| dates::not_yet_valid(subject, certificate, now));
    }
    let msg = format!(
        "{subject} expired on {}, {} ago by this host's clock ({}).",
        date(certificate.not_after),
        dates::span(now - certificate.not_after),
        date(now)
    );
    let renew = match target.service {
        _ if certificate.is_ca => {
            "Renew that certificate, and give the new one to the server and its clients."
        }
        Service::ApiServer => {
            "Renew the certificate (kubeadm certs renew all) and restart the server."
        }
        Service::Other => "Renew the certificate and restart the server.",
    };
    Some(Failure::new(Cause::TlsExpired, msg, format!("{renew} If the clock is wrong, set it.")))
}

/// The subjectAltName that the server would need, as openssl spells it.
fn wanted_name(target: &Target) -> String {
    let asked = target.expected_name();
    format!("{}:{asked}", if asked.parse::<IpAddr>().is_ok() { "IP" } else { "DNS" })
}

fn wrong_name(target: &Target, leaf: &Certificate) -> Failure {
    let asked = target.expected_name();
    let names = match leaf.names.as_slice() {
        [] => format!(
            "It has only a common name ({:?}) and no subjectAltName, which kubectl needs too",
            leaf.subject
        ),
        _ => format!("It is valid for: {}", leaf.typed_names().join(", ")),
    };
    let wanted = wanted_name(target);
    let why = if asked.parse::<IpAddr>().is_ok() && leaf.names.iter().any(|name| *name == asked) {
        " An address that is written as a DNS name does not count."
    } else {
        ""
    };
    Failure::new(
        Cause::TlsNameMismatch,
        format!(
            "{} shows a certificate that is not valid for {asked}. {names}.{why}",
            target.address()
        ),
        format!("Issue the certificate again with {wanted} in its subjectAltName."),
    )
    .with("names", &leaf.names)
    .because(Evidence::CertificateNames(leaf.names.clone()))
}

fn untrusted(
    target: &Target,
    trusted: &[Certificate],
    chain: &[Certificate],
    now: OffsetDateTime,
) -> Option<Failure> {
    let source = target.ca.as_ref().map_or("this host's trust store", |ca| &ca.source);
    let shows =
        |issuer: &str| format!("{} shows a certificate issued by {issuer:?}", target.address());
    let namesakes: Vec<(&Certificate, &Certificate)> = (chain.iter())
        .flat_map(|link| trusted.iter().map(move |ca| (link, ca)))
        .filter(|(link, ca)| link.names_as_issuer(ca))
        .collect();
    // Such a signature may not be checkable at all, and must not pass for another key's.
    let weak =
        chain.iter().filter(|link| !link.names_as_issuer(link)).find_map(|link| link.weak_digest);
    if let Some(digest) = weak.filter(|_| !namesakes.is_empty()) {
        return Some(unusable(
            target,
            &format!("it is signed with {digest}, which kubectl refuses too"),
        ));
    }
    let signers = namesakes.iter().filter(|(link, ca)| link.is_signed_by(ca));
    if let Some((link, ca)) = signers.max_by_key(|(_, ca)| ca.is_current(now)) {
        let subject = format!("{}, and that CA's certificate in {source}", shows(&ca.subject));
        let why = if !ca.is_ca {
            format!("its issuer {:?} is not marked CA:TRUE", link.issuer)
        } else if chain[0].is_ca {
            "it is itself marked CA:TRUE".to_owned()
        } else {
            format!("the certificates that it sends do not lead to {:?}", ca.subject)
        };
        return outside_dates(target, &subject, ca, now).or_else(|| Some(unusable(target, &why)));
    }
    let (stale, unknown) = match target.service {
        Service::ApiServer => (
            "Take the kubeconfig from the current cluster",
            "Give this cluster's CA certificate in ca_cert, or use this cluster's kubeconfig.",
        ),
        Service::Other => (
            "Give the server's current CA certificate in ca_cert",
            "Give the certificate of the CA that issued it in ca_cert. etcd often has a CA of its own.",
        ),
    };
    if let Some((_, ca)) = namesakes.first() {
        let msg = format!(
            "{}, and {source} trusts a {:?} with a different key (made {}). The CA was made again and one side kept the old one.",
            shows(&ca.subject),
            ca.subject,
            ca.not_before.date()
        );
        let fix =
            format!("{stale}, or clear the old certificates from this host and deploy again.");
        return Some(Failure::new(Cause::TlsStaleCa, msg, fix));
    }
    let names: Vec<&str> = trusted.iter().map(|ca| ca.subject.as_str()).collect();
    let listed =
        if (1..=5).contains(&names.len()) { format!(": {names:?}") } else { String::new() };
    let msg = format!(
        "{}, which is not among the CAs in {source}{listed}.",
        shows(&chain.last()?.issuer)
    );
    Some(Failure::new(Cause::TlsUnknownCa, msg, unknown))
}
