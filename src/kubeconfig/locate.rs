//! Which kubeconfigs to read.

use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use super::Options;
use crate::base::failure::{Cause, Failure};
use crate::base::misplaced::Form;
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

/// The value of `KUBECONFIG`.
pub fn variable() -> String {
    env::var("KUBECONFIG").unwrap_or_default()
}

/// Whether nothing names a kubeconfig, a context or a server, and there is no default kubeconfig.
pub fn finds_nothing(options: &Options) -> bool {
    let names = [&options.context, &options.server, &variable()];
    !options.has_kubeconfig()
        && names.iter().all(|name| name.is_empty())
        && !default_paths().iter().any(|path| is_written(path))
}

/// The kubeconfigs to merge. There are none when the options say everything.
pub fn sources(options: &Options) -> Result<Vec<Source>, Failure> {
    let source = options.environment.source("kubeconfig");
    let named = match &options.kubeconfig {
        None => Vec::new(),
        Some(Value::String(text)) if is_content(text) => {
            return Ok(vec![Source::Text(text.clone())]);
        }
        Some(Value::String(list)) => listed(&source, list.trim())?,
        Some(Value::Array(list)) if list.iter().all(Value::is_string) => {
            let list = list.iter().filter_map(Value::as_str);
            list.map(|text| path(&source, text)).collect::<Result<_, _>>()?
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
    let found = match listed("KUBECONFIG", &variable())? {
        from_environment if !from_environment.is_empty() => written(&from_environment, usize::MAX),
        _ => written(&default_paths(), 1),
    };
    if has_server { Ok(found.unwrap_or_default()) } else { found }
}

fn is_content(text: &str) -> bool {
    (text.trim().contains(['\n', '\r']) || text.starts_with('{'))
        && Form::in_name(text) != Some(Form::Base64)
}

/// The paths in a `list` with colons.
fn listed(source: &str, list: &str) -> Result<Vec<PathBuf>, Failure> {
    // A file whose own name has a colon is that file.
    if paths::expand(list).is_file() {
        return Ok(vec![paths::expand(list)]);
    }
    let each = list.split(':').filter(|text| !text.is_empty());
    // A URL or YAML falls into harmless-looking parts, so the whole is looked at too.
    if !each.clone().any(|text| paths::expand(text).is_file()) {
        path(source, list)?;
    }
    each.map(|text| path(source, text)).collect()
}

fn path(source: &str, text: &str) -> Result<PathBuf, Failure> {
    let Some(form) = Form::in_path(text) else { return Ok(paths::expand(text)) };
    let fix = match form {
        Form::Base64 => {
            "Give a kubeconfig from slurp as kubeconfig: \"{{ result.content | b64decode }}\"."
        }
        Form::Token => "Give a token in the token option.",
        Form::Login => "Give a URL in the server option.",
        Form::Pem => "Give a key or certificate in client_key, client_cert or ca_cert.",
        Form::Document | Form::Lines => {
            "Give a kubeconfig's path, or its whole content as the kubeconfig option's only value."
        }
    };
    Err(Failure::new(Cause::InvalidKubeconfig, form.instead_of("a path", source), fix))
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
