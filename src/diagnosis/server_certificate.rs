//! Why a server's certificate was refused.

use time::OffsetDateTime;

use crate::failure::{Cause, Failure, Stage};
use crate::kubeconfig::Target;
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

/// Explains the refusal of `chain`, the server's own certificate first, by a client that trusts `trusted`.
pub fn explain(
    target: &Target,
    trusted: &[Certificate],
    chain: &[Certificate],
    fault: Fault,
    now: OffsetDateTime,
) -> Failure {
    let explained = match &fault {
        Fault::Dates => chain.iter().find_map(|link| outside_dates(target, link, now)),
        Fault::Name => chain.first().map(|leaf| wrong_name(target, leaf)),
        Fault::Issuer => chain.last().map(|top| untrusted(target, trusted, top)),
        Fault::Other(_) => None,
    };
    let failure = explained.unwrap_or_else(|| {
        let why = if let Fault::Other(why) = &fault { why } else { "it cannot be read" };
        Failure::new(
            Cause::TlsUnknownCa,
            format!("{} shows a certificate that cannot be trusted: {why}.", target.address()),
            "Issue the server a new certificate from the cluster's CA.",
        )
        .doubtful()
    });
    failure.at(Stage::Tls)
}

fn outside_dates(target: &Target, link: &Certificate, now: OffsetDateTime) -> Option<Failure> {
    let shows = format!("{} shows a certificate for {:?}", target.address(), link.subject);
    if now > link.not_after {
        let msg = format!(
            "{shows} that expired on {}. This host's clock says {}.",
            date(link.not_after),
            date(now)
        );
        let fix = "Renew the certificate (kubeadm certs renew all) and restart the server. If the clock is wrong, set it.";
        return Some(Failure::new(Cause::TlsExpired, msg, fix).doubtful());
    }
    (now < link.not_before).then(|| {
        let gap = (link.not_before - now).whole_seconds() + 1;
        let msg = format!("{shows} that is valid from {}, {gap} s ahead of this host's clock.", date(link.not_before));
        let fix = "Bring the clocks of this host and of the one that issued it into step (chronyd or systemd-timesyncd).";
        Failure::new(Cause::TlsNotYetValid, msg, fix).doubtful()
    })
}

fn wrong_name(target: &Target, leaf: &Certificate) -> Failure {
    let asked = target.server_name.as_deref().or(target.server.host_str()).unwrap_or_default();
    Failure::new(
        Cause::TlsNameMismatch,
        format!("{} shows a certificate that is not valid for {asked}. It is valid for: {}.", target.address(), leaf.names.join(", ")),
        format!("Set tls_server_name to one of those names, or issue the certificate again with {asked} in it."),
    )
    .doubtful()
}

fn untrusted(target: &Target, trusted: &[Certificate], top: &Certificate) -> Failure {
    let shows = format!("{} shows a certificate issued by {:?}", target.address(), top.issuer);
    let source = target.ca.as_ref().map_or("this host's trust store", |ca| &ca.source);
    let failure = match trusted.iter().find(|ca| top.names_as_issuer(ca) && !top.is_signed_by(ca)) {
        Some(namesake) => Failure::new(
            Cause::TlsStaleCa,
            format!(
                "{shows}, and {source} trusts a {:?} with a different key (made {}). The CA was made again and one side kept the old one.",
                namesake.subject,
                namesake.not_before.date()
            ),
            "Take the kubeconfig from the current cluster, or clear the old certificates from this host and deploy again.",
        ),
        None => Failure::new(
            Cause::TlsUnknownCa,
            format!("{shows}, which is not among the CAs in {source}."),
            "Give this cluster's CA certificate in ca_cert, or use this cluster's kubeconfig.",
        ),
    };
    failure.doubtful()
}
