//! The cluster that the task's `kubectl` would talk to. Normally that takes no kubectl.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::call::Call;
use crate::base::failure::{Cause, Failure};
use crate::base::paths;
use crate::base::process::{self, Limits};
use crate::kubeconfig::Options;

/// What shows that a script picks a kubeconfig or a context, in lower case.
const PICKS: [&str; 2] = ["kubeconfig", "--context"];
/// Flags that change where a request goes or whose it is, and that `config view` does not show.
const HIDDEN: [&str; 7] =
    ["--server", "--token", "--as", "--user", "--cluster", "--namespace", "--client-key"];
const LONGEST_SCRIPT: u64 = 64 * 1024;
const LIMITS: Limits = Limits { time: Duration::from_secs(15), output_mib: 16 };

pub async fn connection(call: &Call) -> Result<Options, Failure> {
    let mut options =
        Options { server: call.server.clone(), kubeconfig_only: true, ..Options::default() };
    let mut kubeconfig = call.kubeconfig.clone();
    let words = shlex::split(&call.kubectl).filter(|_| !paths::expand(&call.kubectl).exists());
    let words = words.unwrap_or_else(|| vec![call.kubectl.clone()]);
    // kubespray's variable `kubectl` is a command line, which is easily passed here.
    let mut flags = words.iter().skip(1).flat_map(|word| word.splitn(2, '='));
    while let Some(flag) = flags.next() {
        let (slot, value) = match (flag, flags.next()) {
            ("--kubeconfig", Some(value)) => (&mut kubeconfig, value),
            ("--context", Some(value)) => (&mut options.context, value),
            _ => {
                let msg = "kubectl must be a path, followed at most by --kubeconfig and --context.";
                return Err(Failure::arguments(msg));
            }
        };
        if slot.is_empty() {
            value.clone_into(slot);
        }
    }
    options.kubeconfig = Some(match script(words.first().map_or("", String::as_str)) {
        Some((path, text)) => ask(path, &text, kubeconfig, &options.context).await?,
        None => kubeconfig.into(),
    });
    Ok(options)
}

/// The path and text of `program`, if it is a script.
fn script(program: &str) -> Option<(PathBuf, String)> {
    let program = paths::expand(if program.is_empty() { "kubectl" } else { program });
    let path = if program.components().count() > 1 {
        program
    } else {
        let directories = std::env::var_os("PATH")?;
        std::env::split_paths(&directories).map(|at| at.join(&program)).find(|at| at.is_file())?
    };
    let mut start = Vec::new();
    let file = path.is_file().then(|| File::open(&path))?.ok()?;
    file.take(LONGEST_SCRIPT).read_to_end(&mut start).ok()?;
    start.starts_with(b"#!").then(|| (path, String::from_utf8_lossy(&start).to_lowercase()))
}

/// The kubeconfig that a wrapper script uses when it is given `kubeconfig` and `context`.
async fn ask(
    path: PathBuf,
    text: &str,
    kubeconfig: String,
    context: &str,
) -> Result<Value, Failure> {
    let unknown = |why: &str| {
        Failure::new(
            Cause::InvalidKubeconfig,
            format!("{} is a script that {why}, so its cluster is not known.", path.display()),
            "Set kubectl to the real program, and name the cluster in kubeconfig.",
        )
    };
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let code = Vec::from_iter(code).join("\n");
    let mut words = code.split(|letter: char| letter.is_whitespace() || "=\"'".contains(letter));
    if let Some(flag) = words.find(|word| HIDDEN.contains(word)) {
        return Err(unknown(&format!("passes {flag}")));
    }
    if !PICKS.iter().any(|sign| code.contains(sign)) {
        return Ok(kubeconfig.into());
    }
    let given = [("kubeconfig", kubeconfig.as_str()), ("context", context)];
    let given = given.into_iter().filter(|(_, value)| !value.is_empty());
    let mut view = process::command(&path);
    view.args(given.map(|(flag, value)| format!("--{flag}={value}"))).args([
        "config",
        "view",
        "--raw",
        "--minify",
        "--flatten",
        "--output=json",
    ]);
    let config = serde_json::from_slice(&process::run(&mut view, LIMITS).await.stdout).ok();
    config.filter(Value::is_object).ok_or_else(|| unknown("gives no answer to `config view`"))
}
