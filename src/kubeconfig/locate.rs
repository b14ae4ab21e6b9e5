//! Which kubeconfigs to read.

use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use super::Options;
use crate::base::failure::Failure;
use crate::base::paths;

const DEFAULTS: [&str; 6] = [
    "~/.kube/config",
    "/etc/kubernetes/admin.conf",
    "/etc/origin/master/admin.kubeconfig",
    "/etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig",
    "/etc/rancher/k3s/k3s.yaml",
    "/etc/rancher/rke2/rke2.yaml",
];

/// One kubeconfig to merge.
pub enum Source {
    File(PathBuf),
    Inline(Value),
    Text(String),
}

impl Source {
    pub fn changed_since(&self, moment: SystemTime) -> bool {
        let Self::File(path) = self else { return false };
        path.metadata().and_then(|file| file.modified()).is_ok_and(|changed| changed > moment)
    }
}

/// Where a kubeconfig is looked for when nothing names one, in order.
pub fn default_paths() -> Vec<PathBuf> {
    DEFAULTS.into_iter().map(paths::expand).collect()
}

/// The kubeconfigs to merge. There are none when the options say everything.
pub fn sources(options: &Options) -> Result<Vec<Source>, Failure> {
    let named = match &options.kubeconfig {
        None => Vec::new(),
        Some(Value::String(text)) if text.trim().contains('\n') || text.starts_with('{') => {
            return Ok(vec![Source::Text(text.clone())]);
        }
        Some(Value::String(list)) => split(list.trim()),
        Some(Value::Array(list)) if list.iter().all(Value::is_string) => {
            list.iter().filter_map(Value::as_str).map(paths::expand).collect()
        }
        Some(content @ Value::Object(_)) => return Ok(vec![Source::Inline(content.clone())]),
        Some(_) => {
            let msg = "kubeconfig must be a path, a list of paths or a dictionary.";
            return Err(Failure::arguments(msg));
        }
    };
    if !named.is_empty() {
        return written(&named, usize::MAX);
    }
    let has_server = !options.server.is_empty();
    if has_server && options.has_credentials() {
        return Ok(Vec::new());
    }
    let found = match split(&env::var("KUBECONFIG").unwrap_or_default()) {
        from_environment if !from_environment.is_empty() => written(&from_environment, usize::MAX),
        _ => written(&default_paths(), 1),
    };
    if has_server { Ok(found.unwrap_or_default()) } else { found }
}

fn split(list: &str) -> Vec<PathBuf> {
    // A file whose own name has a colon is that file.
    if paths::expand(list).is_file() {
        return vec![paths::expand(list)];
    }
    list.split(':').filter(|path| !path.is_empty()).map(paths::expand).collect()
}

/// The first `most` of `candidates` that have been written. There must be one.
fn written(candidates: &[PathBuf], most: usize) -> Result<Vec<Source>, Failure> {
    let there = candidates.iter().filter(|path| is_written(path));
    let found: Vec<Source> = there.take(most).cloned().map(Source::File).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let listed: Vec<String> = candidates.iter().map(|path| path.display().to_string()).collect();
    Err(Failure::kubeconfig(
        format!("No kubeconfig has been written to {}.", listed.join(", ")),
        "Check that the installer has got as far as writing it, or name the right file in \
         kubeconfig. The path is read on the host that runs the task.",
    )
    .retry_until_deadline())
}

/// A file that we may not look at counts as written, so that reading it reports why.
fn is_written(path: &Path) -> bool {
    match path.metadata() {
        Ok(file) => file.len() > 0 || !file.is_file(),
        Err(error) => !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
    }
}
