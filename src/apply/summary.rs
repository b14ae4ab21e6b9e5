//! One line on what a task has done.

use super::{Action, ChangeSet};
use crate::base::words::listed;

/// How many objects are named for each action.
const MOST_NAMED: usize = 3;

const WORDS: [(Action, &str); 7] = [
    (Action::Created, "created"),
    (Action::Updated, "updated"),
    (Action::Recreated, "recreated"),
    (Action::Deleted, "deleted"),
    (Action::Evicted, "evicted"),
    (Action::Approved, "approved"),
    (Action::Unchanged, "unchanged"),
];

impl ChangeSet {
    /// Such as `1 updated (ConfigMap mon/rules), 199 unchanged`.
    pub fn summary(&self) -> String {
        let (mut parts, mut has_named) = (Vec::new(), false);
        for (action, word) in WORDS {
            match self.ids(action).as_slice() {
                [] => {}
                ids if action == Action::Unchanged => parts.push(format!("{} {word}", ids.len())),
                ids => {
                    parts.push(format!("{} {word} ({})", ids.len(), listed(ids, MOST_NAMED)));
                    has_named = true;
                }
            }
        }
        if self.changed() && !has_named {
            parts.push("only the set's record changed".to_owned());
        }
        if parts.is_empty() { "no objects".to_owned() } else { parts.join(", ") }
    }

    /// Such as `3 created, 1 deleted`, if any of the user's objects has been written, or may have.
    pub fn tally(&self) -> Option<String> {
        let writes = WORDS.into_iter().filter(|(action, _)| *action != Action::Unchanged);
        let counts = writes.map(|(action, word)| (self.ids(action).len(), word));
        let doubt = (self.unconfirmed(), "unconfirmed (sent, but not answered)");
        let parts = counts
            .chain([doubt])
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!("{count} {word}"));
        Some(Vec::from_iter(parts).join(", ")).filter(|tally| !tally.is_empty())
    }
}
