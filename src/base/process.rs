//! Runs other programs: with no terminal, within bounds, and for no longer than they are awaited.

use std::ffi::OsStr;
use std::os::fd::AsFd;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{future, io};

use rustix::process::{
    Pid, Signal, getpid, getppid, kill_process_group, set_parent_process_death_signal, setsid,
};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

/// What a program is allowed.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long it may run.
    pub time: Duration,
    /// How many mebibytes it may print, on each of its two outputs.
    pub output_mib: usize,
}

/// Why a run did not succeed. The text completes a sentence that opens with the program.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be started.
    #[error("cannot be run: {0}")]
    NotRun(#[from] io::Error),
    /// It ended by itself, and not with 0.
    #[error("failed ({0})")]
    Failed(ExitStatus),
    /// It was killed at the time limit.
    #[error("did not finish in {:.0} s", .0.as_secs_f64())]
    TimedOut(Duration),
    /// It was killed at the output limit.
    #[error("printed more than {0} MiB")]
    TooMuchOutput(usize),
}

/// How a run ended, and what it had printed by then. That may be secret, so there is no `Debug`.
pub struct Output {
    /// Whether it succeeded.
    pub outcome: Result<(), Error>,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
}

/// A command to give to [`run`]. It has no input unless the caller gives it some.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let task = getpid();
    let detach = move || {
        // In a session of its own it cannot prompt on /dev/tty, and its children can be killed too.
        setsid()?;
        // Ctrl-C no longer reaches it there, so it must follow a task that is killed.
        set_parent_process_death_signal(Some(Signal::KILL))?;
        if getppid() == Some(task) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
    };
    // SAFETY: `detach` makes three system calls, and neither allocates nor takes a lock.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(detach);
    }
    command
}

/// Runs a [`command`]. At a limit, or if this future is dropped, it and its children are killed.
pub async fn run(command: &mut Command, limits: Limits) -> Output {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let outcome = supervise(command, limits, &mut stdout, &mut stderr).await;
    Output { outcome, stdout, stderr }
}

async fn supervise(
    command: &mut Command,
    limits: Limits,
    stdout: &mut Vec<u8>,
    stderr: &mut Vec<u8>,
) -> Result<(), Error> {
    let mut group = Group(command.spawn()?);
    let (Some(mut out), Some(mut err)) = (group.0.stdout.take(), group.0.stderr.take()) else {
        return Err(io::Error::other("its output is not piped").into());
    };
    let most = limits.output_mib << 20;
    // Its exit is what counts: a daemon that it leaves behind may hold the pipes open.
    let status = tokio::select! {
        biased;
        status = group.0.wait() => Some(status?),
        () = tokio::time::sleep(limits.time) => None,
        () = read_past(most, &mut out, stdout) => None,
        () = read_past(most, &mut err, stderr) => None,
    };
    drain(most, &out, stdout);
    drain(most, &err, stderr);
    match status {
        _ if stdout.len().max(stderr.len()) > most => Err(Error::TooMuchOutput(limits.output_mib)),
        Some(status) if status.success() => Ok(()),
        Some(status) => Err(Error::Failed(status)),
        None => Err(Error::TimedOut(limits.time)),
    }
}

/// A child that leads its own process group. Dropping it before the child's exit kills the group.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // There is no id once the child has been reaped, when another process may have taken it.
        if let Some(leader) = self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            kill_process_group(leader, Signal::KILL).ok();
        }
    }
}

/// Reads `pipe`, and returns only when it has given more than `most` bytes.
async fn read_past(most: usize, pipe: &mut (impl AsyncRead + Unpin), into: &mut Vec<u8>) {
    while into.len() <= most {
        if !matches!(pipe.read_buf(into).await, Ok(1..)) {
            return future::pending().await;
        }
    }
}

/// Adds what `pipe`, which does not block, holds now. The runtime may not have noticed it yet.
fn drain(most: usize, pipe: impl AsFd, into: &mut Vec<u8>) {
    let mut chunk = [0; 8192];
    while into.len() <= most
        && let Ok(count @ 1..) = rustix::io::read(&pipe, &mut chunk)
    {
        into.extend(&chunk[..count]);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tokio::time::{sleep, timeout};

    use super::*;

    const AMPLE: Limits = Limits { time: Duration::from_secs(60), output_mib: 1 };

    async fn shell(script: &str, limits: Limits) -> Output {
        run(command("sh").args(["-c", script]), limits).await
    }

    async fn until(holds: impl Fn() -> bool) {
        let wait = async {
            while !holds() {
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(AMPLE.time, wait).await.unwrap();
    }

    /// Whether the process runs. One that awaits its reaping has no command line.
    fn runs(pid: &str) -> bool {
        fs::read(format!("/proc/{}/cmdline", pid.trim())).is_ok_and(|line| !line.is_empty())
    }

    #[tokio::test]
    async fn both_outputs_are_read_whole_whichever_fills_first() {
        let script = "head -c 300000 /dev/zero >&2; cat; head -c 1048576 /dev/zero; exit 3";
        let Output { outcome, stdout, stderr } = shell(script, AMPLE).await;
        assert_eq!((stdout.len(), stderr.len()), (1 << 20, 300_000));
        assert_eq!(outcome.unwrap_err().to_string(), "failed (exit status: 3)");
    }

    #[tokio::test]
    async fn each_limit_ends_a_run_and_a_missing_program_starts_none() {
        for flood in ["yes", "yes >&2", "head -c 1048577 /dev/zero"] {
            assert!(matches!(shell(flood, AMPLE).await.outcome, Err(Error::TooMuchOutput(1))));
        }
        let brief = Limits { time: Duration::from_millis(50), ..AMPLE };
        assert!(matches!(shell("sleep 600", brief).await.outcome, Err(Error::TimedOut(_))));
        let missing = run(&mut command("/no/such/program"), AMPLE).await;
        assert!(matches!(missing.outcome, Err(Error::NotRun(_))));
    }

    #[tokio::test]
    async fn a_daemon_that_holds_the_pipes_is_neither_awaited_nor_killed() {
        let output = shell("sleep 600 & echo $!", AMPLE).await;
        let daemon = String::from_utf8(output.stdout).unwrap();
        assert!(output.outcome.is_ok());
        until(|| runs(&daemon)).await;
        let daemon = Pid::from_raw(daemon.trim().parse().unwrap()).unwrap();
        rustix::process::kill_process(daemon, Signal::KILL).unwrap();
    }

    #[tokio::test]
    async fn other_work_goes_on_during_a_run_and_dropping_it_kills_the_children() {
        let note = tempfile::NamedTempFile::new().unwrap();
        let script = format!("sleep 600 & echo $! >{}; wait", note.path().display());
        let child = || fs::read_to_string(note.path()).unwrap();
        tokio::select! {
            _ = shell(&script, AMPLE) => panic!("the script ended"),
            () = until(|| child().ends_with('\n') && runs(&child())) => {}
        }
        until(|| !runs(&child())).await;
    }
}
