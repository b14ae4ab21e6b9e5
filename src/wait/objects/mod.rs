//! Waiting for objects to be ready or gone, by watch. `docs/waiting-for-objects.md` has the rules.

mod awaited;
mod claims;
pub mod condition;
mod ended;
pub mod explain;
mod fresh;
mod goal;
mod job_history;
mod jsonpath;
pub mod pods;
mod repeats;
mod rules;
mod tracker;
mod wanted;

use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::base::failure::{Failure, Retry};
use crate::base::retry::{Deadline, Stop};
use crate::client::{CONCURRENCY, Client};
pub use awaited::Awaited;
use fresh::Fresh;
pub use fresh::Heartbeats;
use goal::{Seen, Until};
pub use job_history::JobHistory;
use tracker::Tracker;
pub use wanted::Wanted;

/// How many watches are open at once. A server allows 100 streams on a connection, or more.
const WATCHES: usize = 64;
/// How long watches are trusted without a fresh list: a dead connection is silent too.
const TRUST: Duration = Duration::from_secs(10);
/// How often the deadline is asked whether to go on.
const TICK: Duration = Duration::from_millis(250);

/// Waits for `kube_wait`'s `objects`, and says what was seen.
pub async fn until_wanted(
    client: &Client,
    deadline: &Deadline,
    wanted: &[Wanted],
    namespace: &str,
    jobs: &JobHistory,
) -> Result<String, Stop> {
    let trackers = track(client, wanted, namespace, jobs).await?;
    reach(client, deadline, &trackers).await?;
    Ok(summary(&trackers))
}

/// As [`until_wanted`], but looks once and does not wait.
pub async fn look_once(
    client: &Client,
    wanted: &[Wanted],
    namespace: &str,
    jobs: &JobHistory,
) -> Result<String, Failure> {
    let trackers = track(client, wanted, namespace, jobs).await?;
    survey(client, &trackers).await?;
    match obstacles(&trackers).as_slice() {
        [] => Ok(summary(&trackers)),
        obstacles => Err(explain::failure(obstacles, false)),
    }
}

async fn track<'a>(
    client: &Client,
    wanted: &[Wanted],
    namespace: &str,
    jobs: &'a JobHistory,
) -> Result<Vec<Tracker<'a>>, Failure> {
    let mut trackers = Vec::new();
    for entry in wanted {
        let goal = entry.goal(client, namespace).await?;
        let fresh = entry.heartbeats.clone().map(|heartbeats| Fresh::new(&goal, heartbeats));
        trackers.push(Tracker::new(goal, jobs).with_fresh(fresh.transpose()?));
    }
    Ok(trackers)
}

fn summary(trackers: &[Tracker]) -> String {
    let seen = trackers.iter().map(|tracker| {
        let state = if tracker.goal.until == Until::Gone { "left" } else { "found" };
        format!("{}: {} {state}", tracker.goal.query.resource.plural, tracker.count())
    });
    Vec::from_iter(seen).join(", ")
}

async fn survey(client: &Client, trackers: &[Tracker<'_>]) -> Result<(), Failure> {
    let surveys = stream::iter(trackers).map(|tracker| tracker.survey(client));
    surveys.buffer_unordered(CONCURRENCY).try_collect::<()>().await?;
    trackers.iter().try_for_each(Tracker::check_path)
}

/// A survey ends a wait for several goals, so that one which held and has relapsed is not missed.
async fn reach(client: &Client, deadline: &Deadline, trackers: &[Tracker<'_>]) -> Result<(), Stop> {
    let stop = loop {
        // A fault of the server is for the session to wait out, and it then starts this anew.
        survey(client, trackers).await?;
        if trackers.iter().all(Tracker::holds) {
            return Ok(());
        }
        let pending = trackers.iter().filter(|tracker| !tracker.holds()).take(WATCHES);
        let follows =
            pending.map(async |tracker| tracker.follow(client).await.then_some(()).ok_or(()));
        tokio::select! {
            biased;
            stop = until_stopped(deadline, trackers) => break stop,
            _ = tokio::time::timeout(TRUST, try_join_all(follows)) => {}
        }
        trackers.iter().try_for_each(Tracker::check_path)?;
        if trackers.iter().any(Tracker::is_lost) {
            break until_stopped(deadline, trackers).await;
        }
        if trackers.len() == 1 && trackers[0].holds() {
            return Ok(());
        }
    };
    Err(match stop {
        Stop::Failed(failure) => {
            // The deadline has had its say, so the session must not ask it again.
            let failure = Failure { retry: Retry::Never, ..failure };
            Stop::Failed(explain::deepen(client, failure, &obstacles(trackers)).await)
        }
        Stop::Paused(failure) => {
            Stop::Paused(explain::deepen(client, failure, &obstacles(trackers)).await)
        }
        other => other,
    })
}

/// Returns when the deadline says to stop, or at once if a goal is lost.
async fn until_stopped(deadline: &Deadline, trackers: &[Tracker<'_>]) -> Stop {
    loop {
        let lost = trackers.iter().any(Tracker::is_lost);
        let obstacles = obstacles(trackers);
        if obstacles.is_empty() {
            tokio::time::sleep(TICK).await;
        } else if let Err(stop) = deadline.back_off(explain::failure(&obstacles, lost), TICK).await
        {
            return stop;
        }
    }
}

/// What has failed comes before what is only slow.
fn obstacles(trackers: &[Tracker]) -> Vec<Seen> {
    let mut obstacles = Vec::from_iter(trackers.iter().flat_map(Tracker::obstacles));
    obstacles.sort_by_key(|seen| !matches!(seen.progress, rules::Progress::Failed(_)));
    obstacles
}
