//! Which proxy a server is reached through, by kubectl's rules.

mod bypass;
pub(super) mod tunnel;

use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::base::failure::{Cause, Failure, Stage};
use crate::base::secret::Secret;
use crate::kubeconfig::Target;

/// A proxy. It prints without its credentials.
#[derive(Clone, Debug)]
pub struct Proxy {
    /// Its scheme, host and port.
    pub url: Url,
    /// The setting that names it, such as `HTTPS_PROXY`.
    pub source: &'static str,
    login: Option<(String, Secret)>,
}

/// The proxy that `target` is reached through: its own, or else the environment's.
pub fn for_target(target: &Target) -> Result<Option<Proxy>, Failure> {
    if target.no_proxy.as_ref().is_some_and(|listed| bypass::is_listed(&target.server, listed)) {
        return Ok(None);
    }
    match &target.proxy {
        Some(given) => Proxy::parse(target.proxy_source, given.expose()).map(Some),
        None => for_url(&target.server),
    }
}

/// The proxy that the environment names for `url`.
fn for_url(url: &Url) -> Result<Option<Proxy>, Failure> {
    choose(url, |name| std::env::var(name).ok())
}

fn choose(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, Failure> {
    let first_set = |names: [&'static str; 2]| {
        names
            .into_iter()
            .find_map(|name| Some((name, variable(name).filter(|set| !set.is_empty())?)))
    };
    let named = first_set(match url.scheme() {
        "https" => ["HTTPS_PROXY", "https_proxy"],
        _ => ["HTTP_PROXY", "http_proxy"],
    });
    let (_, exceptions) = first_set(["NO_PROXY", "no_proxy"]).unwrap_or_default();
    let named = named.filter(|_| !bypass::is_direct(url, &exceptions));
    named.map(|(source, text)| Proxy::parse(source, &text)).transpose()
}

/// The user and password in `url`, if it has any.
pub(super) fn login(url: &Url) -> Option<(String, Secret)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (!url.username().is_empty() || url.password().is_some())
        .then(|| (decoded(url.username()), decoded(url.password().unwrap_or_default()).into()))
}

impl Proxy {
    fn parse(source: &'static str, text: &str) -> Result<Self, Failure> {
        let text = text.trim();
        let full = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let read = || {
            let given = Url::parse(&full).ok()?;
            // An unescaped / or # in a password makes its start look like the host and port.
            if given[url::Position::BeforePath..].contains('@') {
                return None;
            }
            let port = match given.scheme() {
                "http" | "https" => given.port_or_known_default()?,
                "socks5" | "socks5h" => given.port().unwrap_or(1080),
                _ => return None,
            };
            let url = Url::parse(&format!("{}://{}:{port}", given.scheme(), given.host_str()?));
            Some(Self { url: url.ok()?, source, login: login(&given) })
        };
        read().ok_or_else(|| {
            Failure::new(
                Cause::ProxyFailed,
                format!("The value of {source} is not an http, https or socks5 URL."),
                "Write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with signs in the password percent-encoded.",
            )
            .at(Stage::Tcp)
        })
    }

    /// This proxy, on the way to `target`, did `what`.
    pub(super) fn failure(&self, target: &Target, what: &str, cure: &str) -> Failure {
        let host = target.host();
        let around = match self.source {
            "K8S_AUTH_PROXY" => format!("add {host} to K8S_AUTH_NO_PROXY"),
            _ if target.proxy.is_some() => "remove proxy-url".to_owned(),
            _ => format!("add {host} to NO_PROXY in the task's environment"),
        };
        Failure::new(
            Cause::ProxyFailed,
            format!("{} is reached through the proxy {self}, which {what}.", target.address()),
            format!("{cure} If this host should reach the server directly, {around}."),
        )
        .with("proxy", self.url.as_str().trim_end_matches('/'))
        .at(Stage::Tcp)
    }

    /// Turns a failure to reach this proxy into the proxy's failure.
    pub(super) fn unreached(&self, target: &Target, failure: Failure) -> Failure {
        let what = format!("cannot be used: {}", failure.msg.trim_end_matches('.'));
        let cure =
            "Check the proxy's URL, that it runs, and that this host trusts it if it is https.";
        let stage = failure.stage.min(Some(Stage::Tcp));
        Failure { stage, retry: failure.retry, ..self.failure(target, &what, cure) }
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (from {})", self.url.as_str().trim_end_matches('/'), self.source)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, environment: &[(&str, &str)]) -> Result<Option<String>, Failure> {
        let variable =
            |name: &str| Some(environment.iter().find(|set| set.0 == name)?.1.to_owned());
        Ok(choose(&url.parse().unwrap(), variable)?.map(|proxy| proxy.to_string()))
    }

    #[test]
    fn the_scheme_picks_the_variable_and_upper_case_wins() {
        let set =
            [("https_proxy", "low:1"), ("HTTPS_PROXY", "socks5://u:pw@up"), ("HTTP_PROXY", "")];
        assert_eq!(
            chosen("https://m", &set).unwrap().unwrap(),
            "socks5://up:1080 (from HTTPS_PROXY)"
        );
        assert_eq!(
            chosen("https://m", &set[..1]).unwrap().unwrap(),
            "http://low:1 (from https_proxy)"
        );
        assert_eq!(chosen("http://m", &set), Ok(None));
    }

    #[test]
    fn a_targets_own_proxy_is_passed_by_only_for_its_own_exceptions() {
        let chosen = |no_proxy: &str| {
            let target = Target {
                proxy: Some("http://p:1".to_owned().into()),
                proxy_source: "K8S_AUTH_PROXY",
                no_proxy: Some(no_proxy.to_owned()),
                ..Target::anonymous("https://127.0.0.1:6443".parse().unwrap())
            };
            for_target(&target).unwrap().map(|proxy| proxy.to_string())
        };
        assert_eq!(chosen("other").unwrap(), "http://p:1 (from K8S_AUTH_PROXY)");
        assert_eq!(chosen("other, 127.0.0.0/8"), None);
    }

    #[test]
    fn a_url_that_cannot_be_read_is_not_quoted() {
        for text in ["ftp://u:s3cret@p", "http://u:s3cret/x@p", "http://s3cret:1#2@p", "u:s3cret@"]
        {
            let failure = chosen("https://m", &[("HTTPS_PROXY", text)]).unwrap_err();
            assert!(!format!("{failure:?}").contains("s3cret"), "{failure}");
        }
    }
}
