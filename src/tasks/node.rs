//! `kube_node`.

use std::cell::Cell;

use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::writing::report;
use super::{Context, extend, options};
use crate::apply::{
    Action, ChangeSet, Job, Manager, Operation, Progress, Settings, Verb, object_missing,
};
use crate::base::failure::{Cause, Failure, Retry};
use crate::base::object::{Fields, Id};
use crate::base::retry::{Deadline, Stop};
use crate::client::{CONCURRENCY, Client, Request};
use crate::cluster::Session;
use crate::kubeconfig::Options;
use crate::node::{Drain, Edit, Evictions, Rules, State, Which};

/// A Node as the task found it.
#[derive(Serialize, Deserialize)]
struct Found {
    id: Id,
    /// Its uid, unless the task is for whichever Node has its name.
    uid: Option<String>,
    was_cordoned: bool,
    /// Whether someone else has lifted the cordon, or deleted the Node, during the drain.
    is_uncordoned: Cell<bool>,
}

impl Found {
    async fn get(&self, client: &Client) -> Result<Option<Value>, Failure> {
        client.find(&Request::new(Method::GET, ["api", "v1", "nodes", &self.id.name])).await
    }

    fn is_namesake(&self, live: &Value) -> bool {
        self.uid.as_deref().is_some_and(|uid| live["metadata"]["uid"] != uid)
    }
}

/// The task's checkpoint.
#[derive(Default, Serialize, Deserialize)]
struct Work {
    nodes: Vec<Found>,
    /// One for each Node.
    operations: Vec<Operation>,
    progress: Progress,
    /// Whether a drain has found nothing that it may not remove.
    is_cleared: Cell<bool>,
    evictions: Evictions,
    changes: ChangeSet,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let which = Which::new(options(args.clone())?)?;
    let (edit, rules): (Edit, Rules) = (options(args.clone())?, options(args.clone())?);
    let (state, rules, connection): (_, _, Options) =
        (edit.state, rules.checked()?, options(args)?);
    let settings = context.settings(Settings {
        patch: Some(edit.into_patch()?),
        field_manager: Manager::patching(),
        ..Settings::default()
    });
    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let find = async |client: &Client| Ok(Work::find(client, &which, state, context).await?);
    let work = match context.resume::<Work>()? {
        Some(work) => work,
        None => match session.retry(find).await {
            Ok(work) => work,
            Err(stop) => return context.connected(session.target(), Err(stop)),
        },
    };
    if context.contested {
        work.progress.drop_plans();
    }
    let Work { operations, progress, changes, .. } = &work;
    let job = Job { operations, settings: &settings, peers: &context.peers, progress, changes };
    let drains = Some(&rules).filter(|_| state == State::Drained);
    let outcome =
        session.retry(async |client| work.attempt(job, client, &deadline, drains).await).await;

    let mut report = report(&session, changes, outcome.is_ok());
    let nodes = work.nodes.iter().map(|node| {
        let cordoned = work.is_cordoned(node, state, outcome.is_ok());
        json!({"name": node.id.name, "was_cordoned": node.was_cordoned, "cordoned": cordoned})
    });
    let evicted = changes.ids(Action::Evicted).into_iter();
    let evicted = evicted.map(|pod| format!("{}/{}", pod.namespace.unwrap_or_default(), pod.name));
    report.extend([("nodes".into(), nodes.collect()), ("evicted".into(), evicted.collect())]);
    let is_writing = progress.is_writing() || (drains.is_some() && !work.evictions.is_complete());
    context.tell_peers(is_writing && changes.changed(), changes, &progress.jobs);
    let outcome = match context.suspend(outcome, &work) {
        Err(Stop::Failed(failure)) if drains.is_some() => {
            Err(work.with_whereabouts(failure).into())
        }
        outcome => outcome.map(|()| json!({"msg": changes.summary()})),
    };
    context.connected(session.target(), extend(outcome, report))
}

