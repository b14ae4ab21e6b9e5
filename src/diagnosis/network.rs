//! Why a connection could not be made, or did not last.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use crate::failure::{Cause, Failure, Stage};
use crate::kubeconfig::Target;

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
    .passing()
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
    failure.at(Stage::Tcp).passing()
}

/// The port accepted, and the handshake got no answer.
pub fn handshake_stalled(target: &Target, waited: Duration) -> Failure {
    Failure::new(
        Cause::TlsStalled,
        format!(
            "{} accepts connections but did not answer the TLS handshake in {:.0} s. An API server does that while it starts, and for as long as it cannot reach etcd.",
            target.address(),
            waited.as_secs_f64()
        ),
        "Check that etcd is up and that the API server's log shows it connecting.",
    )
    .at(Stage::Tls)
    .passing()
}

/// A request was sent, and no whole answer came.
pub fn no_answer(target: &Target, waited: Duration) -> Failure {
    Failure::new(
        Cause::NotReady,
        format!("{} did not answer in {:.0} s.", target.address(), waited.as_secs_f64()),
        "Check the server's load and log, and that its etcd answers.",
    )
    .at(Stage::Ready)
    .passing()
}

/// A connection ended, in the handshake or after it.
pub fn broken(target: &Target, error: &(dyn Error + 'static)) -> Failure {
    let server = target.address();
    if let Some(rustls::Error::InvalidMessage(_)) = tls_error(error) {
        return Failure::new(
            Cause::TlsNotSpoken,
            format!("{server} answers, but not in TLS."),
            "Check the port: it belongs to a plain HTTP server or to another service.",
        )
        .doubtful();
    }
    let why = causes(error).last().map(ToString::to_string).unwrap_or_default();
    // rustls follows some messages with a link to its manual.
    let why = why.split(": https://").next().unwrap_or_default();
    Failure::new(
        Cause::ConnectionClosed,
        format!("{server} accepted the connection and then closed it ({why}). A server that is stopping does that, and so does a balancer with no working back end."),
        "Check that the API servers are running, and the balancer's view of them.",
    )
    .passing()
}
