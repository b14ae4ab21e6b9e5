//! Hands our connections to hyper's pool.

use std::io;
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};

use super::route::Route;
use crate::base::failure::{Failure, Stage};
use crate::client::diagnosis::network;

/// What each stage of a connection gets when the pool makes it unasked.
const STAGE_LIMIT: Duration = Duration::from_secs(10);

pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// Bytes to and from a server, over any layers of proxy and TLS.
pub type Wire = Box<dyn Transport>;

/// How requests are written on a connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Http1,
    Http2,
    /// HTTP/1.1 to a proxy, which needs the whole URL.
    Forwarded,
}

/// An open connection, with or without TLS.
pub struct Stream {
    io: TokioIo<Wire>,
    protocol: Protocol,
}

impl Stream {
    pub fn new(wire: Wire, protocol: Protocol) -> Self {
        Self { io: TokioIo::new(wire), protocol }
    }
}

/// Gives the pool the connection that was dialled for it, and dials more if it may.
#[derive(Clone)]
pub struct Connector {
    route: Arc<Route>,
    dialled: Arc<Mutex<Option<Stream>>>,
    /// Behind a balancer, a new connection may lead to a server that is not ready, whose 404
    /// would read as "absent". So a multiplexed connection that was probed is the only one.
    pinned: bool,
}

impl Connector {
    pub fn new(route: Arc<Route>, dialled: Option<Stream>) -> Self {
        let pinned = dialled.as_ref().is_some_and(|stream| stream.protocol == Protocol::Http2);
        Self { route, dialled: Arc::new(Mutex::new(dialled)), pinned }
    }

    async fn connect(self) -> Result<Stream, Failure> {
        let mut stream = self.dialled.lock().ok().and_then(|mut dialled| dialled.take());
        // Without a new connection, a bad token would look like a server that keeps hanging up.
        if stream.is_none() && (!self.pinned || self.route.turned_away.load(Ordering::Relaxed)) {
            stream = self.route.dial(Stage::Tls, STAGE_LIMIT, |_, _| {}).await?;
        }
        stream.ok_or_else(|| {
            network::broken(&self.route.target, &io::Error::other("the server hung up"))
        })
    }
}

impl tower_service::Service<http::Uri> for Connector {
    type Response = Stream;
    type Error = Failure;
    type Future = Pin<Box<dyn Future<Output = Result<Stream, Failure>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: http::Uri) -> Self::Future {
        Box::pin(self.clone().connect())
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        match self.protocol {
            Protocol::Http1 => Connected::new(),
            Protocol::Http2 => Connected::new().negotiated_h2(),
            Protocol::Forwarded => Connected::new().proxy(true),
        }
    }
}

impl Read for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, buffer)
    }
}

impl Write for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
