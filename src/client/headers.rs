//! The headers that say who is asking.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::failure::Failure;
use crate::kubeconfig::{Target, invalid};

const ESCAPED_IN_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The headers of every request to `target`.
pub fn standing(target: &Target) -> Result<HeaderMap, Failure> {
    let credentials = &target.credentials;
    let mut wanted =
        vec![(USER_AGENT.to_string(), concat!("muster/", env!("CARGO_PKG_VERSION")).to_owned())];
    if let Some(token) = &credentials.token {
        wanted.push((AUTHORIZATION.to_string(), format!("Bearer {}", token.expose())));
    } else if let Some((name, password)) = &credentials.basic {
        let pair = BASE64_STANDARD.encode(format!("{name}:{}", password.expose()));
        wanted.push((AUTHORIZATION.to_string(), format!("Basic {pair}")));
    }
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
            return Err(invalid(
                format!(
                    "The {name} value from {} has a line break or control character.",
                    target.source()
                ),
                "Copy it again as one line.",
            ));
        };
        value.set_sensitive(header == AUTHORIZATION);
        headers.append(header, value);
    }
    Ok(headers)
}
