//! An open way to a server, before any HTTP is spoken on it.

use tokio::io::{AsyncRead, AsyncWrite};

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

/// A wire, with the protocol that was agreed for it.
pub struct Stream {
    pub wire: Wire,
    pub protocol: Protocol,
}
