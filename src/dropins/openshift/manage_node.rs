//! `oc_adm_manage_node`.

use serde_json::{Map, Value, json};

use super::args::Args;
use super::cluster::{Cluster, merge_patch};
use super::pick::Pick;
use super::{Call, answer};
use crate::apply::{Action, ChangeSet, Job, Settings, object_missing};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id};
use crate::base::retry::Stop;
use crate::node::{Drain, Evictions, Rules};
use crate::tasks::options;

/// The name of the drain among a call's jobs.
const DRAIN: &str = "drain";

struct Request {
    names: Vec<String>,
    selector: Option<String>,
    pod_selector: Option<String>,
    schedulable: Option<bool>,
    evacuate: bool,
    list_pods: bool,
    dry_run: bool,
    force: bool,
    grace_period: Option<u32>,
}

pub async fn run(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let request = Request {
        names: args.words("node")?,
        selector: args.text("selector")?.filter(|selector| !selector.trim().is_empty()),
        pod_selector: args.text("pod_selector")?,
        schedulable: args.switch("schedulable")?,
        evacuate: args.flag("evacuate")?,
        list_pods: args.flag("list_pods")?,
        dry_run: args.flag("dry_run")?,
        force: args.flag("force")?,
        // The original passes no 0 on, so that never meant to kill pods at once.
        grace_period: args.count("grace_period")?.filter(|seconds| *seconds > 0),
    };
    args.finish()?;
    if let Some(fault) = request.fault() {
        return Err(args.wrong(fault).into());
    }
    call.perform(async |cluster| request.attempt(cluster).await).await
}

