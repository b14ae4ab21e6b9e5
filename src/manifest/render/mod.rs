//! Has the host's own kubectl or oc render the objects of a `create` line, without writing them.

mod line;
mod scratch;
mod secrets;
mod words;

use std::env;
use std::fs::File;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::base::failure::{Cause, Failure};
use crate::base::paths;
use crate::base::process::{self, Error, Limits, Output};
use crate::base::secret::Secret;
use crate::client::diagnosis::answer;
use crate::kubeconfig::Target;
pub use line::Line;
use scratch::Scratch;
pub use words::split;

/// How Go's client says that the server is not there just now.
const UNREACHED: [&str; 5] =
    ["was refused", "connection refused", "Unable to connect", "(ServiceUnavailable)", ": EOF"];

/// As much as one task may read.
const MOST_OUTPUT_MIB: usize = 256;

/// What a line runs with.
pub struct Setting<'a> {
    /// The server and the user.
    pub target: &'a Target,
    /// The namespace for a line that names none.
    pub namespace: &'a str,
    /// What `-f -` reads.
    pub stdin: &'a Secret,
    /// How long the program may take.
    pub limit: Duration,
}

/// The JSON of the objects that `line` would create.
pub async fn render(line: &Line, setting: &Setting<'_>) -> Result<Vec<u8>, Failure> {
    let scratch = Scratch::new()?;
    let (mut flags, password) = secrets::withhold(line, &scratch)?;
    flags.extend(line.namespace.iter().map(|namespace| format!("--namespace={namespace}")));
    let program = Program {
        kubeconfig: scratch.kubeconfig(setting.target, setting.namespace)?,
        stdin: scratch.write(setting.stdin.expose().as_bytes())?,
        line,
        setting,
    };
    let rendered = program.render(&flags).await?;
    let Some(password) = password else { return Ok(rendered) };

    let mut secret: Value = serde_json::from_slice(&rendered).unwrap_or_default();
    match secrets::restore(&mut secret, &password) {
        None => Ok(rendered),
        // The name must carry the hash of the real content.
        Some(content) if flags.iter().any(|flag| flag.starts_with("--append-hash")) => {
            flags.push(format!(
                "--from-file=.dockerconfigjson={}",
                scratch.write(content.as_bytes())?
            ));
            program.render(&flags).await
        }
        Some(_) => Ok(secret.to_string().into_bytes()),
    }
}

struct Program<'a> {
    line: &'a Line,
    setting: &'a Setting<'a>,
    kubeconfig: String,
    stdin: String,
}

impl Program<'_> {
    async fn render(&self, flags: &[String]) -> Result<Vec<u8>, Failure> {
        let mut output = self.run("--dry-run=client", flags).await;
        // Before kubectl 1.18 and oc 4.5, the flag is a boolean.
        if matches!(output.outcome, Err(Error::Failed(_)))
            && String::from_utf8_lossy(&output.stderr).contains("invalid argument \"client\"")
        {
            output = self.run("--dry-run=true", flags).await;
        }
        let Err(error) = output.outcome else { return Ok(output.stdout) };
        let msg = format!("{} {error}.", self.line.program[0]);
        Err(match error {
            Error::Failed(status) => self.refusal(status, &output.stderr),
            Error::NotRun(_) => {
                let fix =
                    "Install it on the host that runs the task, or give its full path in cmd.";
                Failure::new(Cause::InvalidArguments, msg, fix)
            }
            Error::TimedOut(_) => answer::not_ready(msg).retry_until_deadline(),
            Error::TooMuchOutput(_) => {
                Failure::new(Cause::TooLarge, msg, "Split the input over several tasks.")
            }
        })
    }

    async fn run(&self, dry_run: &str, flags: &[String]) -> Output {
        let Line { program, operands, tail, .. } = self.line;
        let mut command = process::command(paths::expand(&program[0]));
        // Ours come before the line's flags, so that none of those can take them for its value.
        command.args(&program[1..]).arg("create").args(operands).args([dry_run, "--output=json"]);
        command.args(flags).args(tail).env("KUBECONFIG", &self.kubeconfig);
        command.stdin(File::open(&self.stdin).map_or(Stdio::null(), Stdio::from));
        if let Some(direct) = &self.setting.target.no_proxy {
            let usual = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
            command.env("NO_PROXY", format!("{direct},{usual}"));
        }
        if let Some(directory) = &self.line.chdir {
            command.current_dir(directory);
        }
        let limits = Limits { time: self.setting.limit, output_mib: MOST_OUTPUT_MIB };
        process::run(&mut command, limits).await
    }

    fn refusal(&self, status: ExitStatus, stderr: &[u8]) -> Failure {
        let said = secrets::scrub(self.line, &String::from_utf8_lossy(stderr));
        // Old programs print their whole help after the error.
        let said = said.trim().split("\n\n\n").next().unwrap_or_default();
        let said = String::from_iter(said.chars().take(2000));
        let program = self.line.program.join(" ");
        let msg = format!("{program} could not render the object ({status}): {said}");
        if UNREACHED.iter().any(|words| said.contains(words)) {
            answer::not_ready(msg).retry_until_deadline()
        } else if said.contains("(Forbidden)") {
            answer::forbidden(self.setting.target, msg)
        } else if said.contains("no matches for kind")
            || said.contains("doesn't have a resource type")
        {
            let fix = "Check the spelling, and install the kind's definition in an earlier task.";
            Failure::new(Cause::ApiMissing, msg, fix).retry_briefly()
        } else if said.contains("unknown flag: --dry-run") {
            Failure::arguments(
                "cmd renders no object. Is its subcommand complete, and spelled right?",
            )
        } else {
            let fix = "Correct cmd. Its paths are on the host that runs the task.";
            Failure::new(Cause::InvalidArguments, msg, fix)
        }
    }
}