impl Work {
    async fn find(
        client: &Client,
        which: &Which,
        state: State,
        context: &Context,
    ) -> Result<Self, Failure> {
        let verb = if state == State::Absent { Verb::Delete } else { Verb::Patch };
        let mut work = Self::default();
        let is_for_the_name = which.name().is_some() && state != State::Absent;
        let take = |node: Value| {
            let was_cordoned = node["spec"]["unschedulable"] == true;
            let uid = (!is_for_the_name).then(|| node.text("/metadata/uid").to_owned());
            let found = Found { id: Id::of(&node), uid, was_cordoned, is_uncordoned: false.into() };
            let operation = Operation::on_listed(verb, &node);
            (found, if is_for_the_name { operation.map(Operation::or_namesake) } else { operation })
        };
        for (found, operation) in which.read(client, take).await? {
            work.nodes.push(found);
            work.operations.push(operation?);
        }
        match which.name().filter(|_| work.nodes.is_empty()) {
            Some(name) if state != State::Absent && !context.check_mode => {
                return Err(object_missing(format!("Node {name}")));
            }
            Some(name) => {
                let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}});
                work.operations.push(Operation::on(verb, &node)?);
            }
            None => {}
        }
        Ok(work)
    }

    async fn attempt(
        &self,
        job: Job<'_>,
        client: &Client,
        deadline: &Deadline,
        drains: Option<&Rules>,
    ) -> Result<(), Stop> {
        let names = Vec::from_iter(self.nodes.iter().map(|node| node.id.name.as_str()));
        let Some(rules) = drains.filter(|_| !names.is_empty()) else {
            return job.attempt(client, deadline).await;
        };
        if !self.is_cleared.get() {
            Drain::survey(job, client, deadline, rules, &names).await?.check().await?;
            self.is_cleared.set(true);
        }
        job.attempt(client, deadline).await?;
        let names = self.unreplaced(client).await?;
        let drain = Drain::survey(job, client, deadline, rules, &names).await?;
        match drain.run(&self.evictions, async || self.check_cordons(client).await).await {
            outcome if job.settings.check_mode => outcome,
            Ok(()) => Ok(self.check_cordons(client).await?),
            Err(Stop::Failed(failure)) if failure.retry == Retry::Never => {
                self.check_cordons(client).await.ok();
                Err(failure.into())
            }
            outcome => outcome,
        }
    }

    /// The names of the Nodes, but for those that another has taken. Pods are bound to a name.
    async fn unreplaced(&self, client: &Client) -> Result<Vec<&str>, Failure> {
        let is_replaced = async |node: &Found| match node.uid {
            Some(_) => node.get(client).await.map(|it| it.is_some_and(|it| node.is_namesake(&it))),
            None => Ok(false),
        };
        let replaced: Vec<bool> =
            stream::iter(&self.nodes).map(is_replaced).buffered(CONCURRENCY).try_collect().await?;
        let kept = self.nodes.iter().zip(replaced).filter(|(_, is_replaced)| !is_replaced);
        Ok(kept.map(|(node, _)| node.id.name.as_str()).collect())
    }

    /// Fails if a Node has been uncordoned, since it may then have new pods.
    async fn check_cordons(&self, client: &Client) -> Result<(), Failure> {
        let if_open = async |node: &Found| {
            let live = node.get(client).await?.filter(|live| !node.is_namesake(live));
            let is_open = live.map(|it| it["spec"]["unschedulable"] != true);
            node.is_uncordoned.set(is_open != Some(false));
            Ok::<_, Failure>(Vec::from_iter((is_open == Some(true)).then(|| node.id.name.clone())))
        };
        let open =
            stream::iter(&self.nodes).map(if_open).buffered(CONCURRENCY).try_concat().await?;
        if open.is_empty() {
            return Ok(());
        }
        Err(Failure::new(
            Cause::DrainBlocked,
            format!(
                "Node {}: someone uncordoned it during the drain, so it may have new pods.",
                open.join(", ")
            ),
            "Find out who: its managedFields and the audit log name each writer. Then run the task again.",
        ))
    }

    fn is_cordoned(&self, node: &Found, state: State, has_succeeded: bool) -> bool {
        let is_written = has_succeeded || self.progress.is_done(&node.id.key());
        state.cordons().filter(|_| is_written).unwrap_or(node.was_cordoned)
            && !node.is_uncordoned.get()
    }

    /// Adds to the failure of a drain how it leaves the Nodes.
    fn with_whereabouts(&self, mut failure: Failure) -> Failure {
        let cordoned =
            self.nodes.iter().filter(|node| self.is_cordoned(node, State::Drained, false));
        let cordoned = Vec::from_iter(cordoned.map(|node| node.id.name.as_str()));
        failure.msg += &match cordoned.as_slice() {
            [] if self.nodes.iter().any(|node| node.is_uncordoned.get()) => {
                "\nThe Node is no longer cordoned.".to_owned()
            }
            [] if self.changes.is_in_doubt() => "\nThe Node may have been cordoned.".to_owned(),
            [] => "\nThe Node was left untouched, and is not cordoned.".to_owned(),
            [one] => format!("\nNode {one} is left cordoned."),
            all => format!("\nThe Nodes {} are left cordoned.", all.join(", ")),
        };
        failure
    }
}
