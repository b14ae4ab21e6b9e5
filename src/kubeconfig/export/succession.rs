//! Whether writing over a context would lose anything.

use std::fmt;
use std::path::Path;

use serde_json::Value;

use super::Export;
use super::document::{CREDENTIALS, Document, Kind};
use crate::base::object::Fields;
use crate::kubeconfig::parse_server;
use crate::pki::{self, Certificate, Material, jwt};

/// Why a context in the file is not just an earlier state of the one to be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Difference {
    Address,
    ServerName,
    Ca,
    FurtherCa,
    User,
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Address => "leads to another address",
            Self::ServerName => "has a tls-server-name of its own",
            Self::Ca => "trusts another CA, as an earlier cluster at this address would",
            Self::FurtherCa => "trusts a further CA",
            Self::User => "has credentials that these do not renew",
        })
    }
}

impl Export {
    /// `None` if there is no `context`, or this is the same with its credentials renewed.
    ///
    /// One that Muster wrote may also have moved with its cluster.
    pub(super) fn differs_from(&self, file: &Document, context: &str) -> Option<Difference> {
        let earlier = file.subject(context);
        let cluster = file.used_by(context, Kind::Cluster).and_then(|stored| {
            let uid = earlier.as_ref().map(|it| it.cluster.as_deref());
            self.differs_from_cluster(stored, &file.directory, uid)
        });
        let is_same_user = earlier.is_some_and(|it| it.user == self.subject.user)
            || (file.used_by(context, Kind::User))
                .is_none_or(|it| self.renews(it, &file.directory));
        cluster.or((!is_same_user).then_some(Difference::User))
    }

    /// `uid` is `None` for an entry that Muster did not write.
    fn differs_from_cluster(
        &self,
        stored: &Value,
        directory: &Path,
        uid: Option<Option<&str>>,
    ) -> Option<Difference> {
        let own = Value::from(self.cluster.clone());
        let [theirs, ours] = [stored, &own].map(|it| parse_server(it.text("/server")).ok());
        let [their_cas, our_cas] =
            [stored, &own].map(|it| certificates(it, "certificate-authority", directory));
        // While a CA is being rotated, the bundle holds the old one and the new.
        let is_ours =
            |their: &Certificate| our_cas.iter().any(|our| our.public_key() == their.public_key());
        let shares_ca = their_cas.iter().any(is_ours);
        let has_moved = match (uid, self.subject.cluster.as_deref()) {
            (None, _) => false,
            (Some(Some(then)), Some(now)) => then == now,
            // A gateway has one CA for all its clusters, and tells them apart by their paths.
            _ => shares_ca && theirs.iter().zip(&ours).all(|(a, b)| a.path() == b.path()),
        };
        let name = &stored["tls-server-name"];
        if has_moved {
            None
        } else if theirs != ours && !is_blank(&stored["server"]) {
            Some(Difference::Address)
        } else if !shares_ca && !their_cas.is_empty() {
            Some(Difference::Ca)
        } else if uid.is_none() && !their_cas.iter().all(is_ours) {
            Some(Difference::FurtherCa)
        } else {
            let is_users = uid.is_none() && !is_blank(name) && *name != own["tls-server-name"];
            is_users.then_some(Difference::ServerName)
        }
    }

    /// Whether each of the credentials in `stored` has a successor: one for the same identity,
    /// which lasts at least as long.
    fn renews(&self, stored: &Value, directory: &Path) -> bool {
        let own = |user| certificates(user, "client-certificate", directory).into_iter().next();
        let fresh = &self.user;
        CREDENTIALS.iter().all(|&field| match field {
            _ if stored[field] == fresh[field] => true,
            // To act as someone is to be another user.
            "as" => is_blank(&stored[field]) && is_blank(&fresh[field]),
            _ if is_blank(&stored[field]) => true,
            _ if field.starts_with("client-") => {
                own(stored).zip(own(fresh)).is_some_and(|(old, new)| {
                    (old.subject, old.groups) == (new.subject, new.groups)
                        && old.not_after <= new.not_after
                })
            }
            "token" => {
                jwt::parts(stored.text("/token")).is_some_and(|[_, old]| self.renews_token(&old))
            }
            "password" => stored["username"] == fresh["username"],
            "exec" => ["command", "args", "env"].iter().all(|part| {
                let [old, new] = [stored, fresh].map(|user| &user["exec"][part]);
                old == new || is_blank(old) && is_blank(new)
            }),
            _ => false,
        })
    }

    /// Whether the new token does all that one with the claims `old` does.
    fn renews_token(&self, old: &Value) -> bool {
        let end = |claims: &Value| claims["exp"].as_i64().unwrap_or(i64::MAX);
        let Some([_, new]) = jwt::parts(self.user.text("/token")) else {
            return self.token_end.is_some_and(|new| end(old) <= new)
                && old["sub"] == self.subject.user
                && jwt::is_for_its_issuer(old);
        };
        old["sub"].is_string()
            && old["sub"] == new["sub"]
            && end(old) <= end(&new)
            && jwt::audiences(old).iter().all(|it| jwt::audiences(&new).contains(it))
    }
}

/// The certificates that `entry` holds as `<field>-data`, or names as `<field>`.
pub(super) fn certificates(entry: &Value, field: &str, directory: &Path) -> Vec<Certificate> {
    let pem = match (entry.text(&format!("/{field}-data")), entry.text(&format!("/{field}"))) {
        ("", "") => return Vec::new(),
        ("", path) => Material::read(&directory.join(path)),
        (data, _) => Material::decode(String::new(), data),
    };
    pem.and_then(|pem| pki::certificates(&pem)).unwrap_or_default()
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}
