//! `kube_wait`.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::{Context, extend, options};
use crate::access::Permission;
use crate::clock::Stop;
use crate::failure::{Failure, Stage};
use crate::kubeconfig::{Options, parse_server};
use crate::readiness::objects::Wanted;
use crate::readiness::servers::{Require, survey};
use crate::readiness::{Goal, Session};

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
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(args.clone())?;
    let args: Args = options(args)?;
    let clock = context.clock(&connection);
    let (servers, require) = (server_urls(&args.servers)?, args.require);
    let goal = goal(args);
    let result = json!({"changed": false, "warnings": ignored(&goal)});

    let mut values = Map::new();
    let (outcome, log, target) = if servers.is_empty() {
        let mut session = Session::new(&connection, &clock);
        session.log = Rc::new(context.resume("stages"));
        (goal.climb(&mut session, &clock).await, session.log.clone(), session.target().cloned())
    } else {
        let survey = survey(&servers, require, &goal, &connection, &clock).await;
        values.insert("servers".to_owned(), survey.servers.into());
        (survey.outcome, survey.log, survey.target)
    };
    values.insert("stages".to_owned(), json!(*log));
    values.insert("elapsed".to_owned(), json!(clock.elapsed().as_millis() as f64 / 1000.0));
    context.connected(target.as_ref(), extend(outcome.map(|()| result), values))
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
