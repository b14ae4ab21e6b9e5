//! From paths to the text of manifests, on the machine that has the paths.

use std::path::Path;
use std::time::Duration;
use std::{fmt, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::tree::{Coverage, Entry, Tree};
use super::{Origin, files, kustomize, vault};
use crate::base::failure::{Cause, Failure};
use crate::yaml::Budget;

/// The machine that has a path.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// For `src`.
    Host,
    /// For `files`.
    Controller,
}

impl fmt::Display for Side {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Host => "the host that the task runs on",
            Self::Controller => "the controller",
        })
    }
}

/// A file's bytes, or what a kustomization rendered. Either may be secret, so there is no `Debug`.
#[derive(Serialize, Deserialize)]
pub(super) struct Text {
    pub name: String,
    /// In base64, which no encoding can damage and which Jinja leaves alone.
    #[serde(serialize_with = "encode", deserialize_with = "decode")]
    pub content: Vec<u8>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Form {
    File,
    /// A file that the action plugin decrypts, since only Ansible has the passwords.
    Vault,
    /// Its lines mean nothing to the user, who never sees it.
    Rendered,
}

/// What a [`Loader`] found. That of the controller travels to the host.
#[derive(Default, Serialize, Deserialize)]
pub struct Loaded {
    pub(super) texts: Vec<Text>,
    pub(super) warnings: Vec<String>,
    pub(super) coverage: Coverage,
    /// Every reason not to go on.
    #[serde(skip)]
    pub problems: Vec<Failure>,
}

/// Loads path after path, under one size limit. Past the limit it loads no more.
pub struct Loader {
    side: Side,
    budget: Budget,
    loaded: Loaded,
}

impl Loader {
    /// A loader for the controller's `files`.
    pub fn on_controller() -> Self {
        Self { side: Side::Controller, budget: Budget::default(), loaded: Loaded::default() }
    }

    /// A loader for a host that has already read what `budget` counts.
    pub(super) fn on_host(budget: Budget) -> Self {
        Self { side: Side::Host, budget, loaded: Loaded::default() }
    }

    /// Loads a file or a directory. Kustomize may take `limit` for each kustomization.
    pub async fn source(&mut self, path: &Path, recursive: bool, limit: Duration) {
        for entry in self.measured(Tree::of(path, recursive)) {
            match entry {
                Entry::Kustomization(directory) => self.render(&directory, limit).await,
                other => self.entry(other),
            }
        }
    }

    /// Loads a file, or the manifests directly in a directory, whatever they are.
    pub(super) fn plain(&mut self, path: &Path) {
        self.measured(Tree::plain(path)).into_iter().for_each(|entry| self.entry(entry));
    }

    /// All that was loaded.
    pub fn finish(self) -> Loaded {
        self.loaded
    }

    /// The entries of `tree`, or none if its files are too large, so that none is read in vain.
    fn measured(&mut self, tree: Tree) -> Vec<Entry> {
        self.loaded.warnings.extend(tree.warnings);
        self.loaded.coverage.add(tree.coverage);
        let before = self.budget.clone();
        let fits = tree.entries.iter().all(|entry| match entry {
            Entry::File(path) => self.count(path, files::size(path).unwrap_or(0)),
            _ => true,
        });
        self.budget = before;
        if fits { tree.entries } else { Vec::new() }
    }

    fn entry(&mut self, entry: Entry) {
        match entry {
            Entry::File(path) | Entry::Kustomization(path) => self.file(&path),
            Entry::Unreadable(path, error) => self.unreadable(&path, &error),
            Entry::Refused(problem) => self.loaded.problems.push(problem),
        }
    }

    fn file(&mut self, path: &Path) {
        match files::read(path, self.budget.room()) {
            Ok(content) if vault::is_encrypted(&content) => self.keep(path, content, Form::Vault),
            Ok(content) => self.keep(path, content, Form::File),
            Err(error) => self.unreadable(path, &error),
        }
    }

    async fn render(&mut self, directory: &Path, limit: Duration) {
        if self.is_full() {
            return;
        }
        match kustomize::build(directory, self.side, limit).await {
            Ok(built) if vault::is_inside(&built.yaml) => {
                self.loaded.problems.push(vault::in_kustomization(directory));
            }
            Ok(built) => {
                self.loaded.warnings.extend(built.warnings);
                self.keep(directory, built.yaml, Form::Rendered);
            }
            Err(problem) => self.loaded.problems.push(problem),
        }
    }

    fn keep(&mut self, path: &Path, content: Vec<u8>, form: Form) {
        if self.count(path, content.len()) {
            self.loaded.texts.push(Text { name: Origin::whole(path).file, content, form });
        }
    }

    /// Counts `bytes` of `path`, and says whether there was room for them.
    fn count(&mut self, path: &Path, bytes: usize) -> bool {
        if self.is_full() {
            return false;
        }
        let Err(error) = self.budget.take_input(bytes) else { return true };
        self.loaded.problems.push(Origin::whole(path).too_large(&error.reason));
        false
    }

    fn is_full(&self) -> bool {
        self.loaded.problems.iter().any(|problem| problem.cause == Cause::TooLarge)
    }

    fn unreadable(&mut self, path: &Path, error: &io::Error) {
        let mut fix = format!("Check the path and its permissions on {}.", self.side);
        if self.side == Side::Host {
            fix += " For a file on the controller, use kube_apply's `files` or `template`.";
        }
        let what = format!("cannot be read: {error}");
        self.loaded.problems.push(Origin::whole(path).problem(Cause::InvalidManifest, what, &fix));
    }
}

fn encode<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn decode<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
    BASE64_STANDARD.decode(String::deserialize(input)?).map_err(de::Error::custom)
}
