//! Why a drain is not finished: the pod, its budget, and why its replacement is not ready.

use std::collections::BTreeMap;

use http::Method;
use serde_json::Value;

use super::budget::{allows_one, counts_nothing, guarding, is_current, never_allows, selects};
use super::find::of_kind;
use super::pods::{controller, has_finished, readiness};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id, is_terminating};
use crate::base::words::listed;
use crate::client::Client;
use crate::cluster::discovery;
use crate::cluster::selector::Selector;
use crate::wait::objects::pods;

/// How many pods, and how many budgets, a message names.
const MOST_NAMED: usize = 5;

/// Such as `a/b, a/c and 7 more`.
pub fn names(pods: &[&Value]) -> String {
    listed(&Vec::from_iter(pods.iter().map(|pod| name(pod))), MOST_NAMED)
}

fn name(object: &Value) -> String {
    format!("{}/{}", object.text("/metadata/namespace"), object.text("/metadata/name"))
}

/// What a budget has against the eviction of some pods.
pub struct Hold {
    pub failure: Failure,
    /// Whether no replacement could change its answer.
    pub is_for_good: bool,
}

/// What holds `staying` back, for each budget that allows no eviction, and the pods of none.
pub async fn holds<'a>(
    client: &Client,
    staying: &[&'a Value],
    budgets: &[Value],
) -> (Vec<Hold>, Vec<&'a Value>) {
    let (mut held, mut rest) = (BTreeMap::<_, (&Value, Vec<&Value>)>::new(), Vec::new());
    for pod in staying {
        match guarding(pod, budgets).pop().filter(|budget| !allows_one(budget)) {
            Some(budget) => held.entry(name(budget)).or_insert((budget, Vec::new())).1.push(pod),
            None => rest.push(*pod),
        }
    }
    let mut holds = Vec::new();
    for (budget, pods) in held.values().take(MOST_NAMED) {
        holds.push(hold(client, budget, pods).await);
    }
    (holds, rest)
}

async fn hold(client: &Client, budget: &Value, pods: &[&Value]) -> Hold {
    let owner = owner(client, pods[0]).await.unwrap_or_default();
    let is_for_good = never_allows(budget, owner.count("/spec/replicas"));
    let [needs, has] =
        ["/status/desiredHealthy", "/status/currentHealthy"].map(|it| budget.count(it));
    let is_counted =
        |pod: &&Value| budget["status"]["disruptedPods"].get(pod.text("/metadata/name")).is_some();
    let counted = Vec::from_iter(pods.iter().copied().filter(is_counted));
    let (why, fix) = if !is_current(budget) {
        ("has not been processed yet.".to_owned(), "Check that the controller-manager runs.")
    } else if is_for_good && counts_nothing(budget) {
        (
            "can never allow an eviction as it stands: it expects no pods.".to_owned(),
            "A budget needs minAvailable as a number, or else maxUnavailable or a percentage and pods whose controller has a replica count. disable_eviction: true deletes the pod regardless.",
        )
    } else if is_for_good {
        let terms = ["minAvailable", "maxUnavailable"].into_iter().find_map(|field| {
            let value = budget["spec"].get(field)?;
            Some(format!("{field} is {}", value.as_str().map_or(value.to_string(), String::from)))
        });
        let (terms, all) = (terms.unwrap_or_default(), budget.count("/status/expectedPods"));
        (
            format!("can never allow an eviction as it stands: {terms}, of {all} in all."),
            "Add a replica or relax the budget. disable_eviction: true deletes the pod regardless.",
        )
    } else if !counted.is_empty() {
        (
            format!(
                "counts {} as evicted (status.disruptedPods), after an eviction that the server did not finish.",
                names(&counted)
            ),
            "The budget forgets that after two minutes. Raise timeout, or run the task again then.",
        )
    } else {
        let shortfall = shortfall(client, budget, &owner).await;
        (
            format!("needs {needs} healthy and has {has}.{shortfall}"),
            "Get the budget's other pods ready, or raise timeout. Running the task again goes on.",
        )
    };
    let msg = format!("Pod {}: the disruption budget {} {why}", names(pods), name(budget));
    Hold { failure: Failure::new(Cause::DrainBlocked, msg, fix), is_for_good }
}

/// A sentence about the replacement that the budget is waiting for, if there is one to be found.
async fn shortfall(client: &Client, budget: &Value, owner: &Value) -> String {
    let selector = Selector { labels: pods::selectors(budget), ..of_kind("pods") };
    let selector = selector.or_in(budget.text("/metadata/namespace"));
    let lacking = |pod: Value| {
        let is_gone = has_finished(&pod) || is_terminating(&pod);
        let is_lacking = selects(budget, &pod) && readiness(&pod) != "True" && !is_gone;
        is_lacking.then(|| format!(" Pod {} is not ready: {}.", name(&pod), pods::state(&pod)))
    };
    let read = async { selector.read(client, &selector.resources(client).await?, lacking).await };
    let unready = read.await.unwrap_or_default().into_iter().flatten().next();
    let refused = owner.list("/status/conditions").iter().find(|it| it["type"] == "ReplicaFailure");
    let refused = refused.map(|condition| {
        format!(" {} cannot make a replacement: {}.", Id::of(owner), condition.text("/message"))
    });
    unready.or(refused).unwrap_or_default()
}

/// The controller of `pod`, if it can be read.
async fn owner(client: &Client, pod: &Value) -> Option<Value> {
    let (owner, namespace) = (controller(pod)?, pod.text("/metadata/namespace"));
    let kinds = discovery::resources(client, owner.text("/apiVersion")).await.ok()??;
    let resource = kinds.iter().find(|resource| resource.kind == owner.text("/kind"))?;
    let request = resource.request(Method::GET, Some(namespace), Some(owner.text("/name")));
    client.find(&request).await.ok()?
}

/// `leaving` have been told to go, and have not gone.
pub fn still_terminating(leaving: &[&Value]) -> Failure {
    let mut finalizers =
        Vec::from_iter(leaving.iter().flat_map(|pod| pod.texts("/metadata/finalizers")));
    finalizers.sort_unstable();
    finalizers.dedup();
    let held = match finalizers.as_slice() {
        [] => String::new(),
        all => format!(", with the finalizers {}", all.join(", ")),
    };
    Failure::new(
        Cause::ObjectNotReady,
        format!("Pod {}: still terminating{held}.", names(leaving)),
        "Check the Node's kubelet and the pods' finalizers. Raise timeout or lower grace_period for pods that stop slowly.",
    )
}
