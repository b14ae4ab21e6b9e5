//! Waiting for several API servers, each by itself: one answer through a balancer proves one.

use std::rc::Rc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Goal, Log, Session};
use crate::clock::{Clock, POLL, Stop};
use crate::failure::{Failure, Outlook};
use crate::kubeconfig::{Options, Target};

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
pub struct Survey {
    /// Whether enough were ready.
    pub outcome: Result<(), Stop>,
    /// Each server, whether it is ready, and if not, why.
    pub servers: Vec<Value>,
    /// The stages of the server that decided the outcome.
    pub log: Rc<Log>,
    /// That server.
    pub target: Option<Target>,
}

/// Climbs to `goal` on all `servers` at once, until enough have got there or too few still can.
pub async fn survey(
    servers: &[Url],
    require: Require,
    goal: &Goal,
    options: &Options,
    clock: &Clock,
) -> Survey {
    let mut options = options.clone();
    if let Some(first) = servers.first().filter(|_| options.has_credentials()) {
        options.server = first.to_string();
    }
    let clocks: Vec<Clock> = servers.iter().map(|_| clock.branch()).collect();
    let mut sessions: Vec<Session> =
        clocks.iter().map(|clock| Session::new(&options, clock)).collect();
    sessions.iter_mut().zip(servers).for_each(|(session, url)| session.server = Some(url.clone()));
    let failures: Vec<_> = sessions.iter().map(|session| session.waiting_for.clone()).collect();
    let mut ready = vec![false; servers.len()];
    let needed = require.of(servers.len());

    let mut climbs: FuturesUnordered<_> = (sessions.iter_mut().zip(&clocks).enumerate())
        .map(async |(index, (session, clock))| (index, goal.climb(session, clock).await))
        .collect();
    let (outcome, decider) = loop {
        let Ok(Some((index, climbed))) = tokio::time::timeout(POLL, climbs.next()).await else {
            let mut waiting = failures.iter().enumerate().filter_map(|(index, failure)| {
                Some((
                    index,
                    failure
                        .borrow()
                        .clone()
                        .filter(|failure| failure.outlook == Outlook::Passing)?,
                ))
            });
            match waiting.next().map(|(index, failure)| (clock.judge(failure), index)) {
                Some((paused @ Err(Stop::Paused(_)), index)) => break (paused, index),
                _ => continue,
            }
        };
        ready[index] = climbed.is_ok();
        failures[index].replace(match &climbed {
            Err(Stop::Failed(failure)) => {
                Some(Failure { outlook: Outlook::Final, ..failure.clone() })
            }
            _ => None,
        });
        let count = ready.iter().filter(|&&ready| ready).count();
        if count >= needed || count + climbs.len() < needed {
            break (climbed, index);
        }
    };
    drop(climbs);

    let tally = format!(
        "{} of {} servers are ready, and {needed} must be.",
        ready.iter().filter(|&&ready| ready).count(),
        servers.len()
    );
    let report = |index: usize| {
        let mut report =
            json!({"server": servers[index].as_str().trim_end_matches('/'), "ready": ready[index]});
        if let Some(Failure { cause, msg, stage, .. }) = &*failures[index].borrow() {
            (report["cause"], report["msg"], report["stage"]) =
                (json!(cause), json!(msg), json!(stage));
        }
        report
    };
    Survey {
        outcome: outcome.map_err(|stop| {
            stop.map(|failure| Failure { msg: format!("{tally} {}", failure.msg), ..failure })
        }),
        servers: (0..servers.len()).map(report).collect(),
        log: sessions[decider].log.clone(),
        target: sessions[decider].target().cloned(),
    }
}
