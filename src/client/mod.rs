//! HTTP to one server, over a connection whose every stage can be seen and explained.
//!
//! It is built on hyper rather than a full client because readiness needs the name look-up, the
//! port and the handshake apart, on the connection that the requests then use, and because
//! `tls-server-name` must change the handshake's name and nothing else.

mod alert;
pub mod diagnosis;
mod dial;
pub mod download;
mod handshake_probe;
mod headers;
pub mod proxy;
mod request;
mod response;
mod route;
mod stream;
mod throttle;
mod tls;
mod verifier;
mod warnings;

use std::cell::Cell;
use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::client::legacy;
use hyper_util::rt::TokioExecutor;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::base::failure::{Cause, Failure, Stage};
use crate::kubeconfig::Target;
use diagnosis::network;
pub use request::Request;
pub use response::Response;
use route::Route;
use stream::Connector;
use throttle::Throttle;
use warnings::Warnings;

/// The most that one answer may hold.
pub const MOST_REPLY_BYTES: usize = 256 << 20;
/// The most that the answer to a probe may hold.
const MOST_PROBE_BYTES: usize = 1 << 20;
/// How many requests a task has under way at once.
pub const CONCURRENCY: usize = 16;

type Pool = legacy::Client<Connector, Full<Bytes>>;

/// A client for one [`Target`]. It follows no redirect, so credentials go to that server alone.
pub struct Client {
    route: Arc<Route>,
    pool: Pool,
    headers: HeaderMap,
    throttle: Throttle,
    sent: Cell<u32>,
    warnings: Warnings,
}

fn pool(connector: Connector) -> Pool {
    legacy::Client::builder(TokioExecutor::new()).pool_idle_timeout(None).build(connector)
}

impl Client {
    /// Prepares to talk to `target`. It connects when it is first used.
    pub async fn new(target: Target) -> Result<Self, Failure> {
        let route = Arc::new(Route::new(target)?);
        let headers = headers::standing(&route.target, route.forwarder())?;
        let pool = pool(Connector::new(route.clone(), None));
        Ok(Self {
            route,
            pool,
            headers,
            throttle: Throttle::new(),
            sent: Cell::new(0),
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

    /// The texts of the server's `Warning` headers so far, each once, in the order heard.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.list()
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
        let stream = self.route.dial(last, limit, witness).await?;
        self.pool = pool(Connector::new(self.route.clone(), stream));
        Ok(())
    }

    /// Sends `request`. Any answer is `Ok`, and a throttled request is sent again when allowed.
    pub async fn send(&self, request: &Request) -> Result<Response, Failure> {
        let deadline = Instant::now() + request.limit;
        let exchange = async {
            loop {
                let slot = if request.is_probe { None } else { self.throttle.admit().await };
                let (head, body) = self.open(request).await?.into_parts();
                let most = if request.is_probe { MOST_PROBE_BYTES } else { MOST_REPLY_BYTES };
                let body = self.collect(body, most).await?;
                let response = Response { code: head.status.as_u16(), body, resent: false };
                let rest = slot.zip(headers::retry_after(response.code, &head.headers));
                let resume = rest.map(|(slot, rest)| self.throttle.back_off(slot, rest));
                // Only a 429 promises that the request was not carried out.
                if response.code != 429 || resume.is_none_or(|resume| resume >= deadline) {
                    return Ok(response);
                }
            }
        };
        let answer = timeout_at(deadline, exchange).await;
        answer.unwrap_or_else(|_| Err(network::no_answer(self.target(), request.limit)))
    }

    /// The object that `request` gives. Any other answer is a failure that names its cause.
    pub async fn fetch(&self, request: &Request) -> Result<Value, Failure> {
        self.object(&self.send(request).await?)
    }

    /// As [`Self::fetch`], but `None` when Kubernetes says that there is no such object.
    pub async fn find(&self, request: &Request) -> Result<Option<Value>, Failure> {
        let response = self.send(request).await?;
        if response.is_not_found() { Ok(None) } else { self.object(&response).map(Some) }
    }

    /// The object in a successful `response`, or the failure that it means.
    pub fn object(&self, response: &Response) -> Result<Value, Failure> {
        let object = response.is_success().then(|| response.json()).flatten();
        object.ok_or_else(|| diagnosis::answer::explain(self.target(), response))
    }

    /// Sends `request` and returns once the answer starts, with no time limit: for watches.
    pub async fn open(&self, request: &Request) -> Result<http::Response<Incoming>, Failure> {
        let url = format!("{}{}", self.target().address(), request.location()?);
        self.open_url(&url, request).await
    }

    async fn open_url(
        &self,
        url: &str,
        request: &Request,
    ) -> Result<http::Response<Incoming>, Failure> {
        let body = request.body.as_ref().map(|(_, body)| body.clone()).unwrap_or_default();
        let built = http::Request::builder().method(&request.method).uri(url).body(Full::new(body));
        let mut built = built
            .map_err(|error| Failure::arguments(format!("The URL cannot be sent: {error}.")))?;
        *built.headers_mut() = self.headers.clone();
        built.headers_mut().insert(ACCEPT, HeaderValue::from_static(request.accept));
        if let Some((content_type, _)) = request.body {
            built.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        }
        self.sent.set(self.sent.get() + 1);
        let answer = self.pool.request(built).await.map_err(|error| self.explain(&error))?;
        self.route
            .turned_away
            .store(answer.status() == StatusCode::UNAUTHORIZED, Ordering::Relaxed);
        self.warnings.note(answer.headers());
        if let Some(lead) = headers::clock_lead(answer.headers()) {
            self.target().observed.note_clock_lead(lead);
        }
        match (self.route.forwarder(), answer.status()) {
            (Some(proxy), status @ StatusCode::PROXY_AUTHENTICATION_REQUIRED) => {
                Err(proxy.refusal(self.target(), status))
            }
            _ => Ok(answer),
        }
    }

    /// The next piece of an answer, or `None` at its end.
    pub async fn chunk(&self, body: &mut Incoming) -> Result<Option<Bytes>, Failure> {
        let frame = body.frame().await.transpose().map_err(|error| self.explain(&error))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    /// The rest of an answer, which may not be more than `most` bytes.
    pub async fn collect(&self, mut body: Incoming, most: usize) -> Result<Bytes, Failure> {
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
            match self.chunk(&mut body).await? {
                Some(chunk) => bytes.extend_from_slice(&chunk),
                None => return Ok(bytes.into()),
            }
        }
    }

    fn explain(&self, error: &(dyn Error + 'static)) -> Failure {
        if let Some(alert) = self.route.alert.get() {
            return network::broken(self.target(), &rustls::Error::AlertReceived(alert))
                .at(Stage::Tls);
        }
        let ours = network::causes(error).find_map(|cause| cause.downcast_ref::<Failure>());
        ours.cloned().unwrap_or_else(|| network::broken(self.target(), error)).at(Stage::Ready)
    }
}
