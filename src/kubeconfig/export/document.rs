//! A kubeconfig that is to be changed, with all that Muster does not know of it.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::soundness;
use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::kubeconfig::file;
use crate::pki::jwt;
use crate::yaml;

/// The fields that say where a cluster is and how to know it. Any others are the file's own.
pub(super) const TRUST: [&str; 5] = [
    "server",
    "certificate-authority",
    "certificate-authority-data",
    "insecure-skip-tls-verify",
    "tls-server-name",
];
/// Likewise for who a user is. One left over could outrank those that are written.
pub(super) const CREDENTIALS: [&str; 14] = [
    "client-certificate",
    "client-certificate-data",
    "client-key",
    "client-key-data",
    "token",
    "tokenFile",
    "username",
    "password",
    "exec",
    "auth-provider",
    "as",
    "as-uid",
    "as-groups",
    "as-user-extra",
];

/// One file.
#[derive(Clone, PartialEq)]
pub struct Document {
    pub(super) content: Value,
    /// Where its relative paths start.
    pub(super) directory: PathBuf,
}

/// One of its three lists.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Cluster,
    User,
    Context,
}

impl Kind {
    /// The key of an entry's content, and that by which a context names such an entry.
    pub fn key(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::User => "user",
            Self::Context => "context",
        }
    }
}

impl Document {
    /// Reads the `bytes` of the file at `path`. An empty one is an empty kubeconfig.
    pub fn parse(path: &str, bytes: &[u8]) -> Result<Self, Failure> {
        let directory = Path::new(path).parent().map(PathBuf::from).unwrap_or_default();
        let content = file::content(path, &yaml::ended(bytes));
        let content = content.and_then(|it| soundness::check(path, &it).map(|()| it));
        content.map(|content| Self { content, directory }).map_err(|failure| Failure {
            fix: "Correct that file or move it away. It has not been touched.".to_owned(),
            ..failure.with("file", path)
        })
    }

    /// The file `original` with this content.
    pub fn revise(&self, original: &[u8]) -> Vec<u8> {
        yaml::revise(&yaml::ended(original), self.content.as_object().unwrap_or(&Map::new()))
    }

    /// Each context that has a token for the API server, with that token.
    pub fn tokens(&self) -> impl Iterator<Item = (&str, &str)> {
        self.contexts()
            .filter_map(|name| Some((name, self.used_by(name, Kind::User)?["token"].as_str()?)))
            .filter(|(name, token)| {
                self.subject(name).is_some()
                    || jwt::parts(token).is_some_and(|[_, claims]| jwt::is_for_its_issuer(&claims))
            })
    }

    /// Whether a context is current.
    pub fn has_current(&self) -> bool {
        !self.content.text("/current-context").is_empty()
    }

    /// Makes `context` the current one.
    pub fn make_current(&mut self, context: &str) {
        self.content["current-context"] = context.into();
    }

    pub(super) fn contexts(&self) -> impl Iterator<Item = &str> {
        self.list(Kind::Context).iter().map(|entry| entry.text("/name"))
    }

    pub(super) fn list(&self, kind: Kind) -> &[Value] {
        self.content.list(&format!("/{}s", kind.key()))
    }

    pub(super) fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.list(kind).iter().find(|entry| entry["name"] == name).map(|entry| &entry[kind.key()])
    }

    /// The cluster or user of `context`.
    pub(super) fn used_by(&self, context: &str, kind: Kind) -> Option<&Value> {
        self.get(kind, self.get(Kind::Context, context)?[kind.key()].as_str()?)
    }

    /// Whether a context other than `context` uses the cluster or user `name`.
    pub(super) fn is_others(&self, context: &str, kind: Kind, name: &str) -> bool {
        let mut contexts = self.list(Kind::Context).iter();
        contexts.any(|other| other["name"] != context && other["context"][kind.key()] == name)
    }

    pub(super) fn set(&mut self, kind: Kind, name: &str, content: Value) {
        let mut entries = self.list(kind).to_vec();
        match entries.iter_mut().find(|entry| entry["name"] == name) {
            Some(entry) => entry[kind.key()] = content,
            None => entries.push(json!({"name": name, kind.key(): content})),
        }
        self.content[format!("{}s", kind.key())] = entries.into();
    }
}
