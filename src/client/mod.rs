//! HTTP to one server, over a connection whose every stage can be seen and explained.
//!
//! It is built on hyper rather than a full client because readiness needs the name look-up, the
//! port and the handshake apart, on the connection that the requests then use, and because
//! `tls-server-name` must change the handshake's name and nothing else.

mod alert;
mod connection;
pub mod diagnosis;
mod dial;
pub mod download;
mod exchange;
mod handshake_probe;
mod headers;
mod pool;
pub mod proxy;
mod read_ahead;
mod request;
mod resend;
mod response;
mod route;
mod stream;
mod throttle;
mod tls;
mod verifier;
mod warnings;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;

use crate::base::failure::{Cause, Failure, Stage};
use crate::kubeconfig::Target;
use pool::Pool;
use read_ahead::ReadAhead;
pub use request::Request;
pub use response::Response;
use route::Route;
use throttle::Throttle;
use warnings::Warnings;

/// The most that one answer may hold.
pub const MOST_REPLY_BYTES: usize = 256 << 20;
/// The most that the answer to a probe may hold.
const MOST_PROBE_BYTES: usize = 1 << 20;
/// How many requests a task has under way at once.
pub const CONCURRENCY: usize = 16;

/// A client for one [`Target`]. It follows no redirect, so credentials go to that server alone.
pub struct Client {
    route: Route,
    pool: Pool,
    headers: HeaderMap,
    throttle: Throttle,
    /// The probe that found the server ready, which every later connection must pass too.
    readiness_probe: RefCell<Option<Request>>,
    read_ahead: ReadAhead,
    sent: Cell<u32>,
    answers: Cell<u64>,
    warnings: Warnings,
}

impl Client {
    /// Prepares to talk to `target`. It connects when it is first used.
    pub async fn new(target: Target) -> Result<Self, Failure> {
        let route = Route::new(target)?;
        Ok(Self {
            headers: headers::standing(&route.target, route.forwarder())?,
            route,
            pool: Pool::default(),
            throttle: Throttle::new(),
            readiness_probe: RefCell::default(),
            read_ahead: ReadAhead::default(),
            sent: Cell::new(0),
            answers: Cell::new(0),
            warnings: Warnings::default(),
        })
    }

    /// The server and the credentials.
    pub fn target(&self) -> &Target {
        &self.route.target
    }

    /// How many requests have been sent since this was last asked.
    pub fn take_count(&self) -> u32 {
        self.sent.take()
    }

    /// How many answers it has had.
    pub fn answers(&self) -> u64 {
        self.answers.get()
    }

    /// The texts of the server's `Warning` headers so far, each once, in the order heard.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.list()
    }

    /// Takes over the warnings that `previous`, whose place this client takes, has heard.
    #[must_use]
    pub fn succeeding(self, previous: Option<Self>) -> Self {
        Self { warnings: previous.map(|previous| previous.warnings).unwrap_or_default(), ..self }
    }

    /// Connects afresh, as far as the stage `last`, and keeps the connection for the requests.
    ///
    /// `witness` is told of each stage that holds, with what was seen.
    pub async fn dial(
        &mut self,
        last: Stage,
        limit: Duration,
        witness: impl Fn(Stage, String),
    ) -> Result<(), Failure> {
        self.pool = Pool::new(self.route.dial(last, limit, witness).await?);
        Ok(())
    }

    /// Sends `request`. Any answer is `Ok`.
    ///
    /// It is sent again if it is throttled, if its connection ends or if a gateway fails, so a
    /// write must be one that does no harm twice. [`Response::resent`] says when that may matter.
    pub async fn send(&self, request: &Request) -> Result<Response, Failure> {
        if let Some(response) = self.read_ahead.take(request) {
            return Ok(response);
        }
        let most = if request.is_probe() { MOST_PROBE_BYTES } else { MOST_REPLY_BYTES };
        Ok(self.exchange(request, most).await?.0)
    }

    /// As [`Self::send`], but it fails as soon as the answer is over `most` bytes.
    pub async fn send_at_most(&self, request: &Request, most: usize) -> Result<Response, Failure> {
        Ok(self.exchange(request, most).await?.0)
    }

    /// The object that `request` gives. Any other answer is a failure that names its cause.
    pub async fn fetch(&self, request: &Request) -> Result<Value, Failure> {
        self.object(&self.send(request).await?)
    }

    /// As [`Self::fetch`], but `None` when Kubernetes says that there is no such object.
    pub async fn find(&self, request: &Request) -> Result<Option<Value>, Failure> {
        let response = self.send(request).await?;
        if response.is_not_found() {
            return Ok(None);
        }
        match self.object(&response)? {
            // That is the answer to a deletion, and no proof that an object exists.
            status if status["kind"] == "Status" && status["apiVersion"] == "v1" => {
                Err(diagnosis::answer::not_an_object(self.target(), response.code))
            }
            object => Ok(Some(object)),
        }
    }

    /// The Kubernetes object in a successful `response`, or the failure that it means.
    pub fn object(&self, response: &Response) -> Result<Value, Failure> {
        response.object().ok_or_else(|| diagnosis::answer::explain(self.target(), response))
    }

    /// The next piece of an answer, or `None` at its end.
    pub async fn chunk(&self, body: &mut Incoming) -> Result<Option<Bytes>, Failure> {
        let frame = body.frame().await.transpose().map_err(|error| self.route.explain(&error))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// The rest of an answer, which may not be more than `most` bytes.
    async fn collect(&self, mut body: Incoming, most: usize) -> Result<Bytes, Failure> {
        let mut bytes = Vec::new();
        loop {
            let promised = hyper::body::Body::size_hint(&body).lower();
            if promised.saturating_add(bytes.len() as u64) > most as u64 {
                return Err(Failure::new(
                    Cause::TooLarge,
                    format!(
                        "The answer from {} is over the limit of {} MiB.",
                        self.target().address(),
                        most >> 20
                    ),
                    "Check that this is the right server, and ask for less in one task.",
                ));
            }
            match self.chunk(&mut body).await {
                Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
                Ok(None) => return Ok(bytes.into()),
                Err(failure) if failure.cause == Cause::ConnectionClosed => {
                    return Err(diagnosis::network::cut_short(self.target(), bytes.len()));
                }
                Err(failure) => return Err(failure),
            }
        }
    }
}
