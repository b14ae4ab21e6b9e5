//! `kube_wait`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use super::{Context, extend, options};
use crate::base::failure::{Failure, Stage};
use crate::base::retry::{Deadline, Stop};
use crate::cluster::etcd;
use crate::cluster::{Log, Peer, Session, names_a_cluster};
use crate::kubeconfig::{Options, parse_server};
use crate::rbac::Permission;
use crate::wait::Goal;
use crate::wait::objects::{Heartbeats, JobHistory, Wanted};
use crate::wait::servers::{Require, Survey, survey};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    stage: Option<Stage>,
    namespace: Option<String>,
    service_accounts: Option<Vec<String>>,
    apis: Vec<String>,
    permissions: Vec<Permission>,
    objects: Vec<Wanted>,
    servers: Vec<String>,
    require: Require,
    etcd: Option<etcd::Options>,
}

impl Args {
    /// Whether any of these options is a question for an API server.
    fn asks_the_api(&self) -> bool {
        self.stage.is_some_and(|stage| stage > Stage::Ready)
            || self.namespace.is_some()
            || self.service_accounts.is_some()
            || self.apis.len() + self.permissions.len() + self.objects.len() + self.servers.len()
                > 0
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Checkpoint {
    /// The stages that the one API server has reached.
    stages: Rc<Log>,
    jobs: JobHistory,
    /// Those of each entry of `objects` that has `fresh`, by its position.
    heartbeats: BTreeMap<usize, Rc<Heartbeats>>,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(args.clone())?;
    let mut args: Args = options(args)?;
    let deadline = context.deadline(&connection);
    let (servers, require) = (server_urls(&args.servers)?, args.require);
    let etcd = args.etcd.take();
    let asks_the_api = etcd.is_none() || args.asks_the_api() || names_a_cluster(&connection);
    let Checkpoint { stages, jobs, mut heartbeats } = context.resume()?.unwrap_or_default();
    for (position, entry) in args.objects.iter_mut().enumerate() {
        if let Some(own) = &mut entry.heartbeats {
            *own = Rc::clone(heartbeats.entry(position).or_default());
        }
    }
    let goal = Goal { jobs, assumptions: context.check_mode.then(RefCell::default), ..goal(args) };

    let mut values = Map::new();
    let mut found = Survey::default();
    if let Some(etcd) = &etcd {
        let goal = Goal::up_to(goal.last.min(Stage::Ready));
        found = survey(&etcd.members()?, require, &goal, Peer::Etcd(etcd), &deadline).await;
        values.insert("etcd".to_owned(), found.servers.clone().into());
        found.target = None;
    }
    let mut warnings = std::mem::take(&mut found.warnings);
    if asks_the_api && found.stop.is_none() {
        if servers.is_empty() {
            found = single(&goal, &connection, &deadline, stages.clone()).await;
        } else {
            found = survey(&servers, require, &goal, Peer::ApiServer(&connection), &deadline).await;
            values.insert("servers".to_owned(), found.servers.into());
        }
    }
    warnings.extend(found.warnings);
    let warnings = warnings.iter().map(|warning| format!("{} {}", warning.msg, warning.fix));
    let assumed = goal.assumptions.iter().flat_map(RefCell::take);
    values.insert("warnings".to_owned(), warnings.chain(ignored(&goal)).chain(assumed).collect());
    values.insert("stages".to_owned(), json!(*found.log));
    values.insert("elapsed".to_owned(), json!(deadline.elapsed().as_millis() as f64 / 1000.0));
    let outcome = found.stop.map_or(Ok(json!({"changed": false})), Err);
    let outcome = context.suspend(outcome, &Checkpoint { stages, jobs: goal.jobs, heartbeats });
    context.connected(found.target.as_ref(), extend(outcome, values))
}

/// Waits for the one server that the options lead to.
async fn single(goal: &Goal, connection: &Options, deadline: &Deadline, stages: Rc<Log>) -> Survey {
    let mut session = Session::new(connection, deadline);
    session.log = stages;
    Survey {
        stop: goal.reach(&mut session, deadline).await.err(),
        servers: Vec::new(),
        log: session.log.clone(),
        target: session.target().cloned(),
        warnings: session.warnings().await,
    }
}

fn server_urls(servers: &[String]) -> Result<Vec<Url>, Failure> {
    let parse = |(index, server): (usize, &String)| {
        parse_server(server).map_err(|why| Failure::arguments(format!("servers[{index}] {why}.")))
    };
    servers.iter().enumerate().map(parse).collect()
}

fn goal(args: Args) -> Goal {
    let usual = if args.objects.is_empty() { Stage::ServiceAccounts } else { Stage::Objects };
    Goal {
        last: args.stage.unwrap_or(usual),
        namespace: args.namespace.filter(|name| !name.is_empty()),
        permissions: args.permissions,
        apis: args.apis,
        service_accounts: args.service_accounts.unwrap_or_else(|| vec!["default".to_owned()]),
        objects: args.objects,
        ..Goal::up_to(usual)
    }
}

/// A warning for each option whose stage comes after the last one asked for.
fn ignored(goal: &Goal) -> Vec<String> {
    let given = [
        ("permissions", Stage::Auth, goal.permissions.len()),
        ("apis", Stage::Apis, goal.apis.len()),
        ("objects", Stage::Objects, goal.objects.len()),
    ];
    let unchecked = given.into_iter().filter(|&(_, stage, count)| count > 0 && stage > goal.last);
    let warning = |(option, stage, _)| {
        format!(
            "{option} was not checked: it belongs to stage {stage}, and the wait ends at {}.",
            goal.last
        )
    };
    unchecked.map(warning).collect()
}
