//! Which files and kustomizations a path stands for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::helm::{self, Part};
use super::{Origin, kustomize};
use crate::base::failure::{Cause, Failure};

/// The endings that kubectl reads in a directory. It matches their case.
const ENDINGS: [&str; 3] = [".json", ".yaml", ".yml"];

/// One thing that a path stands for.
pub(super) enum Entry {
    File(PathBuf),
    /// A directory for kustomize to render.
    Kustomization(PathBuf),
    Unreadable(PathBuf, io::Error),
    Refused(Failure),
}

/// How much of its directories a task has read, which decides whether it may prune.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// Something that may hold manifests was not read, such as a link that leads nowhere.
    pub has_gap: bool,
    /// With `recursive`, a subdirectory was read.
    pub enters_subdirectory: bool,
    /// Without it, one was passed over.
    pub skips_subdirectory: bool,
}

impl Coverage {
    pub(super) fn add(&mut self, other: Self) {
        self.has_gap |= other.has_gap;
        self.enters_subdirectory |= other.enters_subdirectory;
        self.skips_subdirectory |= other.skips_subdirectory;
    }
}

/// All that a path stands for, depth first and in order of name, as kubectl goes.
#[derive(Default)]
pub(super) struct Tree {
    pub entries: Vec<Entry>,
    pub warnings: Vec<String>,
    pub coverage: Coverage,
    recursive: bool,
    /// The real path of each directory that was entered.
    seen: HashSet<PathBuf>,
}

impl Tree {
    /// As `kubectl apply -f` sees `path`: a file, or the manifests directly in a directory.
    pub fn plain(path: &Path) -> Self {
        let mut tree = Self::default();
        if path.is_dir() {
            tree.list(path);
        } else {
            tree.entries.push(Entry::File(path.to_owned()));
        }
        tree.or_empty(path)
    }

    /// As `kube_apply` sees `path`, knowing kustomizations and charts.
    pub fn of(path: &Path, recursive: bool) -> Self {
        let mut tree = Self { recursive, ..Self::default() };
        if path.is_dir() {
            tree.enter(path);
        } else {
            tree.entries.push(single(path));
        }
        let is_template = |entry: &Entry| matches!(entry, Entry::File(it) if helm::is_template(it));
        if tree.entries.iter().any(is_template) {
            let part = if path.is_dir() { Part::Templates } else { Part::Template };
            tree.entries = vec![Entry::Refused(part.problem(&Origin::whole(path)))];
        } else if let Some(overlap) = tree.overlap() {
            tree.entries = vec![Entry::Refused(overlap)];
        }
        tree.or_empty(path)
    }

    fn enter(&mut self, directory: &Path) {
        if !self.seen.insert(real(directory)) {
            return;
        }
        if kustomize::file_in(directory).is_some() {
            self.entries.push(Entry::Kustomization(directory.to_owned()));
        } else if helm::is_chart(directory) {
            self.entries.push(Entry::Refused(Part::Chart.problem(&Origin::whole(directory))));
        } else {
            self.list(directory);
        }
    }

    fn list(&mut self, directory: &Path) {
        let paths = match sorted(directory) {
            Ok(paths) => paths,
            Err(error) => return self.entries.push(Entry::Unreadable(directory.to_owned(), error)),
        };
        let is_manifest = |name: &str| ENDINGS.iter().any(|ending| name.ends_with(ending));
        for path in paths {
            let name = path.to_string_lossy();
            match fs::metadata(&path) {
                Ok(found) if found.is_dir() => self.descend(directory, &path),
                _ if is_manifest(&name) => self.entries.push(Entry::File(path)),
                _ if is_manifest(&name.to_ascii_lowercase()) => self.pass_over(
                    &path,
                    "as in kubectl, only lower-case .json, .yaml and .yml count in a directory",
                ),
                // It may be a directory full of manifests.
                Err(error) if self.recursive && error.kind() == io::ErrorKind::PermissionDenied => {
                    self.entries.push(Entry::Unreadable(path, error));
                }
                Err(_) if self.recursive => self.pass_over(&path, "the link leads nowhere"),
                _ => {}
            }
        }
    }

    fn descend(&mut self, parent: &Path, directory: &Path) {
        if !self.recursive {
            self.coverage.skips_subdirectory = true;
            return;
        }
        self.coverage.enters_subdirectory = true;
        let target = real(directory);
        if !real(parent).starts_with(&target) {
            self.enter(directory);
        } else if !self.seen.contains(&target) {
            self.pass_over(directory, "the link leads to a directory above itself");
        }
    }

    fn pass_over(&mut self, path: &Path, why: &str) {
        self.coverage.has_gap = true;
        self.warnings.push(format!("{} is not read: {why}.", path.display()));
    }

    /// Refuses a tree in which one kustomization builds on another: a base is not for applying.
    fn overlap(&self) -> Option<Failure> {
        let found = Vec::from_iter(self.entries.iter().filter_map(|entry| match entry {
            Entry::Kustomization(directory) => Some(directory),
            _ => None,
        }));
        let (overlay, base) = found.iter().find_map(|overlay| {
            let used = kustomize::bases(overlay);
            let is_used = |other: &Path| used.iter().any(|base| base.starts_with(real(other)));
            Some((overlay, found.iter().find(|other| *other != overlay && is_used(other))?))
        })?;
        let what = format!("it builds on {}, and `recursive` would apply both", base.display());
        let fix = "Name the directory of each overlay that is to be applied.";
        Some(Origin::whole(overlay).problem(Cause::InvalidManifest, what, fix))
    }

    fn or_empty(mut self, path: &Path) -> Self {
        if self.entries.is_empty() {
            let fix = if self.recursive {
                "Name the directory that holds the manifests."
            } else {
                "Name the directory that holds the manifests. Subdirectories are read only with \
                 `recursive`."
            };
            let what = "the directory has no .json, .yaml or .yml file";
            let problem = Origin::whole(path).problem(Cause::InvalidManifest, what, fix);
            self.entries.push(Entry::Refused(problem));
        }
        self
    }
}

/// What a path that is no directory stands for.
fn single(path: &Path) -> Entry {
    let origin = Origin::whole(path);
    if origin.file.starts_with("oci://") {
        Entry::Refused(Part::Reference.problem(&origin))
    } else if path.parent().and_then(kustomize::file_in).is_some_and(|file| file == path) {
        let (what, fix) =
            ("this is a kustomization, not a manifest", "Name its directory instead.");
        Entry::Refused(origin.problem(Cause::InvalidManifest, what, fix))
    } else {
        Entry::File(path.to_owned())
    }
}

fn sorted(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
