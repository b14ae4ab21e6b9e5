//! The checks that every source goes through. All mistakes are gathered, and reported at once.

use std::collections::BTreeMap;
use std::net::IpAddr;

use super::{Groups, Host, Inventory};
use crate::base::failure::{Cause, Failure};
use crate::host::names;

/// How many hosts a warning names.
const MOST_NAMED: usize = 5;

/// What has been seen of one source so far. A `host` is whatever tells the user which is meant.
#[derive(Default)]
pub struct Review {
    source: String,
    problems: Vec<Failure>,
    /// The hosts that each warning is about.
    warnings: BTreeMap<String, Vec<String>>,
    names: BTreeMap<String, Vec<String>>,
    endpoints: BTreeMap<(String, u16), Vec<String>>,
}

impl Review {
    pub fn of(source: impl Into<String>) -> Self {
        Self { source: source.into(), ..Self::default() }
    }

    /// Notes a mistake in the description of `host`.
    pub fn refuse(&mut self, host: &str, what: &str, fix: &str) {
        self.problem(Cause::InvalidInventory, format!("{host}: {what}."), fix);
    }

    /// Notes something odd about `host`. Hosts with the same oddity share one warning.
    pub fn warn(&mut self, host: &str, what: impl Into<String>) {
        self.warnings.entry(what.into()).or_default().push(host.to_owned());
    }

    /// The Node name of `host`, whose `field` says `given`, if it has one.
    pub fn node_name(&mut self, host: &str, field: &str, given: &str) -> Option<String> {
        if names::is_placeholder(given) {
            self.refuse(host, &format!("its {field} is an unrendered template"), names::RENDER_IT);
            return None;
        }
        let name = names::normalise(given).map_err(|why| {
            let msg = format!("{host}: its {field} cannot be made a Node name, because {why}.");
            self.problem(Cause::HostnameInvalid, msg, "Give the host another Node name.");
        });
        name.ok().inspect(|name| self.names.entry(name.clone()).or_default().push(host.to_owned()))
    }

    /// Notes where ssh finds `host`.
    pub fn endpoint(&mut self, host: &str, address: &str, port: u16) {
        let address = match address.parse::<IpAddr>() {
            Ok(address) => address.to_string(),
            Err(_) => address.trim_end_matches('.').to_lowercase(),
        };
        self.endpoints.entry((address, port)).or_default().push(host.to_owned());
    }

    /// Checks the cluster as a whole. `sign` says how this source marks a control plane host.
    pub fn roles(&mut self, groups: &Groups, require_control_plane: bool, sign: &str) {
        let count = |group| groups.get(group).map_or(0, Vec::len);
        if require_control_plane && count("kube_control_plane") == 0 {
            self.problem(
                Cause::InvalidInventory,
                format!("there is no control plane: no host {sign}."),
                "Add one. If it is run elsewhere, set require_control_plane: false.",
            );
        }
        let members = count("etcd");
        for host in groups.get("etcd").into_iter().flatten().filter(|_| members % 2 == 0) {
            let what = format!(
                "etcd has an even number of members ({members}), which survives no more failures \
                 than {} would",
                members - 1
            );
            self.warn(host, what);
        }
    }

    /// The inventory, or one failure that lists every mistake.
    pub fn conclude(mut self, hosts: Vec<Host>, groups: Groups) -> Result<Inventory, Failure> {
        for (name, sharing) in std::mem::take(&mut self.names) {
            if sharing.len() > 1 {
                let msg = format!("{} would share the Node name {name}.", sharing.join(" and "));
                self.problem(Cause::HostnameDuplicate, msg, "Give each a name of its own.");
            }
        }
        for ((address, port), sharing) in std::mem::take(&mut self.endpoints) {
            if sharing.len() > 1 {
                let what = format!("duplicate address {address} and port {port}");
                self.refuse(&sharing.join(" and "), &what, "List each machine once.");
            }
        }
        Failure::gather(self.problems)?;
        let warning = |(what, hosts): (String, Vec<String>)| {
            let named = hosts[..hosts.len().min(MOST_NAMED)].join(", ");
            let others = hosts.len().saturating_sub(MOST_NAMED);
            let others = if others > 0 { format!(" and {others} more") } else { String::new() };
            format!("{}: {named}{others}: {what}.", self.source)
        };
        Ok(Inventory { hosts, groups, warnings: self.warnings.into_iter().map(warning).collect() })
    }

    fn problem(&mut self, cause: Cause, msg: String, fix: &str) {
        self.problems.push(Failure::new(cause, format!("{}: {msg}", self.source), fix));
    }
}
