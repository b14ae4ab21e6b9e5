//! Whether a Node's kubelet has reported since the wait began.
//!
//! A Node stays Ready for most of a minute after its kubelet stops. A running kubelet renews its
//! Lease every 10 s, and stamps the Node's status when it posts it. Both carry the Node's clock, so
//! a time is only ever compared with the first one seen, and any change counts.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::condition::find;
use super::explain::core;
use super::goal::{Goal, Members, Seen};
use super::rules::Progress;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::client::Client;
use crate::cluster::discovery::{self, Query};
use crate::cluster::watch::{Event, Watch};

const LEASES_API: &str = "coordination.k8s.io/v1";
const LEASES_NAMESPACE: &str = "kube-node-lease";

/// What one entry of `objects` has seen of its Nodes' kubelets. It outlives a pause.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Heartbeats(RefCell<Record>);

#[derive(Debug, Default, Serialize, Deserialize)]
struct Record {
    /// Each Lease's renewal when the Leases were first read. One that is not here came later.
    renewals: Option<BTreeMap<String, String>>,
    /// Each Node's status heartbeat when it was first seen.
    statuses: BTreeMap<String, String>,
    reported: BTreeSet<String>,
}

impl Heartbeats {
    fn note_renewal(&self, node: &str, time: &str) {
        let mut record = self.0.borrow_mut();
        let first = record.renewals.as_ref().and_then(|renewals| renewals.get(node));
        if !time.is_empty() && first.is_none_or(|first| first != time) {
            record.reported.insert(node.to_owned());
        }
    }

    fn note_renewals(&self, renewals: Vec<(String, String)>) {
        self.0.borrow_mut().renewals.get_or_insert_with(|| renewals.iter().cloned().collect());
        renewals.iter().for_each(|(node, time)| self.note_renewal(node, time));
    }

    fn note_status(&self, node: &str, time: &str) {
        let mut record = self.0.borrow_mut();
        let first = record.statuses.entry(node.to_owned()).or_insert_with(|| time.to_owned());
        if !time.is_empty() && first != time {
            record.reported.insert(node.to_owned());
        }
    }

    fn has_reported(&self, node: &str) -> bool {
        self.0.borrow().reported.contains(node)
    }
}

/// How the Leases were last read.
#[derive(Clone, Debug, Default)]
enum Access {
    /// By a list of this version.
    Listed(String),
    /// By name, so they must be polled.
    Got,
    Forbidden,
    /// The server has no Leases. Its kubelets post their status every 10 s instead.
    #[default]
    NotServed,
}

/// Holds back the Nodes of a goal until their kubelets report.
pub struct Fresh {
    heartbeats: Rc<Heartbeats>,
    /// The one Node that is meant, if it is meant by name.
    name: Option<String>,
    leases: Query,
    is_served: Cell<bool>,
    access: RefCell<Access>,
    /// The Nodes that lack nothing but a report.
    silent: RefCell<BTreeMap<String, Seen>>,
}

impl Fresh {
    pub fn new(goal: &Goal, heartbeats: Rc<Heartbeats>) -> Result<Self, Failure> {
        let resource = &goal.query.resource;
        if (resource.api_version.as_str(), resource.kind.as_str()) != ("v1", "Node") {
            let msg = format!("objects: fresh is for Nodes, and not for a {}.", resource.kind);
            return Err(Failure::arguments(msg));
        }
        let name = match &goal.members {
            Members::Named(names) => names.keys().next().cloned(),
            _ => None,
        };
        let mut leases = core("Lease", "leases", LEASES_NAMESPACE);
        leases.resource.api_version = LEASES_API.into();
        let leases = name.iter().fold(leases, |leases, name| leases.named(name));
        let (is_served, access, silent) = Default::default();
        Ok(Self { heartbeats, name, leases, is_served, access, silent })
    }

    /// Reads the Leases. The Nodes are read next, so that their status is no older than a renewal.
    pub async fn survey(&self, client: &Client) -> Result<(), Failure> {
        self.silent.take();
        if !self.is_served.get() {
            self.is_served.set(discovery::resources(client, LEASES_API).await?.is_some());
        }
        if self.is_served.get() {
            let access = match self.read(client).await {
                Err(failure) if failure.cause == Cause::Forbidden => Access::Forbidden,
                outcome => outcome?,
            };
            self.access.replace(access);
        }
        Ok(())
    }

    async fn read(&self, client: &Client) -> Result<Access, Failure> {
        let listed = self.leases.list(client, |lease| Some(renewal(&lease))).await;
        let (renewals, access) = match (listed, &self.name) {
            (Err(failure), Some(name)) if failure.cause == Cause::Forbidden => {
                let lease = self.leases.get(client, name).await?;
                (Vec::from_iter(lease.as_ref().map(renewal)), Access::Got)
            }
            (listed, _) => listed.map(|(renewals, version)| (renewals, Access::Listed(version)))?,
        };
        self.heartbeats.note_renewals(renewals);
        Ok(access)
    }

    /// Ends a survey. If the named Node is not there, whatever it says later is new.
    pub fn note_absence(&self) {
        self.name.iter().for_each(|name| self.heartbeats.note_status(name, ""));
    }

    /// `seen`, the verdict on `node` by the rest of the goal, with its kubelet's silence added.
    pub fn see(&self, node: &Value, seen: Option<Seen>) -> Option<Seen> {
        self.forget(node);
        let (seen, name) = (seen?, node.text("/metadata/name"));
        let posted = find(node, "Ready").map_or("", |ready| ready.text("/lastHeartbeatTime"));
        self.heartbeats.note_status(name, posted);
        if seen.progress != Progress::Ready || self.heartbeats.has_reported(name) {
            return Some(seen);
        }
        self.silent.borrow_mut().insert(name.to_owned(), seen.clone());
        let mut why = "its kubelet has not reported since the wait began".to_owned();
        if matches!(*self.access.borrow(), Access::Forbidden) {
            why += &format!(
                ". The user may not read Leases in {LEASES_NAMESPACE}, and without them a kubelet \
                 is heard only when it starts, when its status changes, and every 5 minutes"
            );
        }
        Some(Seen { progress: Progress::Waiting(why), ..seen })
    }

    /// Drops what was last seen of `node`.
    pub fn forget(&self, node: &Value) {
        self.silent.borrow_mut().remove(node.text("/metadata/name"));
    }

    /// Watches the Leases, and hands each silent Node that reports to `is_enough`.
    ///
    /// `Some` once that says so, and `None` when it is time for a survey.
    pub async fn watch(&self, client: &Client, is_enough: impl Fn(Seen) -> bool) -> Option<()> {
        let access = self.access.borrow().clone();
        let version = match access {
            Access::Listed(version) => version,
            Access::Got => return None,
            Access::Forbidden | Access::NotServed => return std::future::pending().await,
        };
        let mut watch = Watch::open(client, self.leases.request(), &version).await.ok()?;
        loop {
            let (node, time) = match watch.next().await.ok()? {
                Event::Written(lease) => renewal(&lease),
                Event::Deleted(_) => continue,
                Event::Refused | Event::End => return None,
            };
            self.heartbeats.note_renewal(&node, &time);
            if self.heartbeats.has_reported(&node) {
                let seen = self.silent.borrow_mut().remove(&node);
                if seen.is_some_and(&is_enough) {
                    return Some(());
                }
            }
        }
    }
}

/// A Lease has the name of its Node.
fn renewal(lease: &Value) -> (String, String) {
    (lease.text("/metadata/name").to_owned(), lease.text("/spec/renewTime").to_owned())
}
