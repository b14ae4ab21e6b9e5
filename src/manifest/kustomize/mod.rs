//! Has the machine's own kubectl, oc or kustomize render a kustomization.

mod stderr;

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::load::Side;
use super::{Origin, files, helm, shape, vault};
use crate::base::failure::{Cause, Failure};
use crate::base::process::{self, Error, Limits, Output};
use crate::yaml;

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// In the order in which they are tried.
const COMMANDS: [[&str; 2]; 3] =
    [["kubectl", "kustomize"], ["oc", "kustomize"], ["kustomize", "build"]];
/// How a program shows that it is too old, so that the next may do better.
const TOO_OLD: [&str; 3] =
    ["unknown command", "unknown field", "Kustomization.patchesStrategicMerge"];

/// What a kustomization rendered.
pub(super) struct Built {
    pub yaml: Vec<u8>,
    pub warnings: Vec<String>,
}

/// The kustomization file of `directory`, if it has one.
pub(super) fn file_in(directory: &Path) -> Option<PathBuf> {
    NAMES.iter().map(|name| directory.join(name)).find(|file| files::holds_settings(file))
}

/// The real path of every local directory that the kustomization in `directory` builds on.
pub(super) fn bases(directory: &Path) -> BTreeSet<PathBuf> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![directory.to_owned()]);
    while let Some(directory) = pending.pop() {
        let Some(file) = file_in(&directory) else { continue };
        // What is wrong with the file is for kustomize to say.
        for document in yaml::documents(&files::glance(&file)).unwrap_or_default() {
            let lists =
                ["resources", "bases", "components"].map(|key| document.value[key].as_array());
            let names = lists.into_iter().flatten().flatten().filter_map(Value::as_str);
            let paths = names.filter_map(|name| directory.join(name).canonicalize().ok());
            pending.extend(paths.filter(|path| path.is_dir() && found.insert(path.clone())));
        }
    }
    found
}

/// Renders `directory` with the first program on `PATH` that knows how.
pub(super) async fn build(directory: &Path, side: Side, time: Duration) -> Result<Built, Failure> {
    let origin = Origin::whole(directory);
    // A relative path could be taken for a flag, or for a repository's address.
    let directory = path::absolute(directory).unwrap_or_else(|_| directory.to_owned());
    let limits = Limits { time, output_mib: yaml::MAX_INPUT >> 20 };
    let mut refused = None;
    for [program, verb] in COMMANDS {
        let Output { outcome, stdout, stderr } =
            process::run(process::command(program).arg(verb).arg(&directory), limits).await;
        let (command, said) = (format!("{program} {verb}"), String::from_utf8_lossy(&stderr));
        match outcome {
            Ok(()) => {
                let warning = |words| format!("{origin}: {command} warns: {words}");
                let warnings = stderr::warnings(&said).into_iter().map(warning).collect();
                return Ok(Built { yaml: stdout, warnings });
            }
            // The second is what a directory of PATH that the user may not enter gives.
            Err(Error::NotRun(error))
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {}
            Err(_) if vault::is_inside(&stderr) => return Err(vault::in_kustomization(&directory)),
            Err(error) => {
                let failure = refusal(&origin, &command, &error, &said);
                if !TOO_OLD.iter().any(|words| said.contains(words)) {
                    return Err(failure);
                }
                refused.get_or_insert(failure);
            }
        }
    }
    Err(refused.unwrap_or_else(|| no_program(&origin, side)))
}

fn refusal(origin: &Origin, command: &str, error: &Error, said: &str) -> Failure {
    let what = format!("{command} {error}");
    let fix = match error {
        Error::TooMuchOutput(_) => return origin.too_large(&what),
        Error::TimedOut(_) => "Check that its remote resources can be reached, or raise `timeout`.",
        Error::NotRun(_) => "Install the program again.",
        Error::Failed(_) if said.contains("--enable-helm") => helm::FIX,
        Error::Failed(_) if TOO_OLD.iter().any(|words| said.contains(words)) => {
            "Correct the kustomization or, if it is right, install a newer kubectl or kustomize."
        }
        Error::Failed(_) => {
            "Correct the kustomization. The same command by hand shows all its words."
        }
    };
    let words = stderr::error(said);
    let what = if words.is_empty() { what } else { format!("{what}: {words}") };
    origin.problem(Cause::InvalidManifest, what, fix)
}

fn no_program(origin: &Origin, side: Side) -> Failure {
    let what =
        format!("a kustomization needs kubectl, oc or kustomize, and {side} has none on PATH");
    let fix = match side {
        Side::Host => {
            "Install one there, or add its directory to PATH with the task's `environment`. To \
             render on the controller, keep the directory there and give it in `files`."
        }
        Side::Controller => {
            "Install one where Ansible runs, or copy the directory to the host and give it in `src`."
        }
    };
    origin.problem(Cause::InvalidArguments, what, fix)
}

/// The problem of a rendered Secret with a key that no server takes, and that a server would quote.
///
/// Kustomize makes a key of each line of an env file, also of a value's second line.
pub(super) fn stray_line(origin: &Origin, object: &Value) -> Option<Failure> {
    let is_key = |key: &str| {
        key.len() <= 253 && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let data = object["data"].as_object().filter(|_| object["kind"] == "Secret")?;
    data.keys().find(|key| !is_key(key))?;
    let what = format!(
        "{}: a key is not made of letters, digits, -, _ and . alone. It may be a part of a value, \
         so it is not shown",
        shape::title(object)
    );
    let fix = "Write each line of a generator's env file as KEY=VALUE. A value of several lines \
               needs a file of its own, under `files`.";
    Some(origin.problem(Cause::InvalidManifest, what, fix))
}
