//! Approving kubelets' certificate requests. `docs/certificates.md` has the rules.

mod addresses;
mod outstanding;
mod policy;
mod request;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use time::OffsetDateTime;

use super::find::of_kind;
use crate::apply::{Action, ChangeSet, Job, Lock, Operation, Peers, Progress, Settings, Verb};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, remove};
use crate::base::retry::{Deadline, Stop};
use crate::client::{self, CONCURRENCY, Client};
pub use addresses::Allowed;
use addresses::Owners;
use outstanding::{Kubelet, Status};
pub use policy::Policy;
pub use request::{Purpose, Request, Standing};

/// The rest between two looks. Each lists every request in the cluster, and dials the kubelets.
const REST: Duration = Duration::from_millis(500);

/// A pending request that stays so.
#[derive(Clone, Serialize, Deserialize)]
pub struct Refused {
    name: String,
    node: String,
    reason: String,
}

impl Refused {
    fn sentence(&self) -> String {
        format!("The request {} stays pending: {}.", self.name, self.reason)
    }
}

/// What has been decided. A pause carries it.
#[derive(Default, Serialize, Deserialize)]
pub struct Verdicts {
    /// The Node and purpose of each request that has passed, by its name.
    passed: RefCell<BTreeMap<String, (String, Purpose)>>,
    refused: RefCell<Vec<Refused>>,
    /// The Nodes whose kubelets have answered. They are not asked again.
    serving: RefCell<BTreeSet<String>>,
}

impl Verdicts {
    /// The name and Node of each request for `purpose` that this task has approved.
    pub fn approved(&self, changes: &ChangeSet, purpose: Purpose) -> Vec<(String, String)> {
        let passed = self.passed.borrow();
        let entry = |name: String| {
            let (node, _) = passed.get(&name).filter(|(_, own)| *own == purpose)?;
            Some((name, node.clone()))
        };
        changes.ids(Action::Approved).into_iter().filter_map(|id| entry(id.name)).collect()
    }

    /// Whether the kubelet of `node` has been seen to answer.
    pub fn serves(&self, node: &str) -> bool {
        self.serving.borrow().contains(node)
    }

    /// Those that were refused at the last look.
    pub fn refused(&self) -> Vec<Refused> {
        self.refused.borrow().clone()
    }
}

/// The approval of some Nodes' requests.
pub struct Approval<'a> {
    /// The Nodes' names. They need not exist yet.
    pub nodes: &'a [String],
    /// What is allowed.
    pub policy: &'a Policy,
    /// With `wait`, requests are approved as they come until every Node has its certificates.
    pub settings: &'a Settings,
    /// The other hosts that make the same call.
    pub peers: &'a Peers,
    /// What has been decided so far.
    pub verdicts: &'a Verdicts,
    /// What has been written so far.
    pub changes: &'a ChangeSet,
}

type Requests<'a> = Vec<(&'a str, Request)>;

impl<'a> Approval<'a> {
    /// Tries once to do all that is left. Every try verifies anew, so no verdict outlives a pause.
    pub async fn attempt(&self, client: &Client, deadline: &Deadline) -> Result<(), Stop> {
        let Self { settings, peers, changes, .. } = *self;
        loop {
            let requests = Request::list(client, self.nodes).await?;
            let owners = self.owners(client, &requests).await?;
            let operations = &self.verify(&requests, &owners)?;
            if !operations.is_empty() {
                let progress = &Progress::default();
                let job = Job { operations, settings, peers, progress, changes };
                job.attempt(client, deadline).await?;
            }
            changes.confirm(peers);
            if !settings.wait || settings.check_mode {
                break;
            }
            if peers.lock == Lock::Held {
                return Err(Stop::ReleasesLock);
            }
            if operations.is_empty() {
                match self.check(client, deadline, &requests, &owners).await {
                    Ok(()) => break,
                    Err(outstanding) => deadline.back_off(outstanding, REST).await?,
                }
            }
        }
        for refused in self.verdicts.refused() {
            changes.warn(format!("Node {}: {}", refused.node, refused.sentence()));
        }
        Ok(())
    }

