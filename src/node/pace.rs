//! When to ask for each eviction.
//!
//! Pods go side by side, because some budgets give way only when the Node's other pods have gone.
//! Those of one budget go one after another: the server rests for half a second whenever an
//! eviction's write of the budget meets another, or the controller's. The next pod does not wait
//! for such a rest to end, if the budget has room for it too.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::budget::{allows_one, guarding};
use super::pods::{readiness, uid};
use crate::base::object::Fields;
use crate::client::CONCURRENCY;

/// How soon to ask again when nothing is seen to have changed, as when a webhook refuses.
const AGAIN: Duration = Duration::from_secs(2);
/// After this long without an answer, an eviction is taken to be resting.
pub const STAGGER: Duration = Duration::from_millis(20);

/// What holds a pod back: its budget if it is healthy and has one, and otherwise only itself.
fn gate<'a>(pod: &'a Value, budgets: &'a [Value]) -> &'a Value {
    guarding(pod, budgets).pop().filter(|_| readiness(pod) == "True").unwrap_or(pod)
}

/// An eviction that has no answer yet.
struct Asked {
    at: Instant,
    /// The uid of the pod's gate, and the version that the gate then had.
    gate: String,
    version: String,
}

#[derive(Default)]
pub struct Pace {
    /// By the uid of a pod.
    asked: HashMap<String, Asked>,
    /// By the uid of a gate, when it last refused and at which version.
    closed: HashMap<String, (Instant, String)>,
    /// By the uid of a pod, when it was last refused.
    refused: HashMap<String, Instant>,
}

impl Pace {
    /// Those of `pods` to evict at `now`. Each then has to be [`Self::answered`].
    pub fn ask<'a>(
        &mut self,
        pods: &[&'a Value],
        budgets: &[Value],
        now: Instant,
    ) -> Vec<&'a Value> {
        let due = self.due(pods, budgets, now);
        for pod in &due {
            let gate = gate(pod, budgets);
            let version = gate.text("/metadata/resourceVersion").to_owned();
            self.asked.insert(
                uid(pod).to_owned(),
                Asked { at: now, gate: uid(gate).to_owned(), version },
            );
        }
        due
    }

    fn due<'a>(&self, pods: &[&'a Value], budgets: &[Value], now: Instant) -> Vec<&'a Value> {
        let mut due = pods.to_vec();
        due.retain(|pod| !self.asked.contains_key(uid(pod)));
        // One that is refused for a reason of its own must not keep the rest of its budget back.
        due.sort_by_key(|pod| self.refused.get(uid(pod)));
        let mut taken = HashSet::new();
        due.retain(|pod| {
            let gate = gate(pod, budgets);
            let may_be_open = self.closed.get(uid(gate)).is_none_or(|(since, version)| {
                let has_changed = gate.text("/metadata/resourceVersion") != version;
                now >= *since + AGAIN || (has_changed && (gate == *pod || allows_one(gate)))
            });
            may_be_open && taken.insert(uid(gate)) && self.has_room(gate, now)
        });
        due
    }

    fn has_room(&self, gate: &Value, now: Instant) -> bool {
        let open = Vec::from_iter(self.asked.values().filter(|asked| asked.gate == uid(gate)));
        let allowed = usize::try_from(gate.count("/status/disruptionsAllowed")).unwrap_or(0);
        open.len() < allowed.clamp(1, CONCURRENCY)
            && open.iter().all(|asked| now >= asked.at + STAGGER)
    }

    /// Notes the server's answer for `pod`.
    pub fn answered(&mut self, pod: &Value, is_evicted: bool, now: Instant) {
        let Some(Asked { gate, version, .. }) = self.asked.remove(uid(pod)) else { return };
        if is_evicted {
            self.closed.remove(&gate);
        } else {
            self.closed.insert(gate, (now, version));
            self.refused.insert(uid(pod).to_owned(), now);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pods() -> [Value; 4] {
        [("a", "web"), ("b", "web"), ("c", "other"), ("d", "web")].map(|(uid, app)| {
            let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
            json!({"metadata": {"uid": uid, "labels": {"app": app}}, "status": status})
        })
    }

    /// The uids of the pods that are asked for under a budget of this version and allowance.
    fn ask(pace: &mut Pace, (version, allowed): (&str, i64), at: Instant) -> String {
        let budget = json!({
            "metadata": {"uid": "budget", "resourceVersion": version},
            "spec": {"selector": {"matchLabels": {"app": "web"}}},
            "status": {"disruptionsAllowed": allowed},
        });
        String::from_iter(pace.ask(&pods().each_ref(), &[budget], at).into_iter().map(uid))
    }

    #[test]
    fn a_budget_is_asked_again_when_it_allows_one_or_after_a_rest() {
        let now = Instant::now();
        let cases = [(("2", 0), now, ""), (("2", 1), now, "b"), (("1", 0), now + AGAIN, "b")];
        for (budget, at, expected) in cases {
            let mut pace = Pace::default();
            assert_eq!(ask(&mut pace, ("1", 0), now), "ac");
            pace.answered(&pods()[0], false, now);
            assert_eq!(ask(&mut pace, budget, at), expected);
        }
    }

    #[test]
    fn a_slow_eviction_holds_the_next_back_only_if_the_budget_has_no_room_for_both() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        assert_eq!(ask(&mut pace, ("1", 2), now), "ac");
        assert_eq!(ask(&mut pace, ("1", 2), now), "");
        assert_eq!(ask(&mut pace, ("1", 2), now + STAGGER), "b");
        assert_eq!(ask(&mut pace, ("1", 2), now + AGAIN), "");
    }
}
