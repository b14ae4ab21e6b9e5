//! Getting the server's answer to one request, over as many tries and connections as that takes.

use std::rc::Rc;
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use tokio::time::{timeout, timeout_at};

use super::connection::Connection;
use super::diagnosis::{answer, network, readiness};
use super::request::Purpose;
use super::resend::{Fault, Miss, Resends};
use super::{Client, MOST_PROBE_BYTES, Request, Response, headers};
use crate::base::failure::Failure;

/// What the readiness probe of a new connection may take. Without etcd, /readyz takes 4 s.
const CHECK_LIMIT: Duration = Duration::from_secs(10);

type Started = (Rc<Connection>, http::Response<Incoming>);

impl Client {
    /// The whole answer to `request`, which may not be more than `most` bytes, and its headers.
    pub(super) async fn exchange(
        &self,
        request: &Request,
        most: usize,
    ) -> Result<(Response, HeaderMap), Failure> {
        let mut resends = Resends::new(request);
        let answer = timeout_at(resends.deadline, self.repeat(request, most, &mut resends)).await;
        answer.unwrap_or_else(|_| Err(network::no_answer(self.target(), request.limit)))
    }

    /// Sends `request` and returns once the answer starts, with no time limit: for watches.
    pub async fn open(&self, request: &Request) -> Result<http::Response<Incoming>, Failure> {
        let mut resends = Resends::new(request);
        loop {
            let (_, answer) = self.start(request, &mut resends).await?;
            if !headers::may_be_a_gateways(answer.status(), answer.headers())
                || !resends.allow(Fault::Lost, self.answers.get()).await
            {
                return Ok(answer);
            }
        }
    }

    async fn repeat(
        &self,
        request: &Request,
        most: usize,
        resends: &mut Resends,
    ) -> Result<(Response, HeaderMap), Failure> {
        loop {
            let slot = if request.is_probe() { None } else { self.throttle.admit().await };
            let (connection, answer) = self.start(request, resends).await?;
            let (mut response, headers) = match self.finish(answer, most).await {
                Ok(whole) => whole,
                Err(failure) => {
                    self.get_over(Miss::new(Fault::Lost, failure), resends).await?;
                    continue;
                }
            };
            response.resent = resends.after_loss;
            if request.purpose == Purpose::Readiness && readiness::is_ok(&response) {
                connection.readiness.set(Ok(())).ok();
                self.readiness_probe.replace(Some(request.clone()));
            }
            let slot = slot.filter(|_| response.hold().is_none());
            let rest = slot.zip(headers::retry_after(response.code, &headers));
            let resume = rest.map(|(slot, rest)| self.throttle.back_off(slot, rest));
            let again = match (response.code, resume) {
                (_, Some(resume)) if resume >= resends.deadline => false,
                // A 429 promises that the request was not carried out.
                (429, Some(_)) => true,
                _ => response.from_gateway && resends.allow(Fault::Lost, self.answers.get()).await,
            };
            if !again {
                return Ok((response, headers));
            }
        }
    }

    /// The start of an answer, from whichever copy of `request` first gets one.
    async fn start(&self, request: &Request, resends: &mut Resends) -> Result<Started, Failure> {
        let url = format!("{}{}", self.target().address(), request.location()?);
        loop {
            resends.begin();
            match self.try_start(&url, request).await {
                Ok(started) => return Ok(started),
                Err(miss) => self.get_over(miss, resends).await?,
            }
        }
    }

    /// `Ok` once it is time for the next try.
    async fn get_over(&self, miss: Miss, resends: &mut Resends) -> Result<(), Failure> {
        if miss.fault == Some(Fault::Lost) {
            self.pool.retire_idle();
        }
        match miss.fault {
            Some(fault) if resends.allow(fault, self.answers.get()).await => Ok(()),
            _ => Err(miss.failure),
        }
    }

