//! The kubelets that run on this host, as /proc shows them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::{Credential, rancher};
use crate::host::system::{self, Systemd};

/// The services that run a kubelet. One in any other, such as sshd's, is not theirs to restart.
pub const SERVICES: [&str; 8] = [
    "kubelet",
    "k3s",
    "k3s-agent",
    "rke2-server",
    "rke2-agent",
    "origin-node",
    "atomic-openshift-node",
    "snap.microk8s.daemon-kubelite",
];
const K3S_DATA: &str = "/var/lib/rancher/k3s";
/// systemd gives a service 90 s to stop.
const RESTART: Duration = Duration::from_secs(120);
const EXIT: Duration = Duration::from_secs(5);

/// A process that is, or contains, a kubelet.
#[derive(Clone, Debug)]
pub struct Kubelet {
    /// Its process id.
    pub pid: u32,
    /// When it started, in clock ticks since boot. Unlike a pid, the pair is never used again.
    pub ticks: u64,
    /// The service that runs it, or usually would.
    pub service: &'static str,
    words: Vec<String>,
}

/// The usual service for a program, if it is a kubelet.
fn usual_service(program: &str, arguments: &[String]) -> Option<&'static str> {
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match (program.rsplit('/').next()?, &arguments[..]) {
        ("kubelet", _) | ("hyperkube", ["kubelet", ..]) => Some("kubelet"),
        ("openshift", ["start", "node", ..]) => Some("origin-node"),
        ("k3s" | "k3s-server", ["server", ..]) => Some("k3s"),
        ("k3s" | "k3s-agent", ["agent", ..]) => Some("k3s-agent"),
        ("kubelite", _) => Some("snap.microk8s.daemon-kubelite"),
        _ => None,
    }
}

/// The last value of the flag `name` among `words`, unless that is empty.
pub(super) fn flag<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    let value =
        words.iter().enumerate().rev().find_map(|(at, word)| match word.strip_prefix(name)? {
            "" => words.get(at + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        });
    value.filter(|value| !value.is_empty())
}

