//! Waiting for several servers, each by itself: one answer through a balancer proves one.

use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::Goal;
use crate::base::failure::{Failure, Retry};
use crate::base::retry::{Deadline, POLL, Stop};
use crate::cluster::{Log, Peer, Session};
use crate::kubeconfig::Target;

/// How many of the servers must be ready.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Require {
    /// Every one.
    #[default]
    All,
    /// More than half.
    Quorum,
    /// At least one.
    Any,
}

impl Require {
    /// How many of `total` that is.
    pub fn of(self, total: usize) -> usize {
        match self {
            Self::All => total,
            Self::Quorum => total / 2 + 1,
            Self::Any => 1,
        }
    }
}

/// How a wait for several servers ended.
#[derive(Default)]
pub struct Survey {
    /// Why it ended, unless enough were ready.
    pub stop: Option<Stop>,
    /// Each server, whether it is ready, and if not, why.
    pub servers: Vec<Value>,
    /// The stages of the server that decided the outcome.
    pub log: Rc<Log>,
    /// That server.
    pub target: Option<Target>,
    /// What is amiss with servers that are ready all the same.
    pub warnings: Vec<Failure>,
}

/// Waits for `goal` on all `servers` at once, until enough have got there or too few still can.
pub async fn survey(
    servers: &[Url],
    require: Require,
    goal: &Goal,
    peer: Peer<'_>,
    deadline: &Deadline,
) -> Survey {
    let deadlines: Vec<Deadline> = servers.iter().map(|_| deadline.branch()).collect();
    let mut sessions: Vec<Session> =
        deadlines.iter().map(|deadline| Session::with(peer, deadline)).collect();
    sessions.iter_mut().zip(servers).for_each(|(session, url)| session.server = Some(url.clone()));
    let failures: Vec<_> = sessions.iter().map(|session| session.waiting_for.clone()).collect();
    let mut ready = vec![false; servers.len()];
    let needed = require.of(servers.len());

    let mut waits: FuturesUnordered<_> = (sessions.iter_mut().zip(&deadlines).enumerate())
        .map(async |(index, (session, deadline))| (index, goal.reach(session, deadline).await))
        .collect();
    let (outcome, decider) = loop {
        let Ok(Some((index, reached))) = tokio::time::timeout(POLL, waits.next()).await else {
            let mut waiting = failures.iter().enumerate().filter_map(|(index, failure)| {
                Some((
                    index,
                    failure
                        .borrow()
                        .clone()
                        .filter(|failure| failure.retry == Retry::UntilDeadline)?,
                ))
            });
            match waiting.next().map(|(index, failure)| (deadline.judge(failure), index)) {
                Some((paused @ Err(Stop::Paused(_)), index)) => break (paused, index),
                _ => continue,
            }
        };
        ready[index] = reached.is_ok();
        failures[index].replace(match &reached {
            Err(Stop::Failed(failure)) => Some(Failure { retry: Retry::Never, ..failure.clone() }),
            _ => None,
        });
        let count = ready.iter().filter(|&&ready| ready).count();
        if count >= needed || count + waits.len() < needed {
            break (reached, index);
        }
    };
    drop(waits);

    let passed =
        sessions.iter().zip(&ready).filter_map(|(session, &ready)| ready.then_some(session));
    let warnings = join_all(passed.map(Session::warnings)).await.concat();
    let tally = match (ready.iter().filter(|&&ready| ready).count(), servers.len()) {
        (_, 1) => String::new(),
        (count, total) => {
            format!("{count} of {total} {} are ready, and {needed} must be. ", peer.plural())
        }
    };
    let report = |index: usize| {
        let mut report =
            json!({"server": servers[index].as_str().trim_end_matches('/'), "ready": ready[index]});
        if let Some(Failure { cause, msg, fix, stage, .. }) = &*failures[index].borrow() {
            (report["cause"], report["stage"]) = (json!(cause), json!(stage));
            (report["msg"], report["fix"]) = (json!(msg), json!(fix));
        }
        report
    };
    Survey {
        stop: outcome.err().map(|stop| {
            stop.map(|failure| Failure { msg: format!("{tally}{}", failure.msg), ..failure })
        }),
        servers: (0..servers.len()).map(report).collect(),
        log: sessions[decider].log.clone(),
        warnings,
        target: sessions[decider].target().cloned(),
    }
}
