//! Reading a kubelet's log, in which systemd's lines about the service stand among its own.

use crate::base::redact;

const QUOTED_CHARACTERS: usize = 500;
/// How the kubelet, k3s, Go and systemd say why a program ends.
const LAST_WORDS: [&str; 9] = [
    "command failed",
    "failed to run kubelet",
    "failed to start containermanager",
    "failed to load kubelet config",
    "level=fatal",
    "unknown flag",
    "panic: ",
    "failed at step",
    "failed to load environment files",
];

/// The line that best says why the last run ended, without any secret in it.
pub fn telling_line(log: &str) -> Option<String> {
    // A line of one word says nothing, and may be a piece of a key.
    let lines = Vec::from_iter(log.lines().map(str::trim).filter(|line| line.contains(' ')));
    let exit = lines.iter().rposition(|line| is_exit(line));
    let stop = lines.iter().rposition(|line| line.starts_with("Stopping "));
    let quote = |line: &&str| redact::excerpt(line, QUOTED_CHARACTERS);
    // A healthy kubelet logs errors too. They explain neither a stop nor a signal.
    if stop > exit {
        return lines.iter().rfind(|line| line.starts_with("Stopp")).map(quote);
    }
    let ended = &lines[..exit.map_or(lines.len(), |exit| exit + 1)];
    let run = &ended[ended.iter().rposition(|line| is_start(line)).unwrap_or(0)..];
    let last = |is_it: fn(&str) -> bool| run.iter().rfind(|line| is_it(line));
    let was_killed = run.last().is_some_and(|line| line.contains("code=killed"));
    last(is_fatal).or_else(|| last(is_error).filter(|_| !was_killed)).or(run.last()).map(quote)
}

/// Whether the last start was somebody's, rather than systemd's answer to an exit.
pub fn was_started_by_hand(log: &str) -> bool {
    let is_restart = |line: &str| line.contains("Scheduled restart job");
    let mut lines = log.lines();
    let before =
        lines.rfind(|line| is_restart(line) || is_exit(line) || line.starts_with("Stopping "));
    before.is_some_and(|line| !is_restart(line))
}

/// Whether the kubelet has said that it is up, and has not ended since.
pub fn has_come_up(log: &str) -> bool {
    let is_up = |line: &str| line.trim_end_matches('"').ends_with("Started kubelet");
    log.lines().rfind(|line| is_up(line) || is_exit(line) || is_fatal(line)).is_some_and(is_up)
}

fn is_start(line: &str) -> bool {
    line.starts_with("Started ") || line.starts_with("Starting ")
}

fn is_exit(line: &str) -> bool {
    line.contains("ain process exited")
}

fn is_fatal(line: &str) -> bool {
    let lower = line.to_lowercase();
    has_level(line, 'F')
        || line.starts_with("Error: ")
        || LAST_WORDS.iter().any(|words| lower.contains(words))
}

fn is_error(line: &str) -> bool {
    has_level(line, 'E') || line.contains("level=error")
}

/// klog opens a line with its level, the month and the day, as in `E1225`.
fn has_level(line: &str, level: char) -> bool {
    let date = line.strip_prefix(level).and_then(|rest| rest.get(..4));
    date.is_some_and(|date| date.bytes().all(|sign| sign.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "Started kubelet.service - kubelet: The Kubernetes Node Agent.";
    const NOISE: &str = "E1225 10:00:01.000000 7 kubelet.go:3011] \"Network not ready\"";
    const FATAL: &str = "E1225 10:00:02.000000 7 run.go:72] \"command failed\" err=\"swap is on\"";
    const EXIT: &str = "kubelet.service: Main process exited, code=exited, status=1/FAILURE";
    const KILL: &str = "kubelet.service: Main process exited, code=killed, status=9/KILL";
    const RESTART: &str = "kubelet.service: Scheduled restart job, restart counter is at 4.";
    const STOPPING: &str = "Stopping kubelet.service - kubelet: The Kubernetes Node Agent...";
    const STOPPED: &str = "Stopped kubelet.service - kubelet: The Kubernetes Node Agent.";

    #[test]
    fn the_telling_line_is_from_the_last_run_that_ended() {
        for (lines, telling) in [
            (&[START, FATAL, NOISE, EXIT][..], FATAL),
            (&[START, FATAL, EXIT, RESTART, STOPPED, START, NOISE], FATAL),
            (&[START, FATAL, EXIT, RESTART, START, NOISE, EXIT], NOISE),
            (&[START, FATAL, EXIT, START, NOISE, STOPPING, STOPPED], STOPPED),
            (&[START, NOISE, KILL], KILL),
            (&[FATAL, "goroutine 1 [running]:", "main.main()"], FATAL),
        ] {
            assert_eq!(telling_line(&lines.join("\n")).as_deref(), Some(telling), "{lines:#?}");
        }
        assert_eq!(telling_line("\nMHcCAQEE/Ia\n"), None);
    }

    #[test]
    fn only_the_present_run_can_have_come_up() {
        let up = "I1225 10:00:01.000000 7 server.go:1262] \"Started kubelet\"";
        assert!(has_come_up(&[FATAL, EXIT, RESTART, START, up, NOISE].join("\n")));
        assert!(!has_come_up(&[up, FATAL, EXIT, RESTART, START, NOISE].join("\n")));
    }

    #[test]
    fn a_restart_by_hand_ends_a_crash_loop() {
        let by_hand = |lines: &[&str]| was_started_by_hand(&lines.join("\n"));
        assert!(!by_hand(&[START, FATAL, EXIT, RESTART, STOPPED, START]));
        assert!(by_hand(&[RESTART, STOPPED, START, FATAL, EXIT, STOPPED, START]));
        assert!(by_hand(&[RESTART, STOPPED, START, STOPPING, STOPPED, START]));
    }
}
