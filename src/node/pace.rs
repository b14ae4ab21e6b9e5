//! When to ask for each eviction.
//!
//! Pods go side by side, because some budgets give way only when the Node's other pods have gone.
//! Those of one budget go one after another: the server rests for half a second whenever two
//! evictions draw on a budget at once.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::budget::{allows_one, guarding};
use super::pods::{readiness, uid};
use crate::base::object::Fields;

/// How soon to ask again when nothing is seen to have changed, as when a webhook refuses.
const AGAIN: Duration = Duration::from_secs(2);

/// What holds a pod back: its budget if it is healthy and has one, and otherwise only itself.
fn gate<'a>(pod: &'a Value, budgets: &'a [Value]) -> &'a Value {
    guarding(pod, budgets).pop().filter(|_| readiness(pod) == "True").unwrap_or(pod)
}

#[derive(Default)]
pub struct Pace {
    /// By the uid of a gate, when it last refused and at which version.
    closed: HashMap<String, (Instant, String)>,
    /// By the uid of a pod, when it was last refused.
    refused: HashMap<String, Instant>,
}

impl Pace {
    /// Those of `pods` to evict at `now`.
    pub fn due<'a>(&self, pods: &[&'a Value], budgets: &[Value], now: Instant) -> Vec<&'a Value> {
        let mut due = pods.to_vec();
        // One that is refused for a reason of its own must not keep the rest of its budget back.
        due.sort_by_key(|pod| self.refused.get(uid(pod)));
        let mut taken = HashSet::new();
        due.retain(|pod| {
            let gate = gate(pod, budgets);
            let may_be_open = self.closed.get(uid(gate)).is_none_or(|(since, version)| {
                let has_changed = gate.text("/metadata/resourceVersion") != version;
                now >= *since + AGAIN || (has_changed && (gate == *pod || allows_one(gate)))
            });
            may_be_open && taken.insert(uid(gate))
        });
        due
    }

    /// Notes the server's answer for `pod`, which was due under `budgets`.
    pub fn answered(&mut self, pod: &Value, budgets: &[Value], is_evicted: bool, now: Instant) {
        let gate = gate(pod, budgets);
        if is_evicted {
            self.closed.remove(uid(gate));
        } else {
            let version = gate.text("/metadata/resourceVersion").to_owned();
            self.closed.insert(uid(gate).to_owned(), (now, version));
            self.refused.insert(uid(pod).to_owned(), now);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_budget_is_asked_again_when_it_allows_one_or_after_a_rest() {
        let pods = [("a", "web"), ("b", "web"), ("c", "other")].map(|(uid, app)| {
            let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
            json!({"metadata": {"uid": uid, "labels": {"app": app}}, "status": status})
        });
        let budget = |version: &str, allowed: i64| {
            [json!({
                "metadata": {"uid": "budget", "resourceVersion": version},
                "spec": {"selector": {"matchLabels": {"app": "web"}}},
                "status": {"disruptionsAllowed": allowed},
            })]
        };
        let (mut pace, now) = (Pace::default(), Instant::now());
        let due = |pace: &Pace, budgets: [Value; 1], at| {
            String::from_iter(pace.due(&pods.each_ref(), &budgets, at).into_iter().map(uid))
        };
        assert_eq!(due(&pace, budget("1", 0), now), "ac");
        pace.answered(&pods[0], &budget("1", 0), false, now);
        assert_eq!(due(&pace, budget("2", 0), now), "c");
        assert_eq!(due(&pace, budget("2", 1), now), "bc");
        assert_eq!(due(&pace, budget("1", 0), now + AGAIN), "bc");
    }
}
