//! What the kernel, the resolver and systemd say, and the programs that ask them.

use std::fs;
use std::net::{IpAddr, UdpSocket};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use crate::base::process::{self, Error, Limits};
use crate::host::names;

/// How long a program that only answers a question may take.
pub const QUESTION: Duration = Duration::from_secs(4);

/// The name that the kernel has now.
pub fn running_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Whether `address` is one of this host's.
pub fn is_local(address: IpAddr) -> bool {
    let address = address.to_canonical();
    // A link-local address has no route without its interface.
    if let IpAddr::V6(address) = address
        && address.is_unicast_link_local()
    {
        let listed = fs::read_to_string("/proc/net/if_inet6").unwrap_or_default();
        return listed.contains(&format!("{:032x} ", address.to_bits()));
    }
    // The route to one's own address starts from it. Unlike binding, this is not fooled by the
    // ip_nonlocal_bind that balancers set, and connecting a UDP socket sends nothing.
    let any = if address.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" };
    let source = || {
        let socket = UdpSocket::bind(any)?;
        socket.connect((address, 9))?;
        socket.local_addr()
    };
    address.is_loopback() || source().is_ok_and(|source| source.ip() == address)
}

/// The names that the resolver gives for `name`. There are none if it does not know it.
pub async fn resolve(name: &str) -> Vec<String> {
    let answer = run("getent", &["hosts", name], QUESTION).await.unwrap_or_default();
    answer.lines().flat_map(|line| line.split_whitespace().skip(1)).map(String::from).collect()
}

/// The host's name with its domain, as far as the resolver knows one.
pub async fn fqdn(name: &str) -> String {
    let known = if name.contains('.') { Vec::new() } else { resolve(name).await };
    let dotted = known.into_iter().find(|name| name.contains('.') && !names::is_localhost(name));
    dotted.unwrap_or_else(|| name.to_owned())
}

/// Whom `hostnamectl` and `systemctl` would reach from here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Systemd {
    /// The systemd that runs this host.
    Ours,
    /// One outside our namespaces, whose name and services are another host's.
    Foreign,
    /// Nobody.
    Absent,
}

impl Systemd {
    /// Looks at process 1, and for systemd's socket.
    pub fn find() -> Self {
        let identity = |path: &str| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let shared = |part: &str| {
            let first = identity(&format!("/proc/1/{part}"));
            first.is_some() && first == identity(&format!("/proc/self/{part}"))
        };
        let is_first = fs::read("/proc/1/comm").is_ok_and(|name| name == b"systemd\n");
        if is_first && shared("ns/uts") && shared("root/etc") {
            Self::Ours
        } else if Path::new("/run/systemd/private").exists() {
            Self::Foreign
        } else {
            Self::Absent
        }
    }
}

/// sudo and sshd may leave the administrator's directories out of `PATH`.
fn search_path() -> String {
    let path = std::env::var("PATH").unwrap_or_default() + ":/usr/sbin:/usr/bin:/sbin:/bin";
    path.trim_start_matches(':').to_owned()
}

/// Whether [`run`] would find `program`.
pub fn has_program(program: &str) -> bool {
    std::env::split_paths(&search_path()).any(|directory| directory.join(program).is_file())
}

/// Runs a program and gives its output, or a sentence on why it failed.
pub async fn run(program: &str, arguments: &[&str], time: Duration) -> Result<String, String> {
    let mut command = process::command(program);
    command.args(arguments).env("PATH", search_path());
    let output = process::run(&mut command, Limits { time, output_mib: 64 }).await;
    let line = format!("`{program} {}`", arguments.join(" "));
    match output.outcome {
        Ok(()) => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Err(Error::Failed(status)) => {
            let said = String::from_utf8_lossy(&output.stderr);
            Err(format!("{line} failed: {} ({status})", said.trim()))
        }
        Err(error) => Err(format!("{line} {error}")),
    }
}
