//! Some objects of one kind, what is wanted of them, and how far they are from it.

use std::collections::BTreeMap;

use serde_json::Value;

use super::condition::{Condition, describe};
use super::jsonpath::{JsonPath, Mismatch};
use super::pods;
use super::rules::{self, Progress};
use crate::base::object::{Fields, Id, is_terminating};
use crate::cluster::discovery::Query;

/// What is wanted of an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Until {
    /// It is ready by the rule of its kind.
    Ready,
    /// It exists.
    Present,
    /// It no longer exists.
    Gone,
    /// It has this condition.
    Condition(Condition),
    /// The first holds, and it has this value.
    Value(Box<Self>, JsonPath),
}

impl Until {
    fn judge(&self, object: &Value) -> Progress {
        match self {
            Self::Gone => Progress::Waiting("it exists".into()),
            Self::Present => Progress::Ready,
            Self::Ready => rules::ready(object),
            Self::Condition(condition) => condition.judge(object),
            Self::Value(first, path) => match (first.judge(object), path.check(object)) {
                (Progress::Ready, Err(Mismatch::NotYet(why) | Mismatch::WrongPath(why))) => {
                    Progress::Waiting(why)
                }
                (progress, _) => progress,
            },
        }
    }
}

/// Which of a query's objects count.
#[derive(Debug)]
pub enum Members {
    /// These. For [`Until::Gone`], an object with another uid than the one given is not the one meant.
    Named(BTreeMap<String, Option<String>>),
    /// All of them, and there must be one.
    All,
    /// Any this many.
    AtLeast(usize),
}

#[derive(Debug)]
pub struct Goal {
    pub query: Query,
    pub members: Members,
    pub until: Until,
}

/// What is kept of an object: enough to judge the goal, and to explain a timeout.
#[derive(Clone, Debug)]
pub struct Seen {
    pub id: Id,
    pub uid: String,
    pub progress: Progress,
    pub pod_selectors: Vec<String>,
}

/// The members that exist, by namespace and name.
pub type Sightings = BTreeMap<(Option<String>, String), Seen>;

impl Seen {
    pub fn key(&self) -> (Option<String>, String) {
        (self.id.namespace.clone(), self.id.name.clone())
    }
}

impl Goal {
    /// Judges `object`, unless it does not count.
    pub fn see(&self, object: &Value) -> Option<Seen> {
        let (id, uid) = (Id::of(object), object.text("/metadata/uid"));
        let leaving = is_terminating(object);
        let counts = match &self.members {
            Members::Named(names) => {
                let meant = names.get(&id.name)?.as_ref();
                self.until != Until::Gone || meant.is_none_or(|meant| meant == uid)
            }
            // The old pods of a rollout match its selector until they are gone.
            _ => self.until == Until::Gone || !leaving,
        };
        let progress =
            if leaving { Progress::Waiting(held_by(object)) } else { self.until.judge(object) };
        let has_pods = progress != Progress::Ready && object["spec"].get("template").is_some();
        let pod_selectors = if has_pods { pods::selectors(object) } else { Vec::new() };
        counts.then(|| Seen { id, uid: uid.to_owned(), progress, pod_selectors })
    }

    /// Why the goal's JSONPath does not suit `object`, which no waiting would change.
    pub fn wrong_path(&self, object: &Value) -> Option<String> {
        let Until::Value(_, path) = &self.until else { return None };
        let Err(Mismatch::WrongPath(why)) = path.check(object) else { return None };
        Some(format!("objects: in {}, the jsonpath {why}.", Id::of(object)))
    }

    /// How many members must be [`Progress::Ready`], out of `seen` that exist.
    pub fn needs(&self, seen: usize) -> usize {
        match &self.members {
            _ if self.until == Until::Gone => seen,
            Members::Named(names) => names.len(),
            Members::All => seen.max(1),
            Members::AtLeast(count) => *count,
        }
    }

    /// Whether `progress` puts the goal out of reach. Under a count, others may make up for it.
    pub fn is_lost_by(&self, progress: &Progress) -> bool {
        matches!(progress, Progress::Failed(_)) && !matches!(self.members, Members::AtLeast(_))
    }

    /// What stands in the way, missing objects included.
    pub fn obstacles(&self, sightings: &Sightings) -> Vec<Seen> {
        let unready = sightings.values().filter(|seen| seen.progress != Progress::Ready);
        let missing = |name: &str, why: String| {
            let Query { resource, namespace, .. } = self.query.clone();
            let id = Id {
                api_version: resource.api_version,
                kind: resource.kind,
                namespace,
                name: name.into(),
            };
            Seen {
                id,
                uid: String::new(),
                progress: Progress::Waiting(why),
                pod_selectors: Vec::new(),
            }
        };
        let mut obstacles = Vec::from_iter(unready.cloned());
        let (found, needed) = (sightings.len(), self.needs(sightings.len()));
        match &self.members {
            _ if found >= needed => {}
            Members::Named(names) => {
                let is_seen = |name: &String| {
                    sightings.contains_key(&(self.query.namespace.clone(), name.clone()))
                };
                let absent = names.keys().filter(|name| !is_seen(name));
                obstacles.extend(absent.map(|name| missing(name, "it does not exist".into())));
            }
            _ => {
                let terms = [&self.query.labels[..], &self.query.fields].concat().join(",");
                let what = if terms.is_empty() { "exist".into() } else { format!("match {terms}") };
                obstacles
                    .push(missing("*", format!("{found} {what}, of at least {needed} wanted")));
            }
        }
        obstacles
    }
}

/// Why an object that is being deleted is still there.
fn held_by(object: &Value) -> String {
    let mut why = "it is being deleted".to_owned();
    let finalizers = object.texts("/metadata/finalizers");
    if !finalizers.is_empty() {
        why += &format!(", and held by the finalizers {}", finalizers.join(", "));
    }
    if object["kind"] == "Namespace" {
        for condition in
            object.list("/status/conditions").iter().filter(|it| it["status"] == "True")
        {
            why += &format!("; {}", describe(object, condition.text("/type")));
        }
    }
    why
}
