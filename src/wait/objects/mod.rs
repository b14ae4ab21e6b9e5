//! Waiting for objects to be ready or gone, by watch. `docs/waiting-for-objects.md` has the rules.

mod condition;
mod explain;
mod goal;
mod pods;
mod rules;
mod tracker;
mod wanted;

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::base::failure::{Failure, Retry};
use crate::base::object::Id;
use crate::base::retry::{Deadline, Stop};
use crate::client::{CONCURRENCY, Client};
use crate::cluster::discovery::{Query, Resource};
use goal::{Goal, Members, Seen, Until};
use tracker::Tracker;
pub use wanted::Wanted;

/// How many watches are open at once. A server allows 100 streams on a connection, or more.
const WATCHES: usize = 64;
/// Up to this many objects of a kind and namespace are watched one by one, and more as a whole.
const ONE_BY_ONE: usize = 8;
/// How long watches are trusted without a fresh list: a dead connection is silent too.
const TRUST: Duration = Duration::from_secs(10);
/// How often the deadline is asked whether to go on.
const TICK: Duration = Duration::from_millis(250);

/// One object that a task has written or deleted.
#[derive(Clone, Debug)]
pub struct Known<'a> {
    /// Its kind.
    pub resource: &'a Resource,
    /// Its namespace and name.
    pub id: &'a Id,
    /// Which one was deleted: a controller may put a namesake in its place.
    pub uid: Option<String>,
}

/// Waits for `kube_wait`'s `objects`, and says what was seen.
pub async fn until_wanted(
    client: &Client,
    deadline: &Deadline,
    wanted: &[Wanted],
    namespace: &str,
) -> Result<String, Stop> {
    let mut trackers = Vec::new();
    for entry in wanted {
        trackers.push(Tracker::new(entry.goal(client, namespace).await?));
    }
    reach(client, deadline, &trackers).await?;
    let seen = trackers.iter().map(|tracker| {
        let state = if tracker.goal.until == Until::Gone { "left" } else { "found" };
        format!("{}: {} {state}", tracker.goal.query.resource.plural, tracker.count())
    });
    Ok(Vec::from_iter(seen).join(", "))
}

/// Waits until each of `objects` is ready by the rule of its kind.
pub async fn until_ready(
    client: &Client,
    deadline: &Deadline,
    objects: &[Known<'_>],
) -> Result<(), Stop> {
    reach(client, deadline, &track_all(objects, &Until::Ready)).await
}

/// Waits until each of `objects` is gone.
pub async fn until_gone(
    client: &Client,
    deadline: &Deadline,
    objects: &[Known<'_>],
) -> Result<(), Stop> {
    reach(client, deadline, &track_all(objects, &Until::Gone)).await
}

fn track_all(objects: &[Known<'_>], until: &Until) -> Vec<Tracker> {
    let mut groups = BTreeMap::new();
    for &Known { resource, id, ref uid } in objects {
        let group = groups.entry((&resource.api_version, &resource.plural, &id.namespace));
        let (_, names) = group.or_insert_with(|| {
            (Query::new(resource.clone(), id.namespace.as_deref()), BTreeMap::new())
        });
        names.insert(id.name.clone(), uid.clone());
    }
    let track = |query, names| {
        Tracker::new(Goal { query, members: Members::Named(names), until: until.clone() })
    };
    let mut trackers = Vec::new();
    for (query, names) in groups.into_values() {
        if names.len() > ONE_BY_ONE {
            trackers.push(track(query, names));
        } else {
            trackers.extend(
                names.into_iter().map(|one| track(query.clone().named(&one.0), [one].into())),
            );
        }
    }
    trackers
}

/// A survey ends a wait for several goals, so that one which held and has relapsed is not missed.
async fn reach(client: &Client, deadline: &Deadline, trackers: &[Tracker]) -> Result<(), Stop> {
    let stop = loop {
        // A fault of the server is for the session to wait out, and it then starts this anew.
        let surveys = stream::iter(trackers).map(|tracker| tracker.survey(client));
        surveys.buffer_unordered(CONCURRENCY).try_collect::<()>().await?;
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
        // A Job may be deleted as soon as it ends, and a survey would then miss how it ended.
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
async fn until_stopped(deadline: &Deadline, trackers: &[Tracker]) -> Stop {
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
