//! Whether an account's token will do for longer, told without showing it to anyone.

use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use crate::base::object::Fields;
use crate::pki::jwt;

/// What a token says of itself. None of it is secret.
#[derive(Serialize, Deserialize)]
pub struct Claims {
    uid: String,
    key: String,
    issuer: String,
    issued: i64,
    expires: i64,
}

/// What the server would issue for an account now.
#[derive(Serialize, Deserialize)]
pub struct Standard {
    /// The account's. One that was made again has another, and its old tokens are void.
    pub(super) uid: String,
    /// The ids of the keys that the server accepts, if they are known.
    pub(super) keys: Vec<String>,
    pub(super) issuer: Option<String>,
    /// Seconds.
    pub lifetime: i64,
    /// The server's time.
    pub(super) now: i64,
}

impl Claims {
    /// Those of `token`, if it is a JWT that expires. Its signature is not checked.
    pub fn of(token: &str) -> Option<Self> {
        let [header, payload] = jwt::parts(token)?;
        Some(Self {
            uid: payload.text("/kubernetes.io/serviceaccount/uid").to_owned(),
            key: header.text("/kid").to_owned(),
            issuer: payload.text("/iss").to_owned(),
            issued: payload.count("/iat"),
            expires: payload["exp"].as_i64()?,
        })
    }

    /// When the token ends.
    pub fn end(&self) -> Option<OffsetDateTime> {
        OffsetDateTime::from_unix_timestamp(self.expires).ok()
    }

    fn lifetime(&self) -> i64 {
        self.expires.saturating_sub(self.issued)
    }
}

impl From<Claims> for Standard {
    /// The standard that a token just issued sets.
    fn from(fresh: Claims) -> Self {
        let (lifetime, Claims { uid, key, issuer, issued, .. }) = (fresh.lifetime(), fresh);
        Self { uid, keys: vec![key], issuer: Some(issuer), lifetime, now: issued }
    }
}

impl Standard {
    /// When such a token would end, in Unix time.
    pub fn end(&self) -> i64 {
        self.now.saturating_add(self.lifetime)
    }

    /// Whether the token with `claims` is such a one, with over a third of its life left.
    pub fn is_met_by(&self, claims: &Claims) -> bool {
        !self.uid.is_empty()
            && claims.uid == self.uid
            && (self.keys.is_empty() || self.keys.contains(&claims.key))
            && self.issuer.as_ref().is_none_or(|issuer| *issuer == claims.issuer)
            && claims.lifetime() == self.lifetime
            && claims.expires.saturating_sub(self.now) > self.lifetime / 3
    }
}
