//! What is meant to keep the kubelet running: a systemd unit, or RKE's container.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::base::object::Fields;
use crate::doctor::{LIMIT, layout};
use crate::host::kubelet::SERVICES;
use crate::host::system::{self, Systemd};

/// The doctor's own time ends first, so that a slow answer is not taken for none.
const QUESTION: Duration = LIMIT.saturating_mul(2);
const PROPERTIES: &str = "--property=LoadState,ActiveState,SubState,UnitFileState,NRestarts";
/// How much of a log's end is read. A usage text or a stack dump may follow the line that tells.
const LOG_LINES: &str = "--lines=2000";
const LOG_BYTES: u64 = 256 << 10;

/// What a service is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    /// It has been started, and has not yet said that it is ready.
    Starting,
    /// It has exited, and will be started again.
    Restarting,
    Failed,
    Stopped,
    /// Nobody could be asked.
    Unknown,
}

/// A kubelet's service.
#[derive(Debug)]
pub struct Service {
    pub name: &'static str,
    pub state: State,
    /// How often it has been started again after an exit.
    pub restarts: i64,
    /// Whether it starts at boot.
    pub is_enabled: bool,
    /// Docker's directory for it, if it is a container.
    container: Option<PathBuf>,
}

impl Service {
    /// The service `name`, or else the one that is most in use, if the host has any.
    pub async fn find(name: Option<&str>) -> Option<Self> {
        let mut all = Self::units().await.unwrap_or_else(Self::installed);
        all.extend(Self::container());
        all.retain(|service| name.is_none_or(|name| name == service.name));
        // RKE2 installs the units of both a server and an agent.
        all.into_iter().min_by_key(|service| {
            (service.state != State::Running, service.state == State::Stopped, !service.is_enabled)
        })
    }

    fn new(name: &'static str, state: State) -> Self {
        Self { name, state, restarts: 0, is_enabled: false, container: None }
    }

    async fn units() -> Option<Vec<Self>> {
        let arguments = [&["show", PROPERTIES], &SERVICES[..]].concat();
        let shown = ask("systemctl", &arguments).await?;
        let units = SERVICES.into_iter().zip(shown.split("\n\n"));
        let units = units.filter_map(|(name, properties)| Self::unit(name, properties));
        shown.contains("ActiveState=").then(|| units.collect())
    }

    fn unit(name: &'static str, properties: &str) -> Option<Self> {
        let get = |key: &str| {
            properties.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
        };
        let state = match (get("ActiveState")?, get("SubState").unwrap_or_default()) {
            ("activating", step) if step.starts_with("auto-restart") => State::Restarting,
            ("activating", _) => State::Starting,
            ("failed", _) => State::Failed,
            ("inactive" | "deactivating", _) => State::Stopped,
            _ => State::Running,
        };
        (get("LoadState") != Some("not-found")).then(|| Self {
            restarts: get("NRestarts").and_then(|count| count.parse().ok()).unwrap_or(0),
            is_enabled: get("UnitFileState") == Some("enabled"),
            ..Self::new(name, state)
        })
    }

    /// Those that have a file or a program here, for when systemd cannot be asked.
    fn installed() -> Vec<Self> {
        let is_installed = |name: &&str| {
            let files = layout::SERVICE_FILES.map(|file| file.replace("{}", name));
            files.iter().any(|file| Path::new(file).exists()) || system::has_program(name)
        };
        let names = SERVICES.into_iter().filter(is_installed);
        names.map(|name| Self::new(name, State::Unknown)).collect()
    }

    fn container() -> Option<Self> {
        let (directory, config) = layout::container("kubelet")?;
        let is = |what: &str| config["State"][what] == true;
        let state = match (is("Restarting"), is("Running")) {
            (true, _) => State::Restarting,
            (_, true) => State::Running,
            _ => State::Stopped,
        };
        let restarts = config.count("/RestartCount");
        // RKE has Docker always restart it.
        Some(Self {
            restarts,
            is_enabled: true,
            container: Some(directory),
            ..Self::new("kubelet", state)
        })
    }

    /// Whether the kubelet is its child, which may be down while the service runs.
    pub fn is_supervisor(&self) -> bool {
        self.name.starts_with("rke2")
    }

    /// Whether its package starts it before an installer has given it anything to do.
    pub fn starts_unconfigured(&self) -> bool {
        !self.is_supervisor() && !self.name.starts_with("k3s")
    }

    /// The commands that show its log and restart it.
    pub fn commands(&self) -> (String, String) {
        let name = self.name;
        match &self.container {
            Some(_) => (format!("docker logs {name}"), format!("docker restart {name}")),
            None if self.has_own_log() => {
                (format!("tail {}", layout::RKE2_KUBELET_LOG), format!("systemctl restart {name}"))
            }
            None => (format!("journalctl -u {name}"), format!("systemctl restart {name}")),
        }
    }

    /// The end of the log that says why the kubelet is down. It may hold secrets.
    pub async fn log(&self) -> String {
        if let Some(directory) = &self.container {
            let id = directory.file_name().unwrap_or_default().display();
            let entries = tail(&directory.join(format!("{id}-json.log"))).unwrap_or_default();
            let entries = entries.lines().filter_map(|line| serde_json::from_str(line).ok());
            return entries.map(|entry: Value| entry.text("/log").to_owned()).collect();
        }
        if self.has_own_log() {
            return tail(Path::new(layout::RKE2_KUBELET_LOG)).unwrap_or_default();
        }
        let arguments = ["--unit", self.name, "--boot", "--quiet", "--output=cat", LOG_LINES];
        ask("journalctl", &arguments).await.unwrap_or_default()
    }

    /// RKE2 sends its kubelet's output to a file. While RKE2 itself is down, its journal says why.
    fn has_own_log(&self) -> bool {
        self.is_supervisor()
            && matches!(self.state, State::Running | State::Starting)
            && Path::new(layout::RKE2_KUBELET_LOG).is_file()
    }
}

async fn ask(program: &str, arguments: &[&str]) -> Option<String> {
    if Systemd::find() == Systemd::Foreign {
        return None;
    }
    system::run(program, arguments, QUESTION).await.ok()
}

/// The last whole lines of a file.
fn tail(path: &Path) -> Option<String> {
    let start = path.metadata().ok().filter(|file| file.is_file())?.len().saturating_sub(LOG_BYTES);
    let (mut file, mut bytes) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(LOG_BYTES).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(if start == 0 { &text } else { text.split_once('\n')?.1 }.to_owned())
}
