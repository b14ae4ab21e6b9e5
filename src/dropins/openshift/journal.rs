//! What a task has written, over all its jobs, tries and slices.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::apply::ChangeSet;
use crate::base::object::Id;

/// Objects that were deleted and may still be there.
#[derive(Clone, Serialize, Deserialize)]
pub struct Going {
    /// Each with its uid: a controller may put a namesake in its place.
    pub objects: Vec<(Id, String)>,
    /// The second of the task at which to stop waiting.
    pub until: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// The lists of the ledgers' reports, joined.
    lists: RefCell<Map<String, Value>>,
    pub going: RefCell<Option<Going>>,
}

/// Enters a change set in the journal when its job ends, even by being dropped half way.
pub struct Entry<'a>(pub &'a Journal, pub &'a ChangeSet);

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        for (list, lines) in self.1.report(true) {
            lines.as_array().into_iter().flatten().for_each(|line| self.0.add(&list, line.clone()));
        }
    }
}

impl Journal {
    fn add(&self, list: &str, line: Value) {
        let mut lists = self.lists.borrow_mut();
        if let Value::Array(lines) = lists.entry(list).or_insert(json!([]))
            && !lines.contains(&line)
        {
            lines.push(line);
        }
    }

    pub fn warn(&self, warning: impl Into<String>) {
        self.add("warnings", warning.into().into());
    }

    /// Whether this task has created an object, or may have.
    pub fn has_created(&self) -> bool {
        let lists = self.lists.borrow();
        lists.values().filter_map(Value::as_array).flatten().any(|line| line["action"] == "created")
    }

    /// The values of the result. Success shows that the writes without an answer did land.
    pub fn report(&self, succeeded: bool) -> Map<String, Value> {
        let unconfirmed =
            succeeded.then(|| self.lists.borrow_mut().remove("unconfirmed")).flatten();
        unconfirmed
            .iter()
            .filter_map(Value::as_array)
            .flatten()
            .for_each(|line| self.add("objects", line.clone()));
        let mut report = self.lists.borrow().clone();
        report.insert("changed".to_owned(), report.contains_key("objects").into());
        report
    }
}