impl Request {
    fn fault(&self) -> Option<&'static str> {
        let writes = self.schedulable.is_some() || self.evacuate;
        if self.names.is_empty() == self.selector.is_none() {
            Some("give either node or selector, and not an empty one")
        } else if self.pod_selector.as_ref().is_some_and(|selector| selector.trim().is_empty()) {
            Some("pod_selector is empty. Leave it out to mean every pod")
        } else if writes == self.list_pods {
            Some("give either list_pods, or one or both of schedulable and evacuate")
        } else if self.evacuate && self.schedulable == Some(true) && !self.dry_run {
            Some("evacuate does not go with schedulable: true")
        } else {
            None
        }
    }

    async fn attempt(&self, cluster: &Cluster<'_>) -> Result<Value, Stop> {
        let nodes = self.nodes(cluster).await?;
        let mut results = json!({"cmd": self.command(), "returncode": 0});
        if self.list_pods {
            results["nodes"] = self.pods(cluster, &nodes).await?.into();
            return Ok(results);
        }
        if let Some(schedulable) = self.schedulable {
            let patch = json!({"spec": {"unschedulable": (!schedulable).then_some(true)}});
            cluster.patch(&nodes, merge_patch(patch)?).await?;
        }
        let evicted = if self.evacuate { self.drain(cluster, &nodes).await? } else { Vec::new() };
        let line = |pod: Id| format!("{}/{}\n", pod.namespace.unwrap_or_default(), pod.name);
        let entry = |node| json!({"name": name(node), "schedulable": self.leaves_open(node)});
        results["results"] = evicted.into_iter().map(line).collect::<String>().into();
        results["nodes"] = nodes.iter().map(entry).collect();
        Ok(results)
    }

    /// The `oc` line that would do the same.
    fn command(&self) -> String {
        let flags = [
            self.selector.as_ref().map(|selector| format!("--selector={selector}")),
            self.pod_selector.as_ref().map(|selector| format!("--pod-selector={selector}")),
            self.schedulable.map(|schedulable| format!("--schedulable={schedulable}")),
            self.grace_period.map(|seconds| format!("--grace-period={seconds}")),
            self.dry_run.then(|| "--dry-run".to_owned()),
            self.force.then(|| "--force".to_owned()),
            self.evacuate.then(|| "--evacuate".to_owned()),
            self.list_pods.then(|| "--list-pods".to_owned()),
        ];
        let words = self.names.iter().chain(flags.iter().flatten());
        words.fold("oc adm manage-node".to_owned(), |line, word| line + " " + word)
    }

    /// Whether `node` takes new pods once the task is done.
    fn leaves_open(&self, node: &Value) -> bool {
        self.schedulable.unwrap_or(node["spec"]["unschedulable"] != true)
    }

    async fn nodes(&self, cluster: &Cluster<'_>) -> Result<Vec<Value>, Failure> {
        let pick = Pick { selector: self.selector.clone(), ..Pick::new("node", None, None) };
        let resources = pick.resources(cluster, true).await?;
        if self.selector.is_some() {
            return pick.find(cluster, &resources).await;
        }
        let mut nodes = Vec::new();
        for name in &self.names {
            let pick = Pick::new("node", None, Some(name.clone()));
            match pick.find(cluster, &resources).await?.pop() {
                Some(node) if nodes.iter().any(|known| Id::of(known) == Id::of(&node)) => {}
                Some(node) => nodes.push(node),
                None => cluster.lacks(object_missing(format!("Node {name}")))?,
            }
        }
        Ok(nodes)
    }

    /// The pods of each of `nodes`, by its name.
    async fn pods(
        &self,
        cluster: &Cluster<'_>,
        nodes: &[Value],
    ) -> Result<Map<String, Value>, Failure> {
        let mut pick = Pick::new("pod", None, None);
        (pick.all_namespaces, pick.selector) = (true, self.pod_selector.clone());
        let (resources, mut pods) = (pick.resources(cluster, true).await?, Map::new());
        for node in nodes.iter().map(name) {
            pick.field_selector = Some(format!("spec.nodeName={node}"));
            let found = pick.find(cluster, &resources).await?;
            pods.insert(node.to_owned(), found.into_iter().map(answer::printed).collect());
        }
        Ok(pods)
    }

    /// Evicts the pods of `nodes`, or under `dry_run` only finds them, and returns them.
    async fn drain(&self, cluster: &Cluster<'_>, nodes: &[Value]) -> Result<Vec<Id>, Stop> {
        let Cluster { client, deadline, context, checkpoint, .. } = *cluster;
        // In check mode, an earlier task has only pretended to cordon.
        let pretends = self.dry_run || context.check_mode;
        if let Some(open) = nodes.iter().find(|node| self.leaves_open(node) && !pretends) {
            let msg = format!("Node {} is schedulable, so its pods would come back.", name(open));
            let fix = "Set schedulable: false, in this task or in an earlier one.";
            return Err(Failure::new(Cause::DrainBlocked, msg, fix).into());
        }
        if nodes.is_empty() {
            return Ok(Vec::new());
        }
        let rules: Rules = options(json!({
            // The original's dry run lists pods without a controller too.
            "force": self.force || self.dry_run,
            // The original has no such option, and spares no pod for its data.
            "delete_emptydir_data": true,
            "grace_period": self.grace_period,
            "pod_selectors": self.pod_selector.as_ref().map(|selector| [selector]),
        }))?;
        let scratch = (ChangeSet::default(), Evictions::default());
        let (changes, evictions) = match self.dry_run {
            true => (&scratch.0, &scratch.1),
            false => (cluster.changes, &checkpoint.evictions),
        };
        let job = Job {
            operations: &[],
            settings: &Settings { check_mode: pretends, ..context.settings(Settings::default()) },
            peers: &context.peers,
            progress: &checkpoint.progress_of(DRAIN),
            changes,
        };
        let names = Vec::from_iter(nodes.iter().map(name));
        let drain = Drain::survey(job, client, deadline, &rules, &names).await?;
        // As with the original, lifting the cordon does not stop it.
        let outcome = Box::pin(drain.run(evictions, async || Ok(()))).await;
        // Waiting for the evicted pods to go is no part of the writing.
        if outcome.is_ok() || evictions.is_complete() {
            checkpoint.finish(DRAIN);
        }
        outcome.map(|()| changes.ids(Action::Evicted))
    }
}

fn name(node: &Value) -> &str {
    node.text("/metadata/name")
}
