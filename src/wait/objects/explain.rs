//! Why a wait ended badly: the objects in the way, their pods, and recent warning events.

use std::time::Duration;

use futures_util::future::join_all;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::goal::Seen;
use super::pods;
use super::repeats::{Said, gist};
use super::rules::{self, Progress};
use crate::base::failure::{Cause, Failure, Stage};
use crate::base::object::{Fields, Id};
use crate::client::Client;
use crate::cluster::discovery::{Query, Resource};

/// How many objects a message names, how many of them it looks into, and how many pods and events
/// it shows for each.
const NAMED: usize = 10;
const LOOKED_INTO: usize = 3;
const SHOWN: usize = 5;
/// The deadline has usually passed by now, so the look must be short.
const LIMIT: Duration = Duration::from_secs(2);

/// The failure that `obstacles` make. One that has failed for good makes it final.
pub fn failure(obstacles: &[Seen], lost: bool) -> Failure {
    let line = |seen: &Seen| match &seen.progress {
        Progress::Failed(_) => format!("{} failed: {}.", seen.id, reason(seen)),
        _ => format!("{}: {}.", seen.id, reason(seen)),
    };
    let mut lines = Vec::from_iter(obstacles.iter().take(NAMED).map(line));
    if obstacles.len() > NAMED {
        lines.push(format!("And {} more, in `waiting_for`.", obstacles.len() - NAMED));
    }
    let fix = if lost {
        "Fix the cause, which `kubectl logs` may show, then change the object or create it anew."
    } else {
        "Fix what holds it up, which `kubectl describe` shows in full, or raise the timeout if it is only slow."
    };
    let failure = Failure::new(Cause::ObjectNotReady, lines.join("\n"), fix).at(Stage::Objects);
    if lost { failure } else { failure.retry_until_deadline() }
}

/// Adds to `failure` what the cluster can say about the first few `obstacles`.
pub async fn deepen(client: &Client, mut failure: Failure, obstacles: &[Seen]) -> Failure {
    let existing = obstacles.iter().filter(|seen| !seen.uid.is_empty()).take(LOOKED_INTO);
    let looks = existing.map(async |seen| {
        let mut lines = Vec::new();
        match tokio::time::timeout(LIMIT, look(client, seen, &mut lines)).await {
            Ok(()) => {}
            Err(_) => lines.push(format!("The server was too slow to say more about {}.", seen.id)),
        }
        lines
    });
    for line in join_all(looks).await.into_iter().flatten() {
        failure.msg += &format!("\n- {line}");
    }
    let entry = |seen: &Seen| {
        let mut entry = json!(seen.id);
        entry["reason"] = reason(seen).into();
        entry
    };
    failure.with("waiting_for", Vec::from_iter(obstacles.iter().map(entry)))
}

fn reason(seen: &Seen) -> &str {
    match &seen.progress {
        Progress::Waiting(why) | Progress::Failed(why) => why.trim_end_matches('.'),
        Progress::Ready => "it is ready",
    }
}

async fn look(client: &Client, seen: &Seen, lines: &mut Vec<String>) {
    // Events about an object of the whole cluster are filed under `default`.
    let namespace = seen.id.namespace.as_deref().unwrap_or("default");
    let mut troubled = Vec::new();
    if !seen.pod_selectors.is_empty() {
        let query = Query { labels: seen.pod_selectors.clone(), ..core("Pod", "pods", namespace) };
        let unready = |pod: Value| {
            (rules::ready(&pod) != Progress::Ready)
                .then(|| (Id::of(&pod), pod.text("/metadata/uid").to_owned(), pods::state(&pod)))
        };
        match query.list(client, unready).await {
            Ok((pods, _)) => troubled = pods,
            Err(failure) => lines.push(format!("Its pods cannot be read: {}", failure.msg)),
        }
    }
    // Pods that say more come first, and those of one workload mostly say the same.
    troubled.sort_by_key(|(_, _, state)| std::cmp::Reverse(state.len()));
    let mut alike: IndexMap<String, Vec<(&Id, &str)>> = IndexMap::new();
    for (id, _, state) in &troubled {
        alike.entry(gist(state, &id.name)).or_default().push((id, state));
    }
    let mut said = Said::default();
    said.add(reason(seen), &seen.id.name);
    for pods in alike.values().take(SHOWN) {
        let [(id, state), others @ ..] = &pods[..] else { continue };
        said.add(state, &id.name);
        lines.push(match others.len() {
            0 => format!("{id}: {state}"),
            count => format!("{id} and {count} more: {state}"),
        });
    }
    if let left @ 1.. = alike.values().skip(SHOWN).map(Vec::len).sum::<usize>() {
        lines.push(format!("{left} more of its pods are not ready"));
    }

    let query = Query { fields: vec!["type=Warning".into()], ..core("Event", "events", namespace) };
    let concerns = |event: &Value| {
        let about = &event["involvedObject"];
        is_about(about, &seen.id, &seen.uid)
            || is_replica_set_of(about, &seen.id)
            || troubled.iter().any(|(id, uid, _)| is_about(about, id, uid))
    };
    match query.list(client, |event| concerns(&event).then_some(event)).await {
        Ok((events, _)) => lines.extend(latest(events, &mut said)),
        Err(failure) => lines.push(format!("Its events cannot be read: {}", failure.msg)),
    }
}

pub fn core(kind: &str, plural: &str, namespace: &str) -> Query {
    let (api_version, kind, plural) = ("v1".into(), kind.into(), plural.into());
    Query::new(
        Resource {
            api_version,
            kind,
            plural,
            namespaced: true,
            has_status: false,
            aliases: Vec::new(),
        },
        Some(namespace),
    )
}

/// Events outlive their object, so the uid tells namesakes apart. A kubelet puts its name there.
fn is_about(about: &Value, id: &Id, uid: &str) -> bool {
    about.text("/kind") == id.kind
        && about.text("/name") == id.name
        && ["", uid, &id.name].contains(&about.text("/uid"))
}

/// A Deployment's ReplicaSets are named `<its name>-<hash>`, and theirs are the events about quotas.
fn is_replica_set_of(about: &Value, id: &Id) -> bool {
    let owner = about.text("/name").rsplit_once('-').map(|(owner, _)| owner);
    id.kind == "Deployment" && about["kind"] == "ReplicaSet" && owner == Some(&id.name)
}

/// The newest events that add to what has been `said`, newest first.
fn latest(mut events: Vec<Value>, said: &mut Said) -> Vec<String> {
    let times =
        ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
    let time = |event: &Value| {
        times.iter().map(|at| event.text(at)).find(|time| !time.is_empty()).map(String::from)
    };
    events.sort_by_cached_key(|event| std::cmp::Reverse(time(event)));
    let distinct = events.iter().filter(|event| said.is_news(event));
    let line = |event: &Value| {
        let (kind, name) = (event.text("/involvedObject/kind"), event.text("/involvedObject/name"));
        let time = time(event).unwrap_or_default();
        format!("Warning on {kind} {name} at {time}{}", super::condition::cause(event))
    };
    distinct.take(SHOWN).map(line).collect()
}
