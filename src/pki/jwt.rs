//! What a JSON Web Token says of itself.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;

/// The header and the claims of `token`, if it is a JWT. Its signature is not checked.
pub fn parts(token: &str) -> Option<[Value; 2]> {
    let [header, claims, _] = Vec::from_iter(token.split('.'))[..] else { return None };
    let decode = |part| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok();
    Some([decode(header)?, decode(claims)?])
}

/// Whom a token with `claims` is for. One audience may be written without a list.
pub fn audiences(claims: &Value) -> &[Value] {
    match &claims["aud"] {
        Value::Null => &[],
        Value::Array(several) => several,
        one => std::slice::from_ref(one),
    }
}

/// Whether it is for its issuer, as an account's token is unless it or the server says otherwise.
pub fn is_for_its_issuer(claims: &Value) -> bool {
    audiences(claims).contains(&claims["iss"])
}
