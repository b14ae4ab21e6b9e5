//! What a disruption budget says about a pod. The server decides; this predicts and explains.

use serde_json::Value;

use super::pods::has_finished;
use crate::base::object::{Fields, is_terminating};

/// Those of `budgets` that the server consults before it evicts `pod`.
pub fn guarding<'a>(pod: &Value, budgets: &'a [Value]) -> Vec<&'a Value> {
    let is_exempt = has_finished(pod) || is_terminating(pod) || pod["status"]["phase"] == "Pending";
    budgets.iter().filter(|budget| !is_exempt && selects(budget, pod)).collect()
}

pub fn selects(budget: &Value, pod: &Value) -> bool {
    let (selector, labels) = (&budget["spec"]["selector"], &pod["metadata"]["labels"]);
    let pairs = selector["matchLabels"].as_object().into_iter().flatten();
    let terms = selector.list("/matchExpressions").iter().map(|term| {
        let value = labels.get(term.text("/key"));
        let is_listed = value.is_some_and(|value| term.list("/values").contains(value));
        match term.text("/operator") {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            _ => value.is_none(),
        }
    });
    let mut verdicts = pairs.map(|(key, value)| labels[key] == *value).chain(terms).peekable();
    // An empty selector means every pod in policy/v1, and none before it.
    let selects_any =
        verdicts.peek().is_some() || (selector.is_object() && budget["apiVersion"] == "policy/v1");
    budget["metadata"]["namespace"] == pod["metadata"]["namespace"]
        && selects_any
        && verdicts.all(|holds| holds)
}

/// Whether its controller has counted since it was last changed.
pub fn is_current(budget: &Value) -> bool {
    budget.count("/status/observedGeneration") >= budget.count("/metadata/generation")
}

pub fn allows_one(budget: &Value) -> bool {
    is_current(budget) && budget.count("/status/disruptionsAllowed") > 0
}

/// Whether it would allow no eviction even if all were healthy of the `wanted` replicas.
pub fn never_allows(budget: &Value, wanted: i64) -> bool {
    let most = wanted.max(budget.count("/status/expectedPods"));
    let is_short = budget.count("/status/desiredHealthy") >= most || counts_nothing(budget);
    is_current(budget) && is_short && !allows_one(budget)
}

/// Whether it has no figure, or one that needs a replica count which its pods do not have.
pub fn counts_nothing(budget: &Value) -> bool {
    budget.count("/status/expectedPods") == 0 && budget.count("/status/currentHealthy") > 0
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_selector_is_read_as_the_server_reads_it() {
        let pod = json!({"metadata": {"namespace": "n", "labels": {"a": "1"}}});
        let selected = |version: &str, namespace: &str, selector: Value| {
            let spec = json!({"selector": selector});
            let metadata = json!({"namespace": namespace});
            selects(&json!({"apiVersion": version, "metadata": metadata, "spec": spec}), &pod)
        };
        let term = |key, operator| json!({"matchExpressions": [{"key": key, "operator": operator, "values": ["1"]}]});
        let labels = |value| json!({"matchLabels": {"a": value}});
        for selector in [json!({}), labels("1"), term("a", "In"), term("b", "NotIn")] {
            assert!(selected("policy/v1", "n", selector.clone()), "{selector}");
            assert!(!selected("policy/v1", "other", selector));
        }
        for selector in [Value::Null, labels("2"), term("b", "Exists"), term("a", "DoesNotExist")] {
            assert!(!selected("policy/v1", "n", selector.clone()), "{selector}");
        }
        assert!(!selected("policy/v1beta1", "n", json!({})));
    }
}
