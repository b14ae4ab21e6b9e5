//! Running a plugin with no terminal, and within bounds.

use std::io::{self, ErrorKind, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use regex_lite::Regex;
use rustix::process::{Pid, Signal, kill_process_group, setsid};

use super::Plugin;
use crate::base::failure::{Cause, Failure};

/// The most that a plugin may print, on each of its two outputs.
const MOST_BYTES: usize = 1 << 20;
/// How much of the end of its standard error a message quotes.
const QUOTED_CHARACTERS: usize = 600;
const GLANCE_EVERY: Duration = Duration::from_millis(5);
const TRY_BY_HAND: &str = "Run that command on this host, as the task's user, to see what it \
                           needs. It cannot prompt, so log in beforehand.";

/// The standard output of a run that ends well within `limit`.
pub fn run(plugin: &Plugin, limit: Duration) -> Result<Vec<u8>, Failure> {
    let mut child = start(plugin).map_err(|error| {
        let fix = match plugin.settings.install_hint.trim() {
            "" => "Install it on the host that runs the task, on the PATH of the task's user.",
            hint => hint,
        };
        plugin.failure(Cause::InvalidKubeconfig, &format!("cannot be run: {error}"), fix)
    })?;
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let started = Instant::now();
    let (cause, what) = loop {
        // Its exit is what counts: an agent that it leaves behind may hold the pipes open.
        let ended = child.try_wait().map_err(Failure::internal)?;
        drain(child.stdout.as_mut(), &mut output);
        drain(child.stderr.as_mut(), &mut errors);
        let overran = match ended {
            _ if output.len().max(errors.len()) > MOST_BYTES => {
                (Cause::TooLarge, format!("printed more than {} MiB", MOST_BYTES >> 20))
            }
            Some(status) if status.success() => return Ok(output),
            Some(status) => break (Cause::Unauthorized, format!("failed ({status})")),
            None if started.elapsed() > limit => {
                (Cause::Unauthorized, format!("did not finish in {:.0} s", limit.as_secs_f64()))
            }
            None => {
                std::thread::sleep(GLANCE_EVERY);
                continue;
            }
        };
        if ended.is_none() {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            let _ = child.wait();
        }
        break overran;
    };
    let what = match quotable(plugin, &errors, &output) {
        said if said.is_empty() => what,
        said => format!("{what}, and said: {said}"),
    };
    Err(plugin.failure(cause, &what, TRY_BY_HAND))
}

fn start(plugin: &Plugin) -> io::Result<Child> {
    let mut command = Command::new(&plugin.program);
    command
        .args(plugin.settings.args.iter().map(|argument| argument.expose()))
        .envs(plugin.settings.env.iter().map(|set| (&set.name, set.value.expose())))
        .env("KUBERNETES_EXEC_INFO", plugin.request.to_string())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // In a session of its own it cannot open /dev/tty to prompt, and its children can be ended too.
    // SAFETY: setsid is one system call, which neither allocates nor takes a lock.
    #[allow(unsafe_code)]
    let child = unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) }.spawn()?;
    if let (Some(output), Some(errors)) = (&child.stdout, &child.stderr) {
        rustix::io::ioctl_fionbio(output, true)?;
        rustix::io::ioctl_fionbio(errors, true)?;
    }
    Ok(child)
}

/// Adds what `pipe` holds now, up to one byte past the limit.
fn drain(pipe: Option<&mut impl Read>, into: &mut Vec<u8>) {
    let room = (MOST_BYTES + 1).saturating_sub(into.len()) as u64;
    if let Some(Err(error)) = pipe.map(|pipe| pipe.take(room).read_to_end(into)) {
        debug_assert_eq!(error.kind(), ErrorKind::WouldBlock);
    }
}

/// The end of the plugin's standard error, without anything that may be a secret.
fn quotable(plugin: &Plugin, errors: &[u8], output: &[u8]) -> String {
    const HIDDEN: &str = "********";
    const SUSPECT: &str = concat!(
        r"(?s)-----BEGIN.*?(-----END[^-]*-----|$)",
        r#"|(?i)(?<label>(token|secret|password|key)["']?(\s*=\s*|["']:\s*)["']?|bearer )[^\s"']+"#,
        r"|[A-Za-z0-9+_=-]{32,}(\.[A-Za-z0-9+_=-]+)*",
    );
    let mut text = String::from_utf8_lossy(errors).into_owned();
    let output = String::from_utf8_lossy(output);
    let printed = output.split(['"', ' ', '\n']).filter(|word| word.len() >= 12).take(100);
    let Plugin { settings, .. } = plugin;
    let variables = settings.env.iter().map(|set| set.value.expose());
    // An argument is suspect if it is the value of a flag. Words such as get-token are not.
    let arguments = settings.args.iter().map(|argument| argument.expose());
    let flagged = arguments.clone().zip(arguments.clone().skip(1));
    let flagged = flagged.filter(|(flag, _)| flag.starts_with('-')).map(|(_, value)| value);
    let joined = arguments.filter_map(|argument| Some(argument.split_once('=')?.1));
    let mut secrets: Vec<&str> = variables.chain(flagged).chain(joined).chain(printed).collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    for secret in secrets.into_iter().filter(|secret| secret.len() >= 4) {
        text = text.replace(secret, HIDDEN);
    }
    let Ok(suspect) = Regex::new(SUSPECT) else { return String::new() };
    let text = suspect.replace_all(&text, format!("${{label}}{HIDDEN}"));
    let words: Vec<&str> = text
        .split(|sign: char| sign.is_whitespace() || sign.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    let text = words.join(" ");
    text.chars().skip(text.chars().count().saturating_sub(QUOTED_CHARACTERS)).collect()
}
