//! What has been done to each object. A task's `changed` is derived from it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::object::Id;

/// What was done to an object, or in check mode would be.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Created,
    Updated,
    Recreated,
    Deleted,
    Unchanged,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry {
    id: Id,
    /// What is known to have been done.
    done: Option<Action>,
    /// A write that was sent and not answered, and that may still have landed.
    sent: Option<Action>,
    /// The incarnation that was deleted.
    uid: Option<String>,
    diff: Option<Value>,
}

/// The record of a task, by each object's position in it. It outlives tries and slices.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ChangeSet {
    entries: RefCell<BTreeMap<usize, Entry>>,
    warnings: RefCell<BTreeSet<String>>,
}

impl ChangeSet {
    fn change<T>(&self, position: usize, id: &Id, change: impl FnOnce(&mut Entry) -> T) -> T {
        let blank = || Entry { id: id.clone(), done: None, sent: None, uid: None, diff: None };
        change(self.entries.borrow_mut().entry(position).or_insert_with(blank))
    }

    /// Runs a write so that, if it is dropped or gets no answer, it is known that it may have landed.
    pub(super) async fn attempt<T, E>(
        &self,
        position: usize,
        id: &Id,
        action: Action,
        write: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let earlier = self.change(position, id, |entry| entry.sent.replace(action));
        let answer = write.await?;
        self.change(position, id, |entry| entry.sent = earlier);
        Ok(answer)
    }

    pub(super) fn record(&self, position: usize, id: &Id, action: Action, diff: Option<Value>) {
        self.change(position, id, |entry| {
            let unanswered = entry.sent.take();
            let was_deleted = [entry.done, unanswered].contains(&Some(Action::Deleted));
            let action =
                if action == Action::Unchanged { unanswered.unwrap_or(action) } else { action };
            entry.done = Some(if action == Action::Created && was_deleted {
                Action::Recreated
            } else {
                action
            });
            if action == Action::Unchanged && was_deleted {
                // Another writer made the replacement, but the deletion was ours.
                entry.done = Some(Action::Recreated);
            }
            match (&mut entry.diff, diff) {
                (Some(deletion), Some(mut creation)) => {
                    deletion["after"] = creation["after"].take()
                }
                (own, diff) => *own = diff.or(own.take()),
            }
        });
    }

    pub(super) fn note_uid(&self, position: usize, id: &Id, uid: &str) {
        self.change(position, id, |entry| entry.uid = Some(uid.to_owned()));
    }

    pub(super) fn uid(&self, position: usize) -> Option<String> {
        self.entries.borrow().get(&position)?.uid.clone()
    }

    pub(super) fn done(&self, position: usize) -> Option<Action> {
        self.entries.borrow().get(&position)?.done
    }

    /// Adds a warning to the result, once.
    pub fn warn(&self, warning: String) {
        self.warnings.borrow_mut().insert(warning);
    }

    /// Whether anything is known to have been written.
    pub fn changed(&self) -> bool {
        self.entries
            .borrow()
            .values()
            .any(|entry| entry.done.is_some_and(|action| action != Action::Unchanged))
    }

    /// The values of the result. After a failure `objects` holds only what was written.
    pub fn report(&self, failed: bool) -> Map<String, Value> {
        let entries = self.entries.borrow();
        let listed = |action: fn(&Entry) -> Option<Action>| {
            let line = |entry: &Entry| {
                let action =
                    action(entry).filter(|&action| !failed || action != Action::Unchanged)?;
                let mut line = json!(entry.id);
                line["action"] = json!(action);
                Some(line)
            };
            entries.values().filter_map(line).collect::<Vec<_>>()
        };
        let mut report = Map::from_iter([
            ("changed".to_owned(), self.changed().into()),
            ("objects".to_owned(), listed(|entry| entry.done).into()),
        ]);
        let occasional = [
            ("unconfirmed", listed(|entry| entry.sent)),
            ("diff", entries.values().filter_map(|entry| entry.diff.clone()).collect()),
            ("warnings", self.warnings.borrow().iter().map(|warning| json!(warning)).collect()),
        ];
        report.extend(
            occasional
                .into_iter()
                .filter(|(_, list)| !list.is_empty())
                .map(|(key, list)| (key.to_owned(), list.into())),
        );
        report
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn id() -> Id {
        Id::of(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}))
    }

    #[test]
    fn a_write_without_an_answer_counts_once_it_is_seen_to_have_landed() {
        let changes = ChangeSet::default();
        changes.attempt(0, &id(), Action::Created, async { Err::<(), ()>(()) }).now_or_never();
        assert_eq!(changes.report(true)["unconfirmed"][0]["action"], "created");
        assert!(!changes.changed());
        changes.record(0, &id(), Action::Unchanged, None);
        assert_eq!(changes.done(0), Some(Action::Created));
        assert!(!changes.report(false).contains_key("unconfirmed"));
    }

    #[test]
    fn a_deletion_and_a_creation_are_a_recreation_even_over_slices() {
        let changes = ChangeSet::default();
        changes.record(0, &id(), Action::Deleted, Some(json!({"before": 1, "after": ""})));
        let changes: ChangeSet = serde_json::from_value(json!(changes)).unwrap();
        changes.record(0, &id(), Action::Created, Some(json!({"before": "", "after": 2})));
        assert_eq!(changes.done(0), Some(Action::Recreated));
        assert_eq!(changes.report(false)["diff"], json!([{"before": 1, "after": 2}]));
    }
}
