//! What has been done to each object. A task's `changed` is derived from it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Peers;
use super::abridge::readable;
use super::outline::Outline;
use super::warnings::{Warning, Warnings};
use crate::base::object::{Id, Key};

/// What was done to an object, or in check mode would be.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Created,
    Updated,
    Recreated,
    Deleted,
    Evicted,
    Approved,
    Unchanged,
}

impl Action {
    /// The sum of this action and a `later` one on the same object.
    fn then(self, later: Self) -> Self {
        match (self, later) {
            (Self::Deleted, Self::Created) => Self::Recreated,
            (Self::Created | Self::Recreated, Self::Updated)
            | (Self::Recreated, Self::Created)
            | (_, Self::Unchanged) => self,
            _ => later,
        }
    }
}

/// One step on one object.
pub struct Change {
    pub action: Action,
    /// The paths of the fields that it took away.
    pub removed: Vec<String>,
    pub diff: Option<Value>,
}

impl From<Action> for Change {
    fn from(action: Action) -> Self {
        Self { action, removed: Vec::new(), diff: None }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Entry {
    id: Id,
    /// What is known to have been done.
    done: Option<Action>,
    /// A write that was sent and not answered, and that may still have landed.
    sent: Option<Action>,
    removed: Vec<String>,
    diff: Option<Value>,
}

impl Entry {
    fn is_written(&self) -> bool {
        self.done.is_some_and(|action| action != Action::Unchanged)
    }

    fn line(&self, action: Action) -> Value {
        let mut line = json!(self.id);
        line["action"] = json!(action);
        if !self.removed.is_empty() {
            line["removed"] = json!(self.removed);
        }
        line
    }
}

/// The record of a task, in the order of writing. It outlives tries and pauses.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ChangeSet {
    entries: RefCell<IndexMap<Key, Entry>>,
    warnings: RefCell<Warnings>,
    outlines: RefCell<IndexMap<Key, Outline>>,
    /// The uids of the objects that were selected to go.
    chosen: RefCell<BTreeSet<String>>,
    /// How each patch that would act again on every run leaves its object.
    fingerprints: RefCell<BTreeMap<Key, String>>,
    /// A set's parent. A write of it is a change, but it is none of the user's objects.
    unlisted: RefCell<Option<Key>>,
}

impl ChangeSet {
    fn entry<T>(&self, id: &Id, change: impl FnOnce(&mut Entry) -> T) -> T {
        let blank =
            || Entry { id: id.clone(), done: None, sent: None, removed: Vec::new(), diff: None };
        change(self.entries.borrow_mut().entry(id.key()).or_insert_with(blank))
    }

    /// Gives an object its place in the result, whenever its write may finish.
    pub(super) fn reserve(&self, id: &Id) {
        self.entry(id, |_| ());
    }

    /// Sets the write that may have landed unseen.
    pub(super) fn doubt(&self, id: &Id, write: Option<Action>) {
        self.entry(id, |entry| entry.sent = write);
    }

    /// Adds `write` to what may have landed unseen, and returns what was in doubt before.
    pub(super) fn sending(&self, id: &Id, write: Action) -> Option<Action> {
        let sum = |earlier: Option<Action>| earlier.map_or(write, |it| it.then(write));
        self.entry(id, |entry| entry.sent.replace(sum(entry.sent)))
    }

    /// Keeps what a write is about to do, for the case that it lands and its answer is lost.
    pub(super) fn expect(&self, id: &Id, change: impl FnOnce() -> Change) {
        self.entry(id, |entry| {
            if !entry.is_written() && entry.sent.is_none() {
                Change { removed: entry.removed, diff: entry.diff, .. } = change();
            }
        });
    }

    /// Adds a step. A write in doubt counts as done, since the object is now as it would leave it.
    pub(super) fn record(&self, id: &Id, change: Change) {
        self.entry(id, |entry| {
            let before = entry.done;
            let steps = [before, entry.sent.take(), Some(change.action)];
            entry.done = steps.into_iter().flatten().reduce(Action::then);
            if !entry.is_written() {
                (entry.removed, entry.diff) = (Vec::new(), None);
            } else if change.action != Action::Unchanged {
                let follows_a_write = before.is_some_and(|action| action != Action::Unchanged)
                    || entry.done == Some(Action::Recreated);
                // What a recreation loses was known when the original was deleted.
                if (entry.done, change.action) != (Some(Action::Recreated), Action::Created) {
                    entry.removed = change.removed;
                }
                match (entry.diff.as_mut().filter(|_| follows_a_write), change.diff) {
                    (Some(first), Some(mut last)) => first["after"] = last["after"].take(),
                    (_, diff) => entry.diff = diff.or(entry.diff.take()),
                }
            }
        });
    }

