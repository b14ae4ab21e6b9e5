//! The name under which each kubelet runs. It reads the hostname once, and tells nobody.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{joined, lasting};
use crate::base::failure::{Cause, Failure};
use crate::host::kubelet::{Credential, Kubelet};
use crate::host::names::{self, as_kubelet_reads};
use crate::host::system::{self, Systemd};

/// What was known before a rename. /run is emptied at boot, as the processes are.
const NOTES: &str = "/run/muster-kubelets.json";
/// /proc gives times in hundredths of a second.
const CLOCK_ERROR: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
struct Note {
    pid: u32,
    ticks: u64,
    /// The host's name when the process started, unless all we know is that it was another.
    hostname: Option<String>,
}

/// The running kubelets, each with the hostname that it started under.
pub struct Kubelets(Vec<(Kubelet, Option<String>)>);

/// A kubelet that has not taken up the host's name.
pub struct Stale {
    kubelet: Kubelet,
    /// The name that it has instead, if that is known.
    name: Option<String>,
    wanted: String,
}

impl Kubelets {
    /// Looks at the kubelets of a host that is called `hostname` now.
    pub async fn survey(hostname: &str) -> Self {
        let notes = fs::read(NOTES).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let notes: Vec<Note> = notes.unwrap_or_default();
        let (mut found, hostname) = (Vec::new(), as_kubelet_reads(hostname));
        for mut kubelet in Kubelet::running() {
            let is_about = |note: &&Note| (note.pid, note.ticks) == (kubelet.pid, kubelet.ticks);
            let at_start = match notes.iter().find(is_about) {
                Some(note) => note.hostname.clone(),
                None => hostname_at_start(&kubelet, &hostname).await,
            };
            // The credential of k3s shows the name that it runs under, however it was given.
            if kubelet.is_k3s()
                && let Some(node) = kubelet.credential().and_then(|credential| credential.node)
                && (kubelet.told_name().is_some() || at_start.as_ref() != Some(&node))
                && !kubelet.is_named_elsewhere()
            {
                kubelet.tell(&node);
            }
            found.push((kubelet, at_start));
        }
        Self(found)
    }

    /// Whether none is running.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes what is known, which a rename is about to make unknowable.
    pub fn remember(&self) -> std::io::Result<()> {
        let note = |(kubelet, hostname): &(Kubelet, Option<String>)| Note {
            pid: kubelet.pid,
            ticks: kubelet.ticks,
            hostname: hostname.clone(),
        };
        let notes: Vec<Note> = self.0.iter().map(note).collect();
        if notes.is_empty() { Ok(()) } else { fs::write(NOTES, serde_json::to_vec(&notes)?) }
    }

    /// Carries over what was known of the `restarted` to successors that are told the same name.
    #[must_use]
    pub fn after(mut self, restarted: &[Stale]) -> Self {
        for (kubelet, at_start) in &mut self.0 {
            let told = kubelet.told_name().map(as_kubelet_reads);
            if told.is_some() && restarted.iter().any(|stale| stale.name == told) {
                *at_start = told;
            }
        }
        self
    }

    /// Those that run under an earlier name than `wanted`.
    pub fn stale(&self, wanted: &str) -> Vec<Stale> {
        let judge = |(kubelet, at_start): &(Kubelet, Option<String>)| {
            let name = match kubelet.told_name().map(as_kubelet_reads) {
                // A valid name that was never the host's is somebody's choice.
                Some(told) if names::check(&told).is_ok() && at_start.as_ref() != Some(&told) => {
                    return None;
                }
                Some(told) => Some(told),
                None => at_start.clone(),
            };
            let differs = name.as_deref() != Some(wanted);
            differs.then(|| Stale { kubelet: kubelet.clone(), name, wanted: wanted.to_owned() })
        };
        self.0.iter().filter_map(judge).collect()
    }

    /// Those that run under another name than their credential's.
    pub fn refused(&self) -> Vec<Failure> {
        let judge = |(kubelet, at_start): &(Kubelet, Option<String>)| {
            let name = kubelet.told_name().map(as_kubelet_reads).or_else(|| at_start.clone())?;
            joined::refused(kubelet, &name)
        };
        self.0.iter().filter_map(judge).collect()
    }

