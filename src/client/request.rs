//! A request, built so that users' text stays text in its URL.

use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use url::{Position, Url};

use crate::base::failure::Failure;
use crate::yaml::json;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Longer than the 30 s that an admission webhook may take.
const DEFAULT_LIMIT: Duration = Duration::from_secs(35);

/// What a request is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Work,
    /// Work that would be done twice if a copy followed one whose answer was lost.
    Unrepeatable,
    Probe,
    Readiness,
}

/// Takes the secrets out of a text.
pub(super) type Redactor = dyn Fn(&str) -> String;

/// One request to a server.
#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    /// The path and query of a URL that is not the cluster's, to be sent as they are.
    verbatim: String,
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
    pub(super) body: Option<(&'static str, Bytes)>,
    pub(super) accept: &'static str,
    pub(super) limit: Duration,
    pub(super) purpose: Purpose,
    pub(super) redactor: Option<Rc<Redactor>>,
}

impl Request {
    /// A request for the path made of `segments`, below the server's URL.
    pub fn new(method: Method, segments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            method,
            verbatim: String::new(),
            segments: segments.into_iter().map(Into::into).collect(),
            query: Vec::new(),
            body: None,
            accept: "application/json, */*",
            limit: DEFAULT_LIMIT,
            purpose: Purpose::Work,
            redactor: None,
        }
    }

    /// A GET of one of our own paths, such as `readyz` or `apis`.
    pub fn get(path: &'static str) -> Self {
        Self::new(Method::GET, path.split('/'))
    }

    /// A POST of `body` to one of our own paths.
    pub fn post(path: &'static str, body: &Value) -> Self {
        Self::new(Method::POST, path.split('/')).json(body)
    }

    /// What it sends, if that is JSON, and otherwise null.
    pub fn sent(&self) -> Value {
        let body = self.body.as_ref().and_then(|(_, body)| json::from_slice(body).ok());
        body.unwrap_or_default()
    }

    /// A GET of the path and query of `url`.
    pub(super) fn download(url: &Url) -> Self {
        let verbatim = url[Position::BeforePath..Position::AfterQuery].to_owned();
        Self { verbatim, ..Self::new(Method::GET, [""; 0]) }.accept("*/*")
    }

    /// The same request, to a subresource.
    #[must_use]
    pub fn below(mut self, subresource: &str) -> Self {
        self.segments.push(subresource.to_owned());
        self
    }

    /// Adds a query parameter.
    #[must_use]
    pub fn query(mut self, key: &'static str, value: impl Into<String>) -> Self {
        self.query.push((key, value.into()));
        self
    }

    /// Sets a JSON body.
    #[must_use]
    pub fn json(self, body: &Value) -> Self {
        self.body("application/json", body.to_string())
    }

    /// Sets a body of any type.
    #[must_use]
    pub fn body(mut self, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        self.body = Some((content_type, body.into()));
        self
    }

    /// Has `redactor` take the secrets out of each warning that the answer brings.
    #[must_use]
    pub fn redacting(self, redactor: impl Fn(&str) -> String + 'static) -> Self {
        Self { redactor: Some(Rc::new(redactor)), ..self }
    }

    /// Asks for another form of answer than plain JSON.
    #[must_use]
    pub fn accept(mut self, media_type: &'static str) -> Self {
        self.accept = media_type;
        self
    }

    /// Sets how long the answer may take.
    #[must_use]
    pub fn within(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Keeps the client from sending it again once it may have arrived.
    #[must_use]
    pub fn unrepeatable(self) -> Self {
        Self { purpose: Purpose::Unrepeatable, ..self }
    }

    /// Makes this a probe, which sees the server's every answer at once, `Retry-After` or not.
    #[must_use]
    pub fn probe(self, limit: Duration) -> Self {
        Self { purpose: Purpose::Probe, limit, ..self }
    }

    /// As [`Self::probe`]. Once it is answered `ok`, the client repeats it on each new connection.
    #[must_use]
    pub fn readiness_probe(self, limit: Duration) -> Self {
        Self { purpose: Purpose::Readiness, limit, ..self }
    }

    pub(super) fn is_probe(&self) -> bool {
        matches!(self.purpose, Purpose::Probe | Purpose::Readiness)
    }

    pub(super) fn asks_the_same(&self, other: &Self) -> bool {
        (&self.method, &self.segments, &self.query, self.accept)
            == (&other.method, &other.segments, &other.query, other.accept)
    }

    /// The path and query. A name that would address something else is refused.
    pub(super) fn location(&self) -> Result<String, Failure> {
        let mut location = self.verbatim.clone();
        for segment in &self.segments {
            if matches!(segment.as_str(), "" | "." | "..") || segment.contains(['/', '%']) {
                return Err(Failure::arguments(format!(
                    "{segment:?} cannot name anything in Kubernetes: a name is not empty, \".\" or \"..\", and has no / or %."
                )));
            }
            location += &format!("/{}", utf8_percent_encode(segment, ESCAPED));
        }
        for (position, (key, value)) in self.query.iter().enumerate() {
            let joint = if position == 0 { '?' } else { '&' };
            location += &format!("{joint}{key}={}", utf8_percent_encode(value, ESCAPED));
        }
        Ok(location)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_selectors_cannot_reshape_the_url() {
        let request = Request::new(Method::GET, ["api", "a b?c#d"]).query("labelSelector", "x=1&y");
        assert_eq!(request.location().unwrap(), "/api/a%20b%3Fc%23d?labelSelector=x%3D1%26y");
        for name in ["", ".", "..", "a/b", "a%2Fb"] {
            assert!(Request::new(Method::DELETE, ["pods", name]).location().is_err(), "{name}");
        }
    }
}
