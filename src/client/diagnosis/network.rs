//! Why a connection could not be made, or did not last.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use rustls::AlertDescription;
use time::OffsetDateTime;

use super::credentials;
use crate::base::failure::{Cause, Evidence, Failure, Stage};
use crate::kubeconfig::{Service, Target};

/// `error` and everything beneath it.
pub fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        // `source` would skip the error that an io::Error wraps.
        Some(io) => io.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    })
}

/// The TLS error beneath `error`, if there is one.
pub fn tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

/// The system's resolver has no address for `host`.
pub fn unresolved(host: &str, why: &str) -> Failure {
    let why = why.trim_start_matches("failed to lookup address information: ");
    Failure::new(
        Cause::DnsNotFound,
        format!("{host} does not resolve on this host: {why}."),
        "Check the name's spelling, then add it to DNS or to /etc/hosts.",
    )
    .at(Stage::Dns)
    .retry_until_deadline()
}

/// None of `addresses` accepted a connection.
pub fn not_connected(target: &Target, addresses: &[SocketAddr], error: &io::Error) -> Failure {
    let tried = addresses.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(", ");
    let server = target.address();
    let failure = match error.kind() {
        io::ErrorKind::ConnectionRefused => Failure::new(
            Cause::TcpRefused,
            format!("{server} refuses connections: nothing listens on {tried}."),
            "Check the port, and that the server is running. For a static pod, the kubelet's log says why it is not.",
        ),
        _ => Failure::new(
            Cause::TcpTimeout,
            format!("{server} cannot be reached at {tried}: {error}."),
            "Check that the machine is up, and that routes and firewalls let this host reach that port.",
        ),
    };
    failure.at(Stage::Tcp).retry_until_deadline()
}

/// The port accepted, and the handshake got no answer.
pub fn handshake_stalled(target: &Target, waited: Duration) -> Failure {
    let (habit, fix) = match target.service {
        Service::ApiServer => (
            "An API server does that while it starts, and for as long as it cannot reach etcd.",
            "Check that etcd is up and that the API server's log shows it connecting.",
        ),
        Service::Other => (
            "A frozen server does that, and so does an etcd member that has not yet found a quorum.",
            "Read the server's log, and check its load and disk and that its peers are up.",
        ),
    };
    Failure::new(
        Cause::TlsStalled,
        format!(
            "{} accepts connections but did not answer the TLS handshake in {:.0} s. {habit}",
            target.address(),
            waited.as_secs_f64()
        ),
        fix,
    )
    .at(Stage::Tls)
    .retry_until_deadline()
}

/// A request was sent, and no whole answer came.
pub fn no_answer(target: &Target, waited: Duration) -> Failure {
    Failure::new(
        Cause::NotReady,
        format!("{} did not answer in {:.0} s.", target.address(), waited.as_secs_f64()),
        match target.service {
            Service::ApiServer => "Check the server's load and log, and that its etcd answers.",
            Service::Other => "Check the server's load, disk and log.",
        },
    )
    .at(Stage::Ready)
    .because(Evidence::Silence)
    .retry_until_deadline()
}

/// The port answers in another protocol.
pub fn not_tls(target: &Target) -> Failure {
    Failure::new(
        Cause::TlsNotSpoken,
        format!("{} answers, but not in TLS.", target.address()),
        "Check the port: it belongs to a plain HTTP server or to another service. If this server should speak TLS, give it a certificate.",
    )
    .retry_briefly()
}

/// Whether `alert` is a server's way to turn down a client certificate, or the lack of one.
fn refuses_client(target: &Target, alert: AlertDescription) -> bool {
    use AlertDescription::*;
    match alert {
        BadCertificate
        | CertificateRequired
        | CertificateExpired
        | CertificateRevoked
        | CertificateUnknown
        | UnsupportedCertificate
        | UnknownCA => true,
        // OpenSSL's words for no certificate under TLS 1.2, and for one from a CA's namesake.
        HandshakeFailure | DecryptError | AccessDenied => target.observed.client_cas().is_some(),
        _ => false,
    }
}

/// The connection ended after `bytes` of an answer.
pub fn cut_short(target: &Target, bytes: usize) -> Failure {
    Failure::new(
        Cause::ConnectionClosed,
        format!("{} began an answer, and the connection broke after {bytes} bytes of it.", target.address()),
        "Unless the server was stopping, check the network and any proxy or balancer on the way, for a limit on an answer's size or time.",
    )
    .at(Stage::Ready)
    .because(Evidence::CutShort)
    .retry_until_deadline()
}

/// A connection ended, in the handshake or after it.
pub fn broken(target: &Target, error: &(dyn Error + 'static)) -> Failure {
    let server = target.address();
    match tls_error(error) {
        Some(rustls::Error::InvalidMessage(_)) => return not_tls(target),
        Some(rustls::Error::AlertReceived(alert)) if refuses_client(target, *alert) => {
            return credentials::certificate_refused(target, OffsetDateTime::now_utc())
                .at(Stage::Tls);
        }
        Some(
            rustls::Error::PeerIncompatible(_)
            | rustls::Error::AlertReceived(
                AlertDescription::ProtocolVersion
                | AlertDescription::HandshakeFailure
                | AlertDescription::InsufficientSecurity,
            ),
        ) => {
            return Failure::new(
                Cause::TlsNotSpoken,
                format!("{server} has no TLS version or cipher in common with Muster, which speaks TLS 1.2 and 1.3 with ECDHE and AES-GCM or ChaCha20."),
                "Allow one of those on the server, or on the balancer that ends TLS for it.",
            )
            .retry_briefly();
        }
        _ => {}
    }
    let why = causes(error).last().map(ToString::to_string).unwrap_or_default();
    // rustls follows some messages with a link to its manual.
    let why = why.split(": https://").next().unwrap_or_default();
    Failure::new(
        Cause::ConnectionClosed,
        format!("{server} accepted the connection and then closed it ({why}). A server that is stopping does that, and so does a balancer with no working back end."),
        "Check that the server is running, and the view that any balancer has of it.",
    )
    .retry_until_deadline()
}
