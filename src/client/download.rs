//! Fetching a manifest from a URL. The cluster's credentials have no part in it.

use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use http::header::LOCATION;
use url::Url;

use super::{Client, Request, proxy};
use crate::base::failure::{Cause, Failure};
use crate::kubeconfig::{Target, parse_server};

const MOST_REDIRECTS: usize = 10;

/// A URL without the parts that may hold a secret.
pub fn printable(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The content at `url`, of at most `most` bytes, fetched within `limit`.
pub async fn download(url: &Url, most: usize, limit: Duration) -> Result<Bytes, Failure> {
    let mut failure = match follow(url, most, limit).await {
        Ok(content) => return Ok(content),
        Err(failure) => failure,
    };
    // The stages are the cluster's, and this server is not the cluster.
    failure.stage = None;
    failure.msg = format!("{}: {}", printable(url), failure.msg);
    failure.fix = match failure.cause {
        Cause::ProxyFailed => failure.fix,
        Cause::TooLarge => "Check that this is the right URL, or split the manifest.".to_owned(),
        _ => "Check the URL, and that this host can reach it and trusts its CA. The proxy \
              variables and SSL_CERT_FILE can be set with the task's environment."
            .to_owned(),
    };
    Err(failure.retry_briefly().with("file", printable(url)))
}

async fn follow(first: &Url, most: usize, limit: Duration) -> Result<Bytes, Failure> {
    let (mut url, started) = (first.clone(), Instant::now());
    for _ in 0..=MOST_REDIRECTS {
        // A password in the URL is for that server alone: `join` drops it for any other.
        let client = Client::new(target(&url)?).await?;
        let request = Request::download(&url).within(limit.saturating_sub(started.elapsed()));
        let (response, headers) = client.exchange(&request, most).await?;
        if response.is_success() {
            return Ok(response.body);
        }
        let status = StatusCode::from_u16(response.code).map_err(Failure::internal)?;
        let location = headers.get(LOCATION).filter(|_| status.is_redirection());
        url = match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
            Some(next) if next.scheme() == "http" && url.scheme() == "https" => {
                return Err(refused("it redirects from https to plain http.".to_owned()));
            }
            Some(next) => next,
            None => return Err(refused(format!("the server answered {status}."))),
        };
    }
    Err(refused(format!("it redirects more than {MOST_REDIRECTS} times.")))
}

fn target(url: &Url) -> Result<Target, Failure> {
    if !matches!(url.scheme(), "http" | "https") {
        return Err(refused(format!("it leads to a URL with the scheme {}.", url.scheme())));
    }
    let origin = parse_server(&url.origin().ascii_serialization());
    let mut target = Target::anonymous(origin.map_err(|why| refused(format!("the URL {why}.")))?);
    target.credentials.basic = proxy::login(url);
    Ok(target)
}

fn refused(why: String) -> Failure {
    Failure::new(Cause::InvalidManifest, why, "")
}
