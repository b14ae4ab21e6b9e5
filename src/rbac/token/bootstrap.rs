//! Bootstrap tokens: Secrets in `kube-system` with which a node joins.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::Method;
use ring::digest::{SHA256, digest};
use ring::hmac;
use ring::rand::{SystemRandom, generate};
use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::{Ttl, timestamp};
use crate::base::failure::Failure;
use crate::base::object::{Fields, Id, is_terminating};
use crate::base::secret::Secret;
use crate::client::{Client, Request};
use crate::cluster::ClusterInfo;

const SECRETS: [&str; 5] = ["api", "v1", "namespaces", "kube-system", "secrets"];
const TYPE: &str = "bootstrap.kubernetes.io/token";
/// Marks a token as Muster's, with the seconds that it was made to live. Clusters store it.
const LABEL: &str = "muster.cluster/token-ttl";
/// What `kubeadm token create` allows. kubeadm's own bindings name this group.
const POWERS: [(&str, &str); 3] = [
    ("usage-bootstrap-authentication", "true"),
    ("usage-bootstrap-signing", "true"),
    ("auth-extra-groups", "system:bootstrappers:kubeadm:default-node-token"),
];
const ALPHABET: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
const ID_LENGTH: usize = 6;
const SECRET_LENGTH: usize = 16;

/// A token of Muster's own.
#[derive(Debug)]
pub struct Token {
    /// Its public half.
    pub id: String,
    secret: Secret,
    /// When it ends, if it does.
    pub expires: Option<OffsetDateTime>,
    ttl: Ttl,
}

/// Whether a token exists, or has yet to be written.
pub enum Choice {
    /// It has time left.
    Reuse(Token),
    /// None has.
    Create(Token),
}

/// The token to hand out for `ttl`. `info` must have been read before this is asked.
pub async fn choose(
    client: &Client,
    ttl: Ttl,
    info: Option<&ClusterInfo>,
) -> Result<Choice, Failure> {
    let request = Request::new(Method::GET, SECRETS).query("fieldSelector", format!("type={TYPE}"));
    let list = client.fetch(&request).await?;
    let now = client.target().observed.server_time(OffsetDateTime::now_utc());
    let own = list.list("/items").iter().filter_map(|secret| Token::read(secret, ttl));
    if let Some(token) = own.filter(|own| own.has_time_left(now)).max_by_key(|own| own.expires) {
        return Ok(Choice::Reuse(token));
    }
    // The id is public. Writers that share no lock see the same cluster and so draw the same id,
    // and the server lets only one of them create it.
    let names = Vec::from_iter(list.list("/items").iter().map(|it| it.text("/metadata/name")));
    let seen = json!([ttl.seconds(), names, info.map(ClusterInfo::version)]).to_string();
    let random: [u8; 4 * SECRET_LENGTH] = generate(&SystemRandom::new())
        .map_err(|_| Failure::internal("the system gives no random numbers"))?
        .expose();
    Ok(Choice::Create(Token {
        id: spell(&digest(&SHA256, seen.as_bytes()).as_ref()[..4 * ID_LENGTH]),
        secret: spell(&random).into(),
        expires: ttl.duration().map(|life| now + life),
        ttl,
    }))
}

/// The token `id` as the server has it, if it is still there and as it was made.
pub async fn get(client: &Client, id: &str, ttl: Ttl) -> Result<Option<Token>, Failure> {
    let secret = client.find(&Request::new(Method::GET, SECRETS).below(&name(id))).await?;
    Ok(secret.and_then(|secret| Token::read(&secret, ttl)))
}

impl Token {
    /// The token in `secret`, if Muster made it for `ttl` and nobody has changed its powers.
    fn read(secret: &Value, ttl: Ttl) -> Option<Self> {
        let field = |key: &str| {
            String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok()
        };
        let word = |key, length| {
            field(key).filter(|it| it.len() == length && it.bytes().all(|b| ALPHABET.contains(&b)))
        };
        let token = Self {
            id: word("token-id", ID_LENGTH)?,
            secret: word("token-secret", SECRET_LENGTH)?.into(),
            expires: match field("expiration") {
                Some(text) => Some(OffsetDateTime::parse(&text, &Rfc3339).ok()?),
                None => None,
            },
            ttl,
        };
        let is_own = secret["metadata"]["labels"][LABEL] == ttl.seconds().to_string().as_str();
        let is_intact = secret.text("/metadata/name") == name(&token.id)
            && POWERS.iter().all(|(key, value)| field(key).as_deref() == Some(value));
        (is_own && is_intact && !is_terminating(secret)).then_some(token)
    }

    /// Whether over half of its life is left, so that a play which is given it can still use it.
    fn has_time_left(&self, now: OffsetDateTime) -> bool {
        match (self.expires, self.ttl.duration()) {
            (Some(end), Some(life)) => end - now > life / 2,
            (end, life) => end.is_none() && life.is_none(),
        }
    }

    /// The Secret that holds it.
    pub fn object(&self) -> Id {
        Id::of(&self.manifest())
    }

    /// That Secret, whole.
    pub fn manifest(&self) -> Value {
        let mut data = json!({
            "description": "Made by muster.cluster.kube_token",
            "token-id": self.id,
            "token-secret": self.secret.expose(),
        });
        POWERS.into_iter().for_each(|(key, value)| data[key] = value.into());
        if let Some(end) = self.expires {
            data["expiration"] = timestamp(end).into();
        }
        let labels = json!({LABEL: self.ttl.seconds().to_string()});
        let metadata =
            json!({"name": name(&self.id), "namespace": "kube-system", "labels": labels});
        json!({"apiVersion": "v1", "kind": "Secret", "type": TYPE, "metadata": metadata, "stringData": data})
    }

    /// The token as its bearer presents it.
    pub fn whole(&self) -> Secret {
        format!("{}.{}", self.id, self.secret.expose()).into()
    }

    /// Whether `info` has this token's signature of its present content, as a detached JWS.
    pub fn has_signed(&self, info: &ClusterInfo) -> bool {
        let Some((header, signature)) = info.signature(&self.id).split_once("..") else {
            return false;
        };
        let signed = format!("{header}.{}", BASE64_URL_SAFE_NO_PAD.encode(info.kubeconfig()));
        let key = hmac::Key::new(hmac::HMAC_SHA256, self.secret.expose().as_bytes());
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap_or_default();
        hmac::verify(&key, signed.as_bytes(), &signature).is_ok()
    }
}

fn name(id: &str) -> String {
    format!("bootstrap-token-{id}")
}

/// A character for every four bytes, which is enough for none to be noticeably favoured.
fn spell(bytes: &[u8]) -> String {
    let draws = bytes.as_chunks().0.iter().map(|draw| u32::from_le_bytes(*draw) as usize);
    draws.map(|draw| char::from(ALPHABET[draw % ALPHABET.len()])).collect()
}

#[cfg(test)]
mod tests {
    use time::Duration;

    use super::*;

    #[test]
    fn a_token_is_reused_for_half_of_its_life() {
        let now = OffsetDateTime::UNIX_EPOCH;
        for (hours, minutes_left, is_reused) in [
            (2, Some(61), true),
            (2, Some(60), false),
            (2, Some(-1), false),
            (2, None, false),
            (0, Some(9999), false),
            (0, None, true),
        ] {
            let expires = minutes_left.map(|left| now + Duration::minutes(left));
            let token = Token {
                id: "a".into(),
                secret: Secret::default(),
                expires,
                ttl: Ttl::hours(hours),
            };
            assert_eq!(token.has_time_left(now), is_reused, "{token:?}");
        }
    }
}
