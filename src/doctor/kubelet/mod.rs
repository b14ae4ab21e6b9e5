//! Whether the kubelet runs, on a host that is meant to have one.

mod log;
mod service;

use std::path::Path;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::finding::{Area, Section, Severity};
use super::layout;
use crate::base::failure::{Cause, Failure};
use crate::host::kubelet::{Credential, Kubelet};
use service::{Service, State};

/// A kubelet that cannot start has exited by this age, even on a very slow host.
const SETTLED: Duration = Duration::from_secs(60);
/// The same, for one that has logged its start. Only its container manager can still fail.
const SETTLED_ONCE_STARTED: Duration = Duration::from_secs(10);
/// One exit and restart is no loop.
const LOOP: i64 = 2;

/// What the host has of a kubelet.
pub struct Survey {
    pub process: Option<Kubelet>,
    pub credential: Option<Credential>,
    service: Option<Service>,
}

impl Survey {
    pub async fn take() -> Self {
        let process = Kubelet::running().into_iter().next();
        let service = Service::find(process.as_ref().map(|process| process.service)).await;
        let credential =
            process.as_ref().map_or_else(|| Credential::find(&[]), Kubelet::credential);
        Self { process, credential, service }
    }

    /// Whether there is more of a kubelet here than the files that it once had.
    pub fn is_installed(&self) -> bool {
        self.process.is_some() || self.service.is_some()
    }

    pub async fn examine(&self, end: Instant) -> Section {
        let running = |name| Section::new(Area::Kubelet, format!("{name} is running"));
        let Some(service) = &self.service else {
            return match (&self.process, &self.credential) {
                (Some(process), _) => running(process.service),
                (None, Some(credential)) => {
                    Section::new(Area::Kubelet, "").with(Severity::Warning, [missing(credential)])
                }
                (None, None) => Section::skipped(Area::Kubelet, "none is installed"),
            };
        };
        let age = self.process.as_ref().map(Kubelet::age);
        let Some(trouble) = Trouble::of(service, age) else { return running(service.name) };
        let was_started = !matches!(service.state, State::Stopped | State::Unknown);
        if !(self.is_configured() || was_started && !service.starts_unconfigured()) {
            return Section::skipped(Area::Kubelet, "it is installed, and has not joined yet");
        }
        let log = timeout_at(end, service.log()).await;
        let section = Section::new(Area::Kubelet, "");
        if trouble == Trouble::JustRestarted {
            let Ok(log) = &log else { return section.unfinished("the kubelet's log") };
            let has_recovered = age >= Some(SETTLED_ONCE_STARTED) && log::has_come_up(log);
            if has_recovered || log::was_started_by_hand(log) {
                return running(service.name);
            }
        }
        section.with(Severity::Error, [trouble.failure(service, &log.unwrap_or_default())])
    }

    /// Whether an installer has given the kubelet something to do. Until then kubeadm's crash-loops.
    fn is_configured(&self) -> bool {
        self.credential.is_some()
            || layout::KUBELET_SETUP.iter().any(|file| Path::new(file).exists())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trouble {
    Stopped,
    Failed,
    CrashLoop,
    /// It runs, but so does a crash-looping one for a moment.
    JustRestarted,
    NotStarted,
    NoProcess,
}

impl Trouble {
    /// `age` is that of the kubelet's process, if there is one.
    fn of(service: &Service, age: Option<Duration>) -> Option<Self> {
        match (service.state, age) {
            (State::Restarting, _) => Some(Self::CrashLoop),
            (State::Running | State::Starting, Some(age)) if age < SETTLED => {
                (service.restarts >= LOOP).then_some(Self::JustRestarted)
            }
            // k3s is one process, which starts its kubelet only once it has reached a server.
            (State::Starting, Some(_)) if !service.is_supervisor() => Some(Self::NotStarted),
            (_, Some(_)) => None,
            (State::Running, None) => service.is_supervisor().then_some(Self::NoProcess),
            (State::Starting, None) => Some(Self::NotStarted),
            (State::Failed, None) => Some(Self::Failed),
            (State::Stopped, None) => Some(Self::Stopped),
            (State::Unknown, None) => Some(Self::NoProcess),
        }
    }

    fn failure(self, service: &Service, log: &str) -> Failure {
        let (name, (read, restart)) = (service.name, service.commands());
        let seen = match (self, service.restarts) {
            (Self::Stopped, _) => "is stopped".to_owned(),
            (Self::Failed, _) => "has failed".to_owned(),
            (Self::CrashLoop | Self::JustRestarted, ..LOOP) => "is crash-looping".to_owned(),
            (Self::CrashLoop | Self::JustRestarted, restarts) => {
                format!("is crash-looping, with {restarts} restarts so far")
            }
            (Self::NotStarted, _) => "has not finished starting".to_owned(),
            (Self::NoProcess, _) => "is not running".to_owned(),
        };
        let line = log::telling_line(log);
        let said = line.as_ref().map(|line| format!(" Its log says: {line}")).unwrap_or_default();
        let msg = format!("The kubelet (service {name}) {seen}, so no pod starts here.{said}");
        let fix = match self {
            Self::Stopped if service.is_enabled => format!("Start it with `{restart}`."),
            Self::Stopped => format!("Start and enable it with `systemctl enable --now {name}`."),
            _ => format!("Correct what its log complains of (`{read}`), then run `{restart}`."),
        };
        Failure::new(Cause::KubeletDown, msg, fix).with("service", name).with("log", line)
    }
}

fn missing(credential: &Credential) -> Failure {
    let msg = format!(
        "This host holds a kubelet's credential ({}), but no kubelet runs or is installed.",
        credential.file.display()
    );
    let fix = "Install the kubelet again. If the host has left its cluster, remove the credential.";
    Failure::new(Cause::KubeletDown, msg, fix)
}