    /// What is wrong with their names on a host that is called `hostname`, and is to stay so.
    pub fn faults(&self, hostname: &str) -> Vec<Failure> {
        let advise = |stale: &Stale| {
            let node = stale.kubelet.credential().and_then(|credential| credential.node);
            match node.filter(|node| node != hostname && names::check(node).is_ok()) {
                // A restart would cut it off from its Node.
                Some(node) => Failure { fix: joined::way_back(&node), ..stale.failure() },
                None => stale.failure(),
            }
        };
        self.stale(hostname).iter().map(advise).chain(self.refused()).collect()
    }

    /// The name that a kubelet's settings give it.
    pub fn told_name(&self) -> Option<&str> {
        self.0.iter().find_map(|(kubelet, _)| kubelet.told_name())
    }

    /// Whether one is told to be `node` by somebody's choice, which a rename leaves as it is.
    pub(super) fn chose(&self, node: &str) -> bool {
        self.0.iter().any(|(kubelet, at_start)| {
            kubelet.told_name().map(as_kubelet_reads).as_deref() == Some(node)
                && at_start.as_deref().is_some_and(|hostname| hostname != node)
                && names::check(node).is_ok()
        })
    }

    pub(super) fn kubeconfigs(&self) -> Vec<PathBuf> {
        self.0.iter().filter_map(|(kubelet, _)| kubelet.kubeconfig()).collect()
    }
}

/// The name of a host, now `hostname`, that somebody else may have renamed since `kubelet` started.
async fn hostname_at_start(kubelet: &Kubelet, hostname: &str) -> Option<String> {
    let Some(started) = kubelet.started() else { return Some(hostname.to_owned()) };
    if let Some(logged) = logged_hostname(kubelet, started).await {
        return Some(logged);
    }
    let written = Path::new(lasting::HOSTNAME).metadata().and_then(|file| file.modified());
    if !written.is_ok_and(|written| (started + CLOCK_ERROR..SystemTime::now()).contains(&written)) {
        return Some(hostname.to_owned());
    }
    // A name in the settings of k3s is somebody's choice, and its credential only repeats that.
    if kubelet.is_k3s() && kubelet.told_name().is_some() {
        return None;
    }
    // The file may have been written again with the same name, which a Node's credential shows.
    Credential::find(kubelet.kubeconfig().as_slice()).and_then(|credential| credential.node)
}

/// The hostname with which the journal stamped the kubelet's first words.
async fn logged_hostname(kubelet: &Kubelet, started: SystemTime) -> Option<String> {
    if Systemd::find() != Systemd::Ours {
        return None;
    }
    let start = started.duration_since(UNIX_EPOCH).ok()?.as_secs();
    let (since, until) = (format!("--since=@{}", start - 1), format!("--until=@{}", start + 30));
    let arguments = ["--boot", "--output=json", &since, &until, &format!("_PID={}", kubelet.pid)];
    let entries = system::run("journalctl", &arguments, system::QUESTION).await.ok()?;
    let first = entries.lines().find_map(|line| serde_json::from_str::<Value>(line).ok())?;
    first["_HOSTNAME"].as_str().map(as_kubelet_reads)
}

impl Stale {
    /// What the operator is told.
    pub fn failure(&self) -> Failure {
        let Self { kubelet: Kubelet { pid, service, .. }, wanted, .. } = self;
        let restart = format!("restart the service {service}, or set restart_kubelet: true.");
        let (seen, fix) = match (&self.name, self.kubelet.told_name()) {
            (_, Some(told)) => (
                format!("is told by its settings to run as {told}"),
                format!("Change its --hostname-override (k3s: --node-name), then {restart}"),
            ),
            (Some(name), None) => (
                format!("read the hostname once, at its start, and still runs as {name}"),
                format!("To make it read the name again, {restart}"),
            ),
            (None, None) => (
                "started before /etc/hostname was last written, so it seems to run under an \
                 earlier name"
                    .to_owned(),
                format!("To make it read the name again, {restart}"),
            ),
        };
        let msg = format!("The kubelet (pid {pid}) {seen}, not as {wanted}.");
        Failure::new(Cause::KubeletStaleName, msg, fix).with("kubelet_name", &self.name)
    }

    /// Restarts the kubelet.
    pub async fn restart(&self) -> Result<(), Failure> {
        self.kubelet.restart().await.map_err(|why| {
            let mut failure = self.failure();
            failure.msg += &format!(" It could not be restarted: {why}.");
            failure.fix = "Restart it in the way that it was started.".into();
            failure
        })
    }
}
