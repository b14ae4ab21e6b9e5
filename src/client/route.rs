//! The way to a server, one stage at a time, directly or through a proxy.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::ClientConfig;
use tokio::time::timeout;

use super::alert::LastAlert;
use super::diagnosis::network;
use super::handshake_probe::HandshakeProbe;
use super::proxy::{self, Proxy, tunnel};
use super::stream::{Protocol, Stream, Wire};
use super::{dial, tls};
use crate::base::failure::{Failure, Stage};
use crate::kubeconfig::{Observed, Target};
use crate::pki::{Certificate, date};

pub struct Route {
    pub target: Arc<Target>,
    alert: LastAlert,
    pub tls: Option<Arc<ClientConfig>>,
    via: Option<Via>,
    handshake_probe: HandshakeProbe,
}

/// A proxy, as a server in its own right.
struct Via {
    proxy: Proxy,
    target: Arc<Target>,
    tls: Option<Arc<ClientConfig>>,
}

impl Via {
    fn new(proxy: Proxy, to: &Target) -> Result<Self, Failure> {
        let (ca, insecure) = (to.ca.clone(), to.insecure);
        let target = Arc::new(Target { ca, insecure, ..Target::anonymous(proxy.url.clone()) });
        let tls =
            (proxy.url.scheme() == "https").then(|| tls::proxy_config(&target)).transpose()?;
        Ok(Self { proxy, target, tls })
    }
}

impl Route {
    pub fn new(target: Target) -> Result<Self, Failure> {
        let target = Arc::new(Target { observed: Observed::default(), ..target });
        Ok(Self {
            tls: (target.server.scheme() == "https").then(|| tls::config(&target)).transpose()?,
            via: proxy::for_target(&target)?.map(|proxy| Via::new(proxy, &target)).transpose()?,
            target,
            alert: LastAlert::default(),
            handshake_probe: HandshakeProbe::default(),
        })
    }

    pub fn proxy(&self) -> Option<&Proxy> {
        self.via.as_ref().map(|via| &via.proxy)
    }

    /// The proxy that is sent the requests themselves, as one is for plain HTTP.
    pub fn forwarder(&self) -> Option<&Proxy> {
        self.proxy().filter(|proxy| proxy.forwards(&self.target))
    }

    /// Goes as far as `last`, giving each stage `limit`. There is a stream if that includes TLS.
    pub async fn dial(
        &self,
        last: Stage,
        limit: Duration,
        witness: impl Fn(Stage, String),
    ) -> Result<Option<Stream>, Failure> {
        let first = self.first_hop();
        let addresses = dial::resolve(first, limit).await.map_err(|failure| self.blame(failure))?;
        let listed: Vec<String> =
            addresses.iter().map(|address| address.ip().to_string()).collect();
        let role = if self.via.is_some() { "the proxy " } else { "" };
        witness(Stage::Dns, format!("{role}{} is {}", first.host(), listed.join(", ")));
        if last == Stage::Dns {
            return Ok(None);
        }
        let (wire, address) = self.open(&addresses, limit).await?;
        let way = self.proxy().map_or(address.to_string(), |proxy| format!("the proxy {proxy}"));
        witness(Stage::Tcp, format!("{way} accepts"));
        if last == Stage::Tcp {
            return Ok(None);
        }
        match self.secure(wire, limit).await {
            Ok((stream, seen)) => {
                witness(Stage::Tls, seen);
                Ok(Some(stream))
            }
            Err(failure) => Err(self.handshake_probe.refine(self, address, failure).await),
        }
    }

    /// A connection that leads to the server, by one of the `addresses` of the first hop.
    pub async fn open(
        &self,
        addresses: &[SocketAddr],
        limit: Duration,
    ) -> Result<(Wire, SocketAddr), Failure> {
        let connected = dial::connect(self.first_hop(), addresses, limit).await;
        let (mut wire, address) = connected.map_err(|failure| self.blame(failure))?;
        let Some(Via { proxy, target, tls }) = &self.via else { return Ok((wire, address)) };
        if let Some(config) = tls {
            let secured = dial::handshake(target, config, target.host(), wire, limit).await;
            wire = Box::new(secured.map_err(|failure| self.blame(failure))?);
        }
        let tunnel = timeout(limit, proxy.tunnel(wire, &self.target)).await.map_err(|_| {
            let what = format!("made no connection in {:.0} s", limit.as_secs_f64());
            proxy.failure(&self.target, &what, tunnel::CHECK_SERVER).retry_until_deadline()
        });
        Ok((tunnel??, address))
    }

    /// Why a connection that had been made gave `error`.
    pub fn explain(&self, error: &(dyn Error + 'static)) -> Failure {
        match self.alert.get().map(rustls::Error::AlertReceived) {
            Some(alert) => network::broken(&self.target, &alert).at(Stage::Tls),
            None => network::broken(&self.target, error).at(Stage::Ready),
        }
    }

    fn first_hop(&self) -> &Target {
        self.via.as_ref().map_or(&self.target, |via| &via.target)
    }

    /// A failure of the first hop, which is the proxy's if there is one.
    fn blame(&self, failure: Failure) -> Failure {
        match self.proxy() {
            Some(proxy) => proxy.unreached(&self.target, failure),
            None => failure,
        }
    }

    async fn secure(&self, wire: Wire, limit: Duration) -> Result<(Stream, String), Failure> {
        let Some(config) = &self.tls else {
            let protocol = self.forwarder().map_or(Protocol::Http1, |_| Protocol::Forwarded);
            return Ok((Stream { wire, protocol }, "plain HTTP".to_owned()));
        };
        let name = self.target.expected_name();
        let stream = dial::handshake(&self.target, config, name, wire, limit).await?;
        let session = stream.get_ref().1;
        let shown = session.peer_certificates().unwrap_or_default();
        let shown: Vec<Certificate> = shown.iter().filter_map(Certificate::parse).collect();
        let seen = match shown.first() {
            Some(Certificate { subject, issuer, not_after, .. }) if !self.target.insecure => {
                format!("{subject:?} from {issuer:?}, valid until {}", date(*not_after))
            }
            _ => "certificate not checked".to_owned(),
        };
        self.target.observed.note_shown(shown);
        let protocol = match session.alpn_protocol() {
            Some(b"h2") => Protocol::Http2,
            _ => Protocol::Http1,
        };
        Ok((Stream { wire: Box::new(self.alert.watch(stream)), protocol }, seen))
    }
}
