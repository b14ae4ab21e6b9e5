//! HTTP on one connection, and whether a request that failed on it can have been carried out.

use std::cell::{Cell, RefCell};

use bytes::Bytes;
use http::header::HOST;
use http::{HeaderValue, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::OnceCell;

use super::diagnosis::network;
use super::resend::{Fault, Miss};
use super::stream::{Protocol, Stream};

/// hyper's default of 16 KiB leaves no room for many warnings.
const MOST_HEADER_BYTES: u32 = 1 << 20;

type Body = Full<Bytes>;

enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>),
}

pub struct Connection {
    sender: RefCell<Sender>,
    protocol: Protocol,
    /// It takes no more requests. Those under way may still be answered.
    retired: Cell<bool>,
    /// How many requests it has taken and not refused.
    carried: Cell<u32>,
    /// Whether the server at its end is ready, once that has been asked.
    pub readiness: OnceCell<Result<(), Miss>>,
}

impl Connection {
    pub async fn start(Stream { wire, protocol }: Stream) -> Result<Self, hyper::Error> {
        let io = TokioIo::new(wire);
        let sender = if protocol == Protocol::Http2 {
            let mut builder = http2::Builder::new(TokioExecutor::new());
            let (sender, driver) =
                builder.max_header_list_size(MOST_HEADER_BYTES).handshake(io).await?;
            tokio::spawn(driver);
            Sender::Http2(sender)
        } else {
            let (sender, driver) = http1::handshake(io).await?;
            tokio::spawn(driver);
            Sender::Http1(sender)
        };
        let (retired, carried, readiness) = Default::default();
        Ok(Self { sender: RefCell::new(sender), protocol, retired, carried, readiness })
    }

    /// Whether it takes many requests at once.
    pub fn is_multiplexed(&self) -> bool {
        self.protocol == Protocol::Http2
    }

    /// Whether it can take a request now.
    pub fn is_free(&self) -> bool {
        !self.is_over()
            && match &*self.sender.borrow() {
                Sender::Http1(sender) => sender.is_ready(),
                Sender::Http2(_) => true,
            }
    }

    /// Whether it will never take a request again.
    pub fn is_over(&self) -> bool {
        self.retired.get()
            || match &*self.sender.borrow() {
                Sender::Http1(sender) => sender.is_closed(),
                Sender::Http2(sender) => sender.is_closed(),
            }
    }

    pub fn retire(&self) {
        self.retired.set(true);
    }

    pub fn carried(&self) -> u32 {
        self.carried.get()
    }

    /// Sends `request`, whose URL is whole, and returns once the answer starts.
    pub async fn send(
        &self,
        mut request: http::Request<Body>,
    ) -> Result<http::Response<Incoming>, (Fault, hyper::Error)> {
        use futures_util::future::Either::{Left, Right};
        let answer = match &mut *self.sender.borrow_mut() {
            Sender::Http1(sender) => {
                move_host_to_header(&mut request, self.protocol);
                Left(sender.try_send_request(request))
            }
            Sender::Http2(sender) => Right(sender.try_send_request(request)),
        };
        self.carried.update(|count| count + 1);
        answer.await.map_err(|mut failed| {
            let was_never_sent = failed.take_message().is_some();
            let error = failed.into_error();
            let h2 = network::causes(&error).find_map(|cause| cause.downcast_ref::<h2::Error>());
            if !h2.is_some_and(h2::Error::is_reset) {
                self.retire();
            }
            if was_never_sent || h2.is_some_and(is_refusal) {
                self.carried.update(|count| count - 1);
                return (Fault::Refused, error);
            }
            (Fault::Lost, error)
        })
    }
}

/// Whether the server promises that it did not process the stream (RFC 9113, section 8.7).
///
/// A server's GOAWAY is given as the error only to the streams above its last id.
fn is_refusal(error: &h2::Error) -> bool {
    error.is_remote() && (error.is_go_away() || error.reason() == Some(h2::Reason::REFUSED_STREAM))
}

/// HTTP/1.1 names the host in a header, and only a proxy gets it in the URL as well.
fn move_host_to_header(request: &mut http::Request<Body>, protocol: Protocol) {
    let url = request.uri().clone();
    let host = match (url.scheme_str(), url.port_u16()) {
        (Some("http"), Some(80)) | (Some("https"), Some(443)) => url.host(),
        _ => url.authority().map(|authority| authority.as_str()),
    };
    if let Some(host) = host.and_then(|host| HeaderValue::try_from(host).ok()) {
        request.headers_mut().insert(HOST, host);
    }
    if protocol != Protocol::Forwarded {
        *request.uri_mut() = url.path_and_query().cloned().map(Uri::from).unwrap_or_default();
    }
}
