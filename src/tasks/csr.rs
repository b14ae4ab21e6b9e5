//! `kube_csr`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::writing::report;
use super::{Context, extend, options};
use crate::apply::{Action, ChangeSet, Settings};
use crate::base::failure::Failure;
use crate::base::object::Id;
use crate::base::retry::Stop;
use crate::client::Client;
use crate::cluster::Session;
use crate::cluster::selector::refuse_empty;
use crate::kubeconfig::Options;
use crate::node::csr::{Approval, Policy, Verdicts};
use crate::node::{Which, check_name};
use crate::wait::objects::JobHistory;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Given {
    nodes: Option<Vec<String>>,
    wait: bool,
}

/// The task's checkpoint.
#[derive(Default, Serialize, Deserialize)]
struct Work {
    verdicts: Verdicts,
    changes: ChangeSet,
}

/// The Nodes that the task is for.
enum Nodes {
    Named(Vec<String>),
    OfTheHost(Which),
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let (Given { nodes, wait }, policy): (_, Policy) =
        (options(args.clone())?, options(args.clone())?);
    let nodes = match nodes {
        Some(names) => Nodes::named(names)?,
        None => Nodes::OfTheHost(Which::new(options(args.clone())?)?),
    };
    let connection: Options = options(args)?;
    let settings = &context.settings(Settings { wait, ..Settings::default() });
    let work: Work = context.resume()?.unwrap_or_default();
    let (Work { verdicts, changes }, peers) = (&work, &context.peers);
    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let attempt = async |client: &Client| {
        let nodes = &nodes.names(client).await?;
        let approval = Approval { nodes, policy: &policy, settings, peers, verdicts, changes };
        approval.attempt(client, &deadline).await
    };
    let outcome = session.retry(attempt).await;

    let mut report = report(&session, changes, outcome.is_ok());
    let approved = changes.ids(Action::Approved).into_iter().map(|id| id.name);
    report.insert("approved".into(), approved.collect());
    report.insert("refused".into(), json!(verdicts.refused()));
    context.tell_peers(changes.is_in_doubt(), changes, &JobHistory::default());
    let outcome = context.suspend(outcome, &work).map(|()| {
        let (approved, refused) = (changes.ids(Action::Approved).len(), verdicts.refused().len());
        json!({"msg": format!("{approved} approved, {refused} refused")})
    });
    context.connected(session.target(), extend(outcome, report))
}

impl Nodes {
    fn named(mut names: Vec<String>) -> Result<Self, Failure> {
        refuse_empty("nodes", &names)?;
        names.iter().try_for_each(|name| check_name(name))?;
        names.sort();
        names.dedup();
        Ok(Self::Named(names))
    }

    async fn names(&self, client: &Client) -> Result<Vec<String>, Failure> {
        match self {
            Self::Named(names) => Ok(names.clone()),
            Self::OfTheHost(which) => {
                let found = which.read(client, |node| Id::of(&node).name).await?.pop();
                Ok(Vec::from_iter(found.or(which.name().map(String::from))))
            }
        }
    }
}