    /// The Nodes, with the rest of the cluster if a request has names to be checked against it.
    async fn owners(&self, client: &Client, requests: &Requests<'a>) -> Result<Owners, Failure> {
        let has_names = requests.iter().any(|(_, request)| {
            (request.standing(), request.purpose()) == (Standing::Pending, Some(Purpose::Serving))
        });
        let mut selector = of_kind("nodes");
        if let ([only], false) = (self.nodes, has_names) {
            selector.name = Some(only.clone());
        }
        let entry = |mut node: Value| {
            remove(&mut node, "/status/images");
            remove(&mut node, "/metadata/managedFields");
            (node.text("/metadata/name").to_owned(), node)
        };
        let nodes = selector.read(client, &selector.resources(client).await?, entry).await?;
        let mut owners = Owners { nodes: nodes.into_iter().collect(), ..Owners::default() };
        if has_names {
            match api_addresses(client).await? {
                Some(addresses) => owners.api = addresses,
                None => {
                    let leaf = client.target().observed.shown().into_iter().next();
                    owners.perhaps_api = leaf.map(|it| it.names).unwrap_or_default();
                }
            }
        }
        Ok(owners)
    }

    /// Records a verdict on each pending request, and gives the approvals.
    fn verify(&self, requests: &Requests<'a>, owners: &Owners) -> Result<Vec<Operation>, Failure> {
        let (mut operations, mut refused) = (Vec::new(), Vec::new());
        for (node, request) in requests.iter().filter(|it| it.1.standing() == Standing::Pending) {
            let objections = self.policy.objections(request, node, owners);
            let (name, node) = (request.name().to_owned(), (*node).to_owned());
            match request.purpose().filter(|_| objections.is_empty()) {
                Some(purpose) => {
                    operations.push(Operation::on(Verb::Approve, &request.object)?);
                    self.verdicts.passed.borrow_mut().insert(name, (node, purpose));
                }
                None => refused.push(Refused { name, node, reason: objections.join("; ") }),
            }
        }
        self.verdicts.refused.replace(refused);
        Ok(operations)
    }

    async fn kubelet(&self, client: &Client, node: &str) -> Kubelet {
        if self.verdicts.serves(node) {
            return Kubelet::Serves;
        }
        let kubelet = Kubelet::of(client, node).await;
        if kubelet == Kubelet::Serves {
            self.verdicts.serving.borrow_mut().insert(node.to_owned());
        }
        kubelet
    }

    /// Fails with what each Node is still waiting for.
    async fn check(
        &self,
        client: &Client,
        deadline: &Deadline,
        requests: &Requests<'a>,
        owners: &Owners,
    ) -> Result<(), Failure> {
        let refused = self.verdicts.refused();
        let check = async |name: &String| {
            let node = match owners.nodes.get(name) {
                Some(node) => Some((node, self.kubelet(client, name).await)),
                None => None,
            };
            let requests = requests.iter().filter(|(it, _)| it == name).map(|(_, it)| it).collect();
            let refusals = refused.iter().filter(|it| it.node == *name).map(Refused::sentence);
            let status = Status { name, node, requests, refusals: refusals.collect() };
            status.check(OffsetDateTime::now_utc(), deadline.elapsed())
        };
        let checks: Vec<_> =
            stream::iter(self.nodes).map(check).buffered(CONCURRENCY).collect().await;
        Failure::gather(checks.iter().filter_map(|it| it.clone().err()).collect())?;
        checks.into_iter().flatten().flatten().for_each(|warning| self.changes.warn(warning));
        Ok(())
    }
}

/// Where pods find the API server, if the user may know.
async fn api_addresses(client: &Client) -> Result<Option<Vec<String>>, Failure> {
    let request = client::Request::get("api/v1/namespaces/default/services/kubernetes");
    let service = match client.find(&request).await {
        Err(failure) if failure.cause == Cause::Forbidden => return Ok(None),
        found => found?.unwrap_or_default(),
    };
    let first = service["spec"]["clusterIP"].as_str();
    let all = first.into_iter().chain(service.texts("/spec/clusterIPs"));
    Ok(Some(all.map(String::from).collect()))
}
