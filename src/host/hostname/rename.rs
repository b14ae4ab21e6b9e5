//! A rename: planned from what is there, then made wholly or not at all.

use std::fs::File;
use std::time::Duration;

use super::files::{self, Edit};
use super::hosts_file::{Facts, HostsFile};
use super::{Kubelets, cloud_init, lasting};
use crate::base::failure::{Cause, Failure};
use crate::host::kubelet::Credential;
use crate::host::system::{self, Systemd, running_name};
use crate::host::{names, resolver};

const HOSTS: &str = "/etc/hosts";

/// Keeps other runs from renaming this host until the file is dropped, where /etc can be locked.
pub fn lock() -> Option<File> {
    File::open("/etc").ok().filter(|etc| etc.lock().is_ok())
}

/// Everything that must change for a host to have a name.
#[derive(Debug)]
pub struct Rename {
    /// The running name.
    pub from: String,
    /// The name to have.
    pub to: String,
    /// The files that are not right yet.
    pub edits: Vec<Edit>,
    /// What the operator should know, although the rename works.
    pub warnings: Vec<String>,
    /// The names that the host would take at its next boot.
    lasting: Vec<String>,
}

impl Rename {
    /// Finds what must change, and changes nothing.
    pub async fn plan(to: &str) -> Result<Self, Failure> {
        let from = running_name();
        let (mut edits, lasting) = lasting::plan(to)?;
        let mut warnings = cloud_init::overruled();
        // An address needs no line to be found.
        if !names::is_address(to) {
            let before = files::read(HOSTS)?;
            let mut hosts = HostsFile::parse(before.as_deref().unwrap_or_default());
            let facts =
                Facts { is_local: system::is_local, search: &resolver::Config::system().search };
            let former = || std::iter::once(&from).chain(&lasting);
            former().for_each(|old| hosts.rename(old, to, &facts));
            for doubt in former().flat_map(|old| hosts.doubts(old, to, &facts)) {
                if !warnings.contains(&doubt) {
                    warnings.push(doubt);
                }
            }
            // A loopback line would hide the real address that DNS has.
            if !hosts.has(to) && system::resolve(to).await.is_empty() {
                hosts.add(to);
            }
            edits.extend(Edit::new(HOSTS, before, hosts.bytes()));
        }
        edits.extend(cloud_init::plan()?);
        Ok(Self { from, to: to.to_owned(), edits, warnings, lasting })
    }

    /// Whether there is anything to do.
    pub fn changes(&self) -> bool {
        self.from != self.to || !self.edits.is_empty()
    }

    /// Fails if the host holds the credential of a Node that it would no longer be.
    pub fn spare_joined(&self, kubelets: &Kubelets) -> Result<(), Failure> {
        let current = names::as_kubelet_reads(&self.from);
        let Some(credential) = Credential::find(&kubelets.kubeconfigs()) else { return Ok(()) };
        let node = credential.node.as_deref().or(kubelets.told_name()).unwrap_or(&current);
        // A reboot would still undo a rename that somebody made of the running name alone.
        let lasts = self.lasting.iter().any(|name| names::as_kubelet_reads(name) == node);
        if node == self.to || kubelets.chose(node) || (current == self.to && !lasts) {
            return Ok(());
        }
        let (file, to) = (credential.file.display(), &self.to);
        let msg = format!(
            "This host holds the credential of the Node {node} ({file}), and a Node cannot be \
             renamed: as {to}, its kubelet would be refused. Nothing was changed."
        );
        let fix = if names::check(node).is_ok() {
            format!(
                "Keep the name with name: {node}. Or drain and delete the Node, run this task with \
                 rename_joined: true, and join the host again."
            )
        } else {
            "No Node of that name can have registered. Run this task with rename_joined: true, \
             and let the installer issue the kubelet's credential again."
                .to_owned()
        };
        Err(Failure::new(Cause::NodeJoined, msg, fix))
    }

    /// Makes the rename. After a failure, the files and the running name are as they were.
    pub async fn apply(&mut self) -> Result<(), Failure> {
        let original = rustix::system::uname();
        let Err(mut failure) = self.make().await else { return Ok(()) };
        let mut left: Vec<String> = Vec::new();
        for edit in self.edits.iter().rev() {
            left.extend(edit.undo().err().map(|error| format!("{} ({error})", edit.path)));
        }
        if running_name() != self.from {
            let undone = rustix::system::sethostname(original.nodename().to_bytes());
            left.extend(undone.err().map(|error| format!("the running name ({error})")));
        }
        if left.is_empty() {
            failure.msg += " The host is as it was.";
        } else {
            failure.msg += &format!(" These could not be put back: {}.", left.join(", "));
        }
        Err(failure.with("changed", !left.is_empty()))
    }

    async fn make(&mut self) -> Result<(), Failure> {
        for edit in &self.edits {
            let what = format!("{} cannot be written", edit.path);
            edit.apply().map_err(|error| files::failure(&what, &error))?;
        }
        if self.from != self.to {
            rustix::system::sethostname(self.to.as_bytes())
                .map_err(|error| files::failure("The running name cannot be set", &error.into()))?;
        }
        // The work is done, but hostnamed and those who listen to it remember the old name.
        let renamed = self.edits.iter().any(|edit| edit.path == lasting::HOSTNAME);
        if (renamed || self.from != self.to) && Systemd::find() == Systemd::Ours {
            let arguments = ["--no-ask-password", "--static", "--transient", "set-hostname"];
            let arguments = [&arguments[..], &[&self.to]].concat();
            let told = system::run("hostnamectl", &arguments, Duration::from_secs(30)).await;
            self.warnings.extend(told.err().map(|why| format!("The name is set, but {why}.")));
        }
        let now = running_name();
        if now == self.to && lasting::plan(&self.to)?.0.is_empty() {
            return Ok(());
        }
        Err(Failure::new(
            Cause::HostChangeFailed,
            format!("The name {} did not hold when it was read back (running: {now:?}).", self.to),
            "Stop whatever else names this host, such as a DHCP client or a guest agent.",
        ))
    }
}
