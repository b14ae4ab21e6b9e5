//! A kubeconfig that is to be changed, with all that Muster does not know of it.

use serde_json::{Map, Value, json};

use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::kubeconfig::file;
use crate::yaml;

/// The content of one file.
#[derive(Clone, PartialEq)]
pub struct Document(pub(super) Value);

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
    /// Reads the file that messages call `name`. An empty one is an empty kubeconfig.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Failure> {
        file::content(name, bytes).map(Self).map_err(|failure| Failure {
            fix: "Correct that file or move it away. It has not been touched.".to_owned(),
            ..failure.with("file", name)
        })
    }

    /// The file `original` with this content.
    pub fn revise(&self, original: &[u8]) -> Vec<u8> {
        yaml::revise(original, self.0.as_object().unwrap_or(&Map::new()))
    }

    /// Each context that has a token, with that token.
    pub fn tokens(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = self.list(Kind::Context).iter().map(|entry| entry.text("/name"));
        names.filter_map(|name| Some((name, self.used_by(name, Kind::User)?["token"].as_str()?)))
    }

    /// Whether a context is current.
    pub fn has_current(&self) -> bool {
        !self.0.text("/current-context").is_empty()
    }

    /// Makes `context` the current one.
    pub fn make_current(&mut self, context: &str) {
        self.0["current-context"] = context.into();
    }

    pub(super) fn list(&self, kind: Kind) -> &[Value] {
        self.0.list(&format!("/{}s", kind.key()))
    }

    pub(super) fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.list(kind).iter().find(|entry| entry["name"] == name).map(|entry| &entry[kind.key()])
    }

    /// The cluster or user of `context`.
    pub(super) fn used_by(&self, context: &str, kind: Kind) -> Option<&Value> {
        self.get(kind, self.get(Kind::Context, context)?[kind.key()].as_str()?)
    }

    pub(super) fn set(&mut self, kind: Kind, name: &str, content: Value) {
        let mut entries = self.list(kind).to_vec();
        match entries.iter_mut().find(|entry| entry["name"] == name) {
            Some(entry) => entry[kind.key()] = content,
            None => entries.push(json!({"name": name, kind.key(): content})),
        }
        self.0[format!("{}s", kind.key())] = entries.into();
    }
}
