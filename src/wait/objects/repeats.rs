//! Telling an error from its repetitions: by other pods, by events, and at each new try.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::base::object::Fields;

/// How much of an error's end identifies it. Each layer that passes it on adds to its start.
const TAIL: usize = 80;
/// What differs between two tellings of one error: ids, also hidden ones, addresses and counts.
static INCIDENTAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"[0-9a-f-]{32,}|\*{8}|(\d+\.){3}\d+|\[[0-9a-f:]+\]|after \d+ restarts|\s").ok()
});

/// `text` about the object `name`, without what is peculiar to that object or to one try.
pub fn gist(text: &str, name: &str) -> String {
    // Only a generated name is sure not to be a word of the error too.
    let text = if name.contains('-') { text.replace(name, "") } else { text.to_owned() };
    INCIDENTAL.as_ref().map_or(text.clone(), |it| it.replace_all(&text, "").into_owned())
}

/// What a message has said so far.
#[derive(Default)]
pub struct Said {
    gists: Vec<String>,
}

impl Said {
    /// Notes `text`, which is about the object `name`.
    pub fn add(&mut self, text: &str, name: &str) {
        self.gists.push(gist(text, name));
    }

    /// Whether `event` tells anything new. From then on it has been said.
    pub fn is_news(&mut self, event: &Value) -> bool {
        let (message, name) = (event.text("/message"), event.text("/involvedObject/name"));
        let has = |words: &str| self.gists.iter().any(|said| said.contains(words));
        // The kubelet follows each error with events that only name the container's state.
        let is_echo = event["reason"] == "BackOff"
            || matches!(message, "Error: ErrImagePull" | "Error: ImagePullBackOff");
        if is_echo && (has("BackOff") || has("ErrImagePull") || has("exitedwith")) {
            return false;
        }
        let error = gist(message.split_once(": ").map_or(message, |(_, error)| error), name);
        let error = error.trim_end_matches('.');
        let tail = &error[error.floor_char_boundary(error.len().saturating_sub(TAIL))..];
        let is_new = !has(if tail.is_empty() { event.text("/reason") } else { tail });
        if is_new {
            self.add(&format!("{} {message}", event.text("/reason")), name);
        }
        is_new
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn news(state: &str, events: &[(&str, &str)]) -> Vec<bool> {
        let mut said = Said::default();
        said.add(state, "web-1");
        let about = json!({"name": "web-2"});
        let event = |(reason, message): &(&str, &str)| {
            said.is_news(&json!({"reason": reason, "message": message, "involvedObject": about}))
        };
        events.iter().map(event).collect()
    }

    #[test]
    fn a_failed_pull_is_told_once_by_the_state_or_else_by_an_event() {
        let events = [
            ("Failed", "Error: ImagePullBackOff"),
            ("Failed", "Error: ErrImagePull"),
            ("Failed", "Failed to pull image \"a\": failed to resolve \"a\": not found"),
        ];
        let state = "container app is waiting (ImagePullBackOff): Back-off pulling image \"a\"";
        assert_eq!(news(state, &events), [false, false, true]);
        let state = format!("{state}: ErrImagePull: failed to resolve \"a\": not found");
        assert_eq!(news(&state, &events), [false; 3]);
    }

    #[test]
    fn each_try_has_another_id_and_the_same_error() {
        let failed = |id: &str| format!("Failed to create: sandbox \"{}\": no IP", id.repeat(64));
        let (first, second) = (failed("a"), failed("b"));
        let events = [("Sandbox", &*first), ("Sandbox", &second), ("Mount", "Failed: no volume")];
        assert_eq!(news("Pending", &events), [true, false, true]);
        assert_eq!(news("Running", &[("BackOff", "Back-off restarting")]), [true]);
    }
}
