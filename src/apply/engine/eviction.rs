//! Evicting a pod: a deletion that the server refuses while a disruption budget allows none.

use http::Method;
use serde_json::json;

use super::Engine;
use super::item::Item;
use super::pending::Pending;
use super::plan::{Plan, Step};
use super::write::Answer;
use crate::apply::refusal::Refusal;
use crate::apply::{Action, Eviction};
use crate::base::failure::{Cause, Evidence, Failure, Stage};
use crate::base::object::{Id, is_terminating};

/// Before this release an eviction is of `policy/v1beta1`.
const STABLE_SINCE: u32 = 22;

impl Engine<'_> {
    /// Only rights are checked: a dry run would be refused for a budget that will soon allow it.
    pub async fn plan_eviction(
        &self,
        item: &Item<'_>,
        eviction: Eviction,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        // The caller has just listed the pod, so it is read only once an eviction has missed it.
        if !pending.before_writing {
            let live = self.client.find(&item.whole()).await?;
            if live.is_none_or(|live| item.is_namesake(&live) || is_terminating(&live)) {
                return Ok(Plan::KEEP);
            }
        }
        self.check_rights(item, item.verb.rights()).await?;
        Ok(Plan::new(Step::Evict(eviction), Some(item.desired.value.clone())))
    }

    /// Evicts the pod that was selected, and no other of the same name.
    pub async fn evict(&self, item: &Item<'_>, eviction: Eviction) -> Result<Answer, Failure> {
        let options = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": {"uid": item.uid},
            "gracePeriodSeconds": eviction.grace_period,
        });
        let request = if eviction.by_deletion {
            item.request(Method::DELETE).json(&options)
        } else {
            item.request(Method::POST).json(&json!({
                "apiVersion": if self.release >= STABLE_SINCE { "policy/v1" } else { "policy/v1beta1" },
                "kind": "Eviction",
                "metadata": item.desired.value["metadata"],
                "deleteOptions": options,
            }))
        };
        self.answer(item, None, request, Some(Action::Evicted)).await
    }
}

/// The failure for an eviction that a budget, or what guards the pod as one would, has refused.
pub fn blocked(pod: &Id, refusal: &Refusal) -> Option<Failure> {
    let said = format!("{}.", refusal.message.trim_end_matches('.'));
    let failure = |fix| Failure::new(Cause::DrainBlocked, said, fix).at(Stage::Objects);
    let fix = match refusal.code {
        _ if refusal.has_two_budgets() => {
            return Some(failure("Make the budgets' selectors exclude one another."));
        }
        429 => "Wait for the budget's other pods to be ready, or relax the budget.",
        // The namespace's deletion will take the pod.
        403 if refusal.says("being terminated") => "Wait until the namespace is gone.",
        _ => return None,
    };
    Some(failure(fix).retry_until_deadline().because(Evidence::Held(pod.clone().into())))
}
