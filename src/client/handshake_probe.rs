//! Further connections, made only to explain a handshake that failed.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::lookup_host;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::dial;
use super::route::Route;
use crate::base::failure::{Cause, Evidence, Failure, Stage};
use crate::client::diagnosis::network;
use crate::client::diagnosis::server_certificate::{Offer, offering};

/// What looking for a name that leads to the server, or asking it in plain HTTP, may take.
const GLANCE: Duration = Duration::from_millis(400);
/// What the handshakes under other names may take together.
const TRIALS: Duration = Duration::from_millis(1500);

/// Each question is asked once. Behind a round-robin balancer, a further connection after every
/// failure would always take the turn of the back end that works.
#[derive(Default)]
pub struct HandshakeProbe {
    offer: OnceCell<Option<Offer>>,
    /// Whether the port speaks plain HTTP, as found after a hang-up and after a stall.
    plain: [OnceCell<bool>; 2],
}

impl HandshakeProbe {
    /// `failure`, of a handshake by way of `address`, with what more can be found out.
    pub async fn refine(&self, route: &Route, address: SocketAddr, failure: Failure) -> Failure {
        match (failure.cause, &failure.evidence) {
            (Cause::TlsNameMismatch, Evidence::CertificateNames(names)) => {
                let offer = self.offer.get_or_init(|| working_name(route, address, names)).await;
                offering(&route.target, failure, offer.as_ref())
            }
            // A plain etcd hangs up on a handshake, and some web servers wait for its line to end.
            (Cause::ConnectionClosed | Cause::TlsStalled, _) => {
                let glance = async || {
                    timeout(GLANCE, speaks_plain_http(route, address)).await == Ok(Some(true))
                };
                let plain = &self.plain[usize::from(failure.cause == Cause::TlsStalled)];
                match plain.get_or_init(glance).await {
                    true => network::not_tls(&route.target).at(Stage::Tls),
                    false => failure,
                }
            }
            _ => failure,
        }
    }
}

/// The best of the certificate's `names`. Each is tried, for a server may pick its certificate by name.
async fn working_name(route: &Route, address: SocketAddr, names: &[String]) -> Option<Offer> {
    let leading = match route.proxy() {
        None => timeout(GLANCE, name_of(address, names)).await.ok().flatten(),
        Some(_) => None,
    };
    let mut others: Vec<String> = names.iter().map(|name| name.replacen('*', "api", 1)).collect();
    others.sort_by_key(|name| name.parse::<IpAddr>().is_ok());
    let offers = (leading.into_iter().map(|name| Offer { name, leads_there: true }))
        .chain(others.into_iter().map(|name| Offer { name, leads_there: false }));
    let trials = async {
        for offer in offers {
            let (wire, _) = route.open(&[address], TRIALS).await.ok()?;
            let config = route.tls.as_ref()?;
            match dial::handshake(&route.target, config, &offer.name, wire, TRIALS).await {
                // Under TLS 1.2 the client's own fault ends a handshake whose name was accepted.
                Err(Failure {
                    cause:
                        Cause::ClientCertMissing | Cause::ClientCertUntrusted | Cause::ClientCertExpired,
                    ..
                })
                | Ok(_) => return Some(offer),
                Err(_) => {}
            }
        }
        None
    };
    timeout(TRIALS, trials).await.ok().flatten()
}

/// The one of `names` that is `address`, or else the first that resolves to it.
async fn name_of(address: SocketAddr, names: &[String]) -> Option<String> {
    let literal = address.ip().to_string();
    if names.contains(&literal) {
        return Some(literal);
    }
    // The names of the `kubernetes` Service resolve only inside pods.
    let hopeless = |name: &str| {
        name.starts_with('*') || name == "kubernetes" || name.starts_with("kubernetes.default")
    };
    for name in names.iter().filter(|name| !hopeless(name)) {
        let found = lookup_host((name.as_str(), address.port())).await;
        if found.is_ok_and(|mut found| found.any(|found| found == address)) {
            return Some(name.clone());
        }
    }
    None
}

/// Whether the port answers a plain request, which carries no credentials.
async fn speaks_plain_http(route: &Route, address: SocketAddr) -> Option<bool> {
    let (mut wire, _) = route.open(&[address], GLANCE).await.ok()?;
    wire.write_all(b"GET /version HTTP/1.0\r\n\r\n").await.ok()?;
    wire.flush().await.ok()?;
    let mut start = [0; "HTTP/1.0 200".len()];
    wire.read_exact(&mut start).await.ok()?;
    // 400 is how a TLS server says that it got plain HTTP.
    Some(start.starts_with(b"HTTP/") && !start.ends_with(b"400"))
}