    async fn try_start(&self, url: &str, request: &Request) -> Result<Started, Miss> {
        let connection = self.pool.connection(&self.route).await;
        let connection = connection.map_err(|failure| Miss::new(Fault::Unsent, failure))?;
        if !request.is_probe() {
            self.check(&connection).await?;
        }
        let answer = self.transmit(&connection, url, request).await?;
        Ok((connection, answer))
    }

    /// Makes sure, once for each connection, that it leads to a ready server as the first one did.
    ///
    /// Behind a balancer it may lead to one that is starting, whose 404 would read as "absent".
    /// API servers speak HTTP/2, so HTTP/1.1 means a proxy that picks a server for each request,
    /// and there a probe would prove nothing about the next one.
    async fn check(&self, connection: &Connection) -> Result<(), Miss> {
        let applies = connection.is_multiplexed() && !self.pool.is_single_use();
        let Some(probe) = self.readiness_probe.borrow().clone().filter(|_| applies) else {
            return Ok(());
        };
        let ask = async || {
            let verdict = timeout(CHECK_LIMIT, self.ask_if_ready(connection, &probe)).await;
            let silence = |_| Err(network::no_answer(self.target(), CHECK_LIMIT).into());
            verdict.unwrap_or_else(silence).inspect_err(|_| connection.retire())
        };
        connection.readiness.get_or_init(ask).await.clone()
    }

    async fn ask_if_ready(&self, connection: &Connection, probe: &Request) -> Result<(), Miss> {
        let path = probe.location()?;
        let url = format!("{}{path}", self.target().address());
        // Whatever became of the probe, the requests that wait for it have not been sent.
        let unsent = |failure| Miss::new(Fault::Unsent, failure);
        let answer = self.transmit(connection, &url, probe).await;
        let answer = answer.map_err(|miss| unsent(miss.failure))?;
        let (response, _) = self.finish(answer, MOST_PROBE_BYTES).await.map_err(unsent)?;
        match response.code {
            _ if readiness::is_ok(&response) => Ok(()),
            401 => Err(answer::explain(self.target(), &response).into()),
            _ => Err(Miss {
                fault: Some(Fault::Unsent),
                failure: readiness::unready(self.target(), &path, &response),
            }),
        }
    }

    /// Sends one copy of `request`.
    async fn transmit(
        &self,
        connection: &Connection,
        url: &str,
        request: &Request,
    ) -> Result<http::Response<Incoming>, Miss> {
        let body = request.body.as_ref().map(|(_, body)| body.clone()).unwrap_or_default();
        let built = http::Request::builder().method(&request.method).uri(url).body(Full::new(body));
        let mut built = built
            .map_err(|error| Failure::arguments(format!("The URL cannot be sent: {error}.")))?;
        *built.headers_mut() = self.headers.clone();
        built.headers_mut().insert(ACCEPT, HeaderValue::from_static(request.accept));
        if let Some((content_type, _)) = request.body {
            built.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        }
        self.sent.update(|count| count + 1);
        let answer = connection.send(built).await;
        let answer =
            answer.map_err(|(fault, error)| Miss::new(fault, self.route.explain(&error)))?;
        self.answers.update(|count| count + 1);
        self.warnings.note(answer.headers(), request.redactor.as_deref());
        if let Some(lead) = headers::clock_lead(answer.headers()) {
            self.target().observed.note_clock_lead(lead);
        }
        match (self.route.forwarder(), answer.status()) {
            (Some(proxy), status @ StatusCode::PROXY_AUTHENTICATION_REQUIRED) => {
                Err(proxy.refusal(self.target(), status).into())
            }
            _ => Ok(answer),
        }
    }

    /// Reads the rest of `answer`.
    async fn finish(
        &self,
        answer: http::Response<Incoming>,
        most: usize,
    ) -> Result<(Response, HeaderMap), Failure> {
        let (head, body) = answer.into_parts();
        let body = self.collect(body, most).await?;
        let mut response = Response { code: head.status.as_u16(), body, ..Response::default() };
        response.from_gateway = headers::may_be_a_gateways(head.status, &head.headers)
            && !response.is_in_a_servers_words();
        Ok((response, head.headers))
    }
}