    /// The last thing that was done to an object, or may have been.
    pub(super) fn latest(&self, key: &Key) -> Option<Action> {
        self.entries.borrow().get(key).and_then(|entry| entry.sent.or(entry.done))
    }

    pub(super) fn written(&self) -> BTreeSet<Key> {
        let entries = self.entries.borrow();
        entries.iter().filter(|(_, entry)| entry.is_written()).map(|(key, _)| key.clone()).collect()
    }

    /// Notes that the objects with these uids are the ones to go.
    pub fn choose<'u>(&self, uids: impl IntoIterator<Item = &'u String>) {
        self.chosen.borrow_mut().extend(uids.into_iter().cloned());
    }

    pub(super) fn chosen(&self) -> BTreeSet<String> {
        self.chosen.borrow().clone()
    }

    pub(super) fn leave(&self, key: &Key, fingerprint: String) {
        self.fingerprints.borrow_mut().insert(key.clone(), fingerprint);
    }

    pub(super) fn fingerprints(&self) -> BTreeMap<Key, String> {
        self.fingerprints.borrow().clone()
    }

    pub(super) fn leave_unlisted(&self, id: &Id) {
        self.unlisted.replace(Some(id.key()));
    }

    /// What `read` makes of each of the user's objects.
    fn listed<T>(&self, read: impl Fn(&Entry) -> Option<T>) -> Vec<T> {
        let (entries, unlisted) = (self.entries.borrow(), self.unlisted.borrow());
        let listed = entries.iter().filter(|(key, _)| Some(*key) != unlisted.as_ref());
        listed.filter_map(|(_, entry)| read(entry)).collect()
    }

    /// The objects to which `action` is known to have been done.
    pub fn ids(&self, action: Action) -> Vec<Id> {
        self.listed(|entry| (entry.done == Some(action)).then(|| entry.id.clone()))
    }

    /// The objects that the task has not ended.
    pub(super) fn staying(&self) -> Vec<Id> {
        let is_ended = |action| matches!(action, Action::Deleted | Action::Evicted);
        self.listed(|entry| (!is_ended(entry.done?)).then(|| entry.id.clone()))
    }

    /// How many of the user's objects have a write that got no answer.
    pub(super) fn unconfirmed(&self) -> usize {
        self.listed(|entry| entry.sent).len()
    }

    /// Whether a write got no answer, and has not been looked into since.
    pub fn is_in_doubt(&self) -> bool {
        self.entries.borrow().values().any(|entry| entry.sent.is_some())
    }

    pub(super) fn is_in_doubt_about(&self, key: &Key) -> bool {
        self.entries.borrow().get(key).is_some_and(|entry| entry.sent.is_some())
    }

    /// Counts the writes in doubt as done, for a task that has seen their effect by other means.
    pub fn confirm(&self, peers: &Peers) {
        for (key, entry) in self.entries.borrow_mut().iter_mut() {
            let own = entry.sent.take().filter(|_| !peers.wrote(key));
            entry.done = [entry.done, own].into_iter().flatten().reduce(Action::then);
        }
    }

    pub(super) fn outline(&self, key: &Key, outline: Outline) {
        self.outlines.borrow_mut().insert(key.clone(), outline);
    }

    /// What the task has said of each object, if its settings ask for that.
    pub fn outlines(&self) -> Vec<Outline> {
        let entries = self.entries.borrow();
        let complete = |(key, outline): (&Key, &Outline)| {
            let Entry { removed, done, .. } = entries.get(key)?;
            Some(outline.clone().with_outcome(removed.clone(), *done == Some(Action::Deleted)))
        };
        self.outlines.borrow().iter().filter_map(complete).collect()
    }

    /// Adds a warning to the result, once.
    pub fn warn(&self, warning: impl Into<Warning>) {
        self.warnings.borrow_mut().add(warning.into());
    }

    /// Whether anything is known to have been written.
    pub fn changed(&self) -> bool {
        self.entries.borrow().values().any(Entry::is_written)
    }

