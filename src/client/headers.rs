//! The headers that say who is asking, and those of an answer that say when and who.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, DATE, PROXY_AUTHORIZATION, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc2822;

use super::proxy::Proxy;
use crate::base::failure::Failure;
use crate::base::secret::Secret;
use crate::kubeconfig::Target;

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A user and password as an authorization header gives them.
pub fn basic((name, password): &(String, Secret)) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{}", password.expose())))
}

/// The headers of every request to `target`, which `forwarder` reads on the way.
pub fn standing(target: &Target, forwarder: Option<&Proxy>) -> Result<HeaderMap, Failure> {
    let credentials = &target.credentials;
    let mut wanted =
        vec![(USER_AGENT.to_string(), concat!("muster/", env!("CARGO_PKG_VERSION")).to_owned())];
    if let Some(token) = &credentials.token {
        wanted.push((AUTHORIZATION.to_string(), format!("Bearer {}", token.expose())));
    } else if let Some(login) = &credentials.basic {
        wanted.push((AUTHORIZATION.to_string(), basic(login)));
    }
    let for_proxy = forwarder.and_then(Proxy::authorization);
    wanted.extend(for_proxy.map(|login| (PROXY_AUTHORIZATION.to_string(), login)));
    let acting = &credentials.impersonation;
    wanted.push(("impersonate-user".to_owned(), acting.user.clone()));
    wanted.push(("impersonate-uid".to_owned(), acting.uid.clone()));
    wanted
        .extend(acting.groups.iter().map(|group| ("impersonate-group".to_owned(), group.clone())));
    for (key, values) in &acting.extra {
        let name = format!("impersonate-extra-{}", utf8_percent_encode(key, ESCAPED_IN_NAMES));
        wanted.extend(values.iter().map(|value| (name.clone(), value.clone())));
    }

    let mut headers = HeaderMap::new();
    for (name, value) in wanted.into_iter().filter(|(_, value)| !value.is_empty()) {
        let (Ok(header), Ok(mut value)) =
            (HeaderName::try_from(&name), HeaderValue::try_from(value))
        else {
            return Err(Failure::kubeconfig(
                format!(
                    "The {name} value from {} has a line break or control character.",
                    target.source()
                ),
                "Copy it again as one line.",
            ));
        };
        value.set_sensitive(header == AUTHORIZATION || header == PROXY_AUTHORIZATION);
        headers.append(header, value);
    }
    Ok(headers)
}

/// How long the server wants to be left alone.
pub fn retry_after(code: u16, headers: &HeaderMap) -> Option<Duration> {
    let stated =
        headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
    let seconds = match code {
        429 => stated.or(Some(1)),
        500.. => stated,
        _ => None,
    };
    seconds.map(|seconds| Duration::from_secs(seconds.into()).max(crate::base::retry::POLL))
}

/// Whether an answer may be a gateway's, which says that it got none from the server behind it.
///
/// API servers put an `Audit-Id` on their own answers, though old ones only if they keep a log.
pub fn may_be_a_gateways(status: StatusCode, headers: &HeaderMap) -> bool {
    matches!(status.as_u16(), 502..=504) && !headers.contains_key("audit-id")
}

/// How far the clock of the server that has just sent `headers` is ahead of ours.
pub fn clock_lead(headers: &HeaderMap) -> Option<time::Duration> {
    let stated = OffsetDateTime::parse(headers.get(DATE)?.to_str().ok()?, &Rfc2822).ok()?;
    // The header is cut to whole seconds, so a smaller gap than two is no evidence.
    let lead = stated - OffsetDateTime::now_utc();
    Some(if lead.whole_seconds().abs() < 2 { time::Duration::ZERO } else { lead })
}