impl Kubelet {
    /// Those that share our hostname. One in a container with a name of its own is another host's.
    pub fn running() -> Vec<Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::at(entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    fn at(pid: u32) -> Option<Self> {
        let read = |part: &str| {
            let content = fs::read(format!("/proc/{pid}/{part}")).unwrap_or_default();
            String::from_utf8_lossy(&content).into_owned()
        };
        // k3s rewrites its command line as one string. A zombie has none.
        let line = read("cmdline");
        let words = line.split(['\0', ' ']).filter(|word| !word.is_empty());
        let mut words: Vec<String> = words.map(String::from).collect();
        let (program, arguments) = words.split_first()?;
        let usual = usual_service(program, arguments)
            .or_else(|| usual_service(read("comm").trim(), arguments))?;
        let uts = |process: &str| fs::read_link(format!("/proc/{process}/ns/uts")).ok();
        if uts(&pid.to_string()).is_some_and(|theirs| Some(theirs) != uts("self")) {
            return None;
        }
        let groups = read("cgroup");
        let service =
            SERVICES.into_iter().find(|name| groups.contains(&format!("/{name}.service")));
        // The start time is field 22, counted past a name that may hold spaces.
        let ticks = read("stat").rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
        let service = service.unwrap_or(usual);
        if usual.starts_with("k3s") {
            words = [rancher::flags(service), words].concat();
        }
        let kubelet = Self { pid, ticks, service, words };
        (!kubelet.has_switch("--disable-agent")).then_some(kubelet)
    }

    fn has_switch(&self, switch: &str) -> bool {
        let mut values = self.words.iter().rev().filter_map(|word| word.strip_prefix(switch));
        matches!(values.find(|rest| matches!(*rest, "" | "=true" | "=false")), Some("" | "=true"))
    }

    fn flag(&self, name: &str) -> Option<&str> {
        flag(&self.words, name)
    }

    /// The name that its settings give it in place of the host's.
    pub fn told_name(&self) -> Option<&str> {
        self.flag("--hostname-override").or_else(|| self.flag("--node-name"))
    }

    /// Records a name that it was told in a way that cannot be read.
    pub fn tell(&mut self, name: &str) {
        self.words.push(format!("--node-name={name}"));
    }

    /// Whether it is k3s, which gets a credential for its name at each start.
    pub fn is_k3s(&self) -> bool {
        self.service.starts_with("k3s")
    }

    /// Whether its Node's name may be neither the host's nor one that it is told.
    pub fn is_named_elsewhere(&self) -> bool {
        // `openshift start node` has the name in node-config.yaml.
        self.flag("--cloud-provider").is_some_and(|provider| provider != "external")
            || self.has_switch("--with-node-id")
            || self.words.windows(2).any(|pair| pair == ["start", "node"])
    }

    /// The kubeconfig that its command line names.
    pub fn kubeconfig(&self) -> Option<PathBuf> {
        self.flag("--kubeconfig").map(PathBuf::from)
    }

    /// The credential that it uses. Another installer may have left others.
    pub fn credential(&self) -> Option<Credential> {
        match self.kubeconfig() {
            Some(kubeconfig) => Credential::read(&kubeconfig),
            None if self.is_k3s() => {
                let data = self.flag("--data-dir").or(self.flag("-d")).unwrap_or(K3S_DATA);
                Credential::read(&Path::new(data).join("agent/client-kubelet.crt"))
            }
            None => Credential::find(&[]),
        }
    }

    /// How long it has been running.
    pub fn age(&self) -> Duration {
        self.started().and_then(|started| started.elapsed().ok()).unwrap_or_default()
    }

    /// When it started, by the clock as it is set now.
    pub fn started(&self) -> Option<SystemTime> {
        let uptime = fs::read_to_string("/proc/uptime").ok()?;
        let uptime: f64 = uptime.split(' ').next()?.parse().ok()?;
        let age = uptime - self.ticks as f64 / rustix::param::clock_ticks_per_second() as f64;
        SystemTime::now().checked_sub(Duration::try_from_secs_f64(age.max(0.0)).ok()?)
    }

    fn lives(&self) -> bool {
        Self::at(self.pid).is_some_and(|now| now.ticks == self.ticks)
    }

    /// Restarts its service, and makes sure that this process went with it.
    pub async fn restart(&self) -> Result<(), String> {
        if !self.lives() {
            return Ok(());
        }
        let systemd = Systemd::find();
        if systemd == Systemd::Foreign {
            return Err("the systemd within reach runs another host".into());
        }
        let mut done = system::run("systemctl", &["restart", self.service], RESTART).await;
        for manager in ["rc-service", "service"] {
            if let (Err(earlier), Systemd::Absent) = (&done, systemd) {
                let tried = system::run(manager, &[self.service, "restart"], RESTART).await;
                done = tried.map_err(|why| format!("{earlier}; {why}"));
            }
        }
        done?;
        let asked = Instant::now();
        while self.lives() {
            if asked.elapsed() > EXIT {
                return Err(format!("it outlived a restart of the service {}", self.service));
            }
            tokio::time::sleep(crate::base::retry::POLL).await;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn a_kubelet_is_known_inside_other_programs_but_not_as_an_argument() {
        for (line, service) in [
            ("/usr/bin/hyperkube kubelet --v=2", Some("kubelet")),
            ("/usr/bin/openshift start node", Some("origin-node")),
            ("/usr/local/bin/k3s agent", Some("k3s-agent")),
            ("k3s kubectl get nodes", None),
            ("hyperkube apiserver", None),
            ("journalctl -fu kubelet", None),
        ] {
            let words = words(line);
            assert_eq!(usual_service(&words[0], &words[1..]), service, "{line}");
        }
    }

    #[test]
    fn the_last_override_counts_and_an_empty_one_is_none() {
        for (line, name) in [
            ("kubelet --hostname-override=a --hostname-override b", Some("b")),
            ("kubelet --hostname-override= --v=2", None),
            ("k3s server --node-name=c", Some("c")),
        ] {
            let kubelet = Kubelet { pid: 1, ticks: 0, service: "kubelet", words: words(line) };
            assert_eq!(kubelet.told_name(), name);
        }
    }
}
