//! The steps to one machine, be it the server or its proxy: name, port, handshake.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::stream::Wire;
use super::verifier;
use crate::base::failure::{Failure, Stage};
use crate::client::diagnosis::network;
use crate::kubeconfig::Target;

/// How long each address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(100);

/// The addresses that the system's resolver gives for `target`.
pub async fn resolve(target: &Target, limit: Duration) -> Result<Vec<SocketAddr>, Failure> {
    let host = target.host();
    match timeout(limit, lookup_host((host, target.port()))).await {
        Ok(Ok(addresses)) => Ok(addresses.collect()),
        Ok(Err(error)) => Err(network::unresolved(host, &error.to_string())),
        Err(_) => Err(network::unresolved(host, "the resolver did not answer in time")),
    }
}

/// A connection to the first of `addresses` that accepts one.
pub async fn connect(
    target: &Target,
    addresses: &[SocketAddr],
    limit: Duration,
) -> Result<(Wire, SocketAddr), Failure> {
    let tries = (0..).zip(addresses).map(|(position, &address)| {
        Box::pin(async move {
            if position > 0 {
                sleep(HEAD_START * position).await;
            }
            let tcp = TcpStream::connect(address).await?;
            tcp.set_nodelay(true)?;
            Ok((Box::new(tcp) as Wire, address))
        })
    });
    let first = timeout(limit, select_ok(tries)).await;
    let first = first.unwrap_or_else(|_| Err(std::io::ErrorKind::TimedOut.into()));
    first.map(|(first, _)| first).map_err(|error| network::not_connected(target, addresses, &error))
}

/// TLS over `wire`, with a server whose certificate must be valid for `name`.
pub async fn handshake(
    target: &Target,
    config: &Arc<ClientConfig>,
    name: &str,
    wire: Wire,
    limit: Duration,
) -> Result<TlsStream<Wire>, Failure> {
    let name = ServerName::try_from(name.to_owned()).map_err(|_| {
        let fix = "Give tls_server_name as a bare DNS name or address, with no port.";
        Failure::kubeconfig(format!("{name:?} cannot be a name in a certificate."), fix)
            .at(Stage::Tls)
    })?;
    timeout(limit, TlsConnector::from(config.clone()).connect(name, wire))
        .await
        .map_err(|_| network::handshake_stalled(target, limit))?
        .map_err(|error| {
            let verdict = network::tls_error(&error).and_then(verifier::verdict);
            verdict.unwrap_or_else(|| network::broken(target, &error)).at(Stage::Tls)
        })
}