    /// Whether an object has been created, or may have been.
    pub fn has_created(&self) -> bool {
        let entries = self.entries.borrow();
        entries.values().any(|entry| [entry.done, entry.sent].contains(&Some(Action::Created)))
    }

    /// The values of the result. `objects` lists those that are unchanged only if `whole`.
    pub fn report(&self, whole: bool) -> Map<String, Value> {
        let done = |entry: &Entry| entry.done.filter(|_| whole || entry.is_written());
        let objects = self.listed(|entry| Some(entry.line(done(entry)?)));
        let unconfirmed = self.listed(|entry| Some(entry.line(entry.sent?)));
        let diffs = self.listed(|entry| entry.diff.clone().filter(|_| entry.is_written()));
        let mut report = Map::from_iter([
            ("changed".to_owned(), self.changed().into()),
            ("objects".to_owned(), objects.into()),
        ]);
        let occasional: [(_, Vec<Value>); 3] = [
            ("unconfirmed", unconfirmed),
            ("diff", readable(diffs)),
            ("warnings", self.warnings.borrow().lines().into_iter().map(Value::from).collect()),
        ];
        let given = occasional.into_iter().filter(|(_, list)| !list.is_empty());
        report.extend(given.map(|(key, list)| (key.to_owned(), list.into())));
        report
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(name: &str) -> Id {
        Id::of(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}))
    }

    fn with_diff(action: Action, diff: Value) -> Change {
        Change { diff: Some(diff), ..action.into() }
    }

    #[test]
    fn a_write_without_an_answer_counts_once_it_is_seen_to_have_landed() {
        let (changes, id) = (ChangeSet::default(), pod("p"));
        changes.expect(&id, || Change { removed: vec![".a".into()], ..Action::Updated.into() });
        changes.doubt(&id, Some(Action::Updated));
        assert_eq!(changes.report(false)["unconfirmed"][0]["action"], "updated");
        assert!(!changes.changed());
        changes.record(&id, Action::Unchanged.into());
        let report = changes.report(true);
        assert_eq!(report["objects"][0]["action"], "updated");
        assert_eq!(report["objects"][0]["removed"], json!([".a"]));
        assert!(!report.contains_key("unconfirmed"));
    }

    #[test]
    fn a_write_that_another_made_first_leaves_no_trace() {
        let (changes, id) = (ChangeSet::default(), pod("p"));
        changes.expect(&id, || with_diff(Action::Updated, json!({"before": 1, "after": 2})));
        changes.record(&id, Action::Unchanged.into());
        assert!(!changes.changed() && !changes.report(true).contains_key("diff"));
    }

    #[test]
    fn a_deletion_and_a_creation_are_a_recreation_even_over_a_pause() {
        let (changes, id) = (ChangeSet::default(), pod("p"));
        changes.record(&id, with_diff(Action::Deleted, json!({"before": 1, "after": ""})));
        let changes: ChangeSet = serde_json::from_str(&json!(changes).to_string()).unwrap();
        changes.record(&id, with_diff(Action::Created, json!({"before": "", "after": 2})));
        assert_eq!(changes.latest(&id.key()), Some(Action::Recreated));
        assert_eq!(changes.report(true)["diff"], json!([{"before": 1, "after": 2}]));
    }

    #[test]
    fn a_recreation_whose_answers_were_both_lost_is_still_one() {
        let (changes, id) = (ChangeSet::default(), pod("p"));
        changes.expect(&id, || Change { removed: vec![".a".into()], ..Action::Recreated.into() });
        changes.sending(&id, Action::Deleted);
        changes.sending(&id, Action::Created);
        changes.record(&id, Action::Created.into());
        let object = &changes.report(true)["objects"][0];
        assert_eq!((&object["action"], &object["removed"]), (&json!("recreated"), &json!([".a"])));
    }

    #[test]
    fn objects_are_listed_in_the_order_of_writing_and_not_of_answers() {
        let changes = ChangeSet::default();
        ["z", "a"].into_iter().for_each(|name| changes.reserve(&pod(name)));
        ["a", "z"].into_iter().for_each(|name| changes.record(&pod(name), Action::Created.into()));
        let changes: ChangeSet =
            serde_json::from_str(&serde_json::to_string(&changes).unwrap()).unwrap();
        assert_eq!(changes.report(true)["objects"][0]["name"], "z");
    }
}
