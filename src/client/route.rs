//! The way to a server, one stage at a time: name, port, handshake.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_ok;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;

use super::alert::LastAlert;
use super::stream::Stream;
use super::tls;
use crate::diagnosis::network;
use crate::failure::{Failure, Stage};
use crate::kubeconfig::{Observed, Target, invalid};
use crate::pki::{Certificate, date};

/// How long each address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(100);

pub struct Route {
    pub target: Arc<Target>,
    pub alert: LastAlert,
    tls: Option<Arc<ClientConfig>>,
}

impl Route {
    pub fn new(target: Target) -> Result<Self, Failure> {
        let target = Arc::new(Target { observed: Observed::default(), ..target });
        let secure = target.server.scheme() == "https";
        Ok(Self {
            tls: secure.then(|| tls::config(&target)).transpose()?,
            target,
            alert: LastAlert::default(),
        })
    }

    /// Goes as far as `last`, giving each stage `limit`. There is a stream if that includes TLS.
    pub async fn dial(
        &self,
        last: Stage,
        limit: Duration,
        witness: impl Fn(Stage, String),
    ) -> Result<Option<Stream>, Failure> {
        let addresses = self.resolve(limit).await?;
        let listed: Vec<String> =
            addresses.iter().map(|address| address.ip().to_string()).collect();
        witness(Stage::Dns, format!("{} is {}", self.host(), listed.join(", ")));
        if last == Stage::Dns {
            return Ok(None);
        }
        let (tcp, address) = self.connect(&addresses, limit).await?;
        witness(Stage::Tcp, format!("{address} accepts"));
        if last == Stage::Tcp {
            return Ok(None);
        }
        let (stream, seen) = self.handshake(tcp, limit).await?;
        witness(Stage::Tls, seen);
        Ok(Some(stream))
    }

    fn host(&self) -> &str {
        self.target.server.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    async fn resolve(&self, limit: Duration) -> Result<Vec<SocketAddr>, Failure> {
        let port = self.target.server.port_or_known_default().unwrap_or(443);
        match timeout(limit, lookup_host((self.host(), port))).await {
            Ok(Ok(addresses)) => Ok(addresses.collect()),
            Ok(Err(error)) => Err(network::unresolved(self.host(), &error.to_string())),
            Err(_) => Err(network::unresolved(self.host(), "the resolver did not answer in time")),
        }
    }

    async fn connect(
        &self,
        addresses: &[SocketAddr],
        limit: Duration,
    ) -> Result<(TcpStream, SocketAddr), Failure> {
        let tries = (0..).zip(addresses).map(|(position, &address)| {
            Box::pin(async move {
                if position > 0 {
                    sleep(HEAD_START * position).await;
                }
                let tcp = TcpStream::connect(address).await?;
                tcp.set_nodelay(true)?;
                Ok((tcp, address))
            })
        });
        match timeout(limit, select_ok(tries)).await {
            Ok(Ok((first, _))) => Ok(first),
            Ok(Err(error)) => Err(network::not_connected(&self.target, addresses, &error)),
            Err(_) => Err(network::not_connected(
                &self.target,
                addresses,
                &std::io::ErrorKind::TimedOut.into(),
            )),
        }
    }

    async fn handshake(
        &self,
        tcp: TcpStream,
        limit: Duration,
    ) -> Result<(Stream, String), Failure> {
        let Some(config) = self.tls.clone() else {
            return Ok((Stream::new(tcp, false), "plain HTTP".to_owned()));
        };
        let name = self.target.server_name.as_deref().unwrap_or(self.host());
        let name = ServerName::try_from(name.to_owned()).map_err(|_| {
            invalid(
                format!("{name:?} cannot be a name in a certificate."),
                "Correct the server or tls_server_name.",
            )
        })?;
        let stream = timeout(limit, TlsConnector::from(config).connect(name, tcp))
            .await
            .map_err(|_| network::handshake_stalled(&self.target, limit))?
            .map_err(|error| {
                let verdict = network::tls_error(&error).and_then(tls::verdict);
                verdict.unwrap_or_else(|| network::broken(&self.target, &error)).at(Stage::Tls)
            })?;
        let session = stream.get_ref().1;
        let shown =
            session.peer_certificates().and_then(|chain| Certificate::parse(chain.first()?));
        let seen = match shown {
            Some(leaf) if !self.target.insecure => {
                format!(
                    "{:?} from {:?}, valid until {}",
                    leaf.subject,
                    leaf.issuer,
                    date(leaf.not_after)
                )
            }
            _ => "certificate not checked".to_owned(),
        };
        let multiplexed = session.alpn_protocol() == Some(b"h2");
        Ok((Stream::new(self.alert.watch(stream), multiplexed), seen))
    }
}
