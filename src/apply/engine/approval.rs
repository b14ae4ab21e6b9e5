//! Approving a certificate request that the caller has verified.
//!
//! A request's `spec` never changes, so its uid proves that it is the one that was verified. The
//! write carries the version that was read, so it cannot pass a denial.

use http::Method;
use serde_json::{Value, json};

use super::Engine;
use super::item::Item;
use super::plan::{Plan, Step};
use super::write::Answer;
use crate::apply::Action;
use crate::apply::refusal::Refusal;
use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::rbac::Right;

impl Engine<'_> {
    /// A request that has gone, or has been decided since it was verified, is left as it is.
    pub async fn plan_approval(&self, item: &Item<'_>) -> Result<Plan, Failure> {
        let live = self.client.find(&item.whole()).await?;
        let is_open = |live: &Value| live.list("/status/conditions").is_empty();
        let Some(live) = live.filter(|live| !item.is_namesake(live) && is_open(live)) else {
            return Ok(Plan::KEEP);
        };
        if !self.has_dry_run() {
            self.check_rights(item, item.verb.rights()).await?;
        } else if let Err(refusal) = self.approve(item, &live, true).await?
            && !(refusal.is_race() || refusal.code == 404 || refusal.lacks_dry_run())
        {
            return Err(self.explain_approval(item, &live, &refusal).await?);
        }
        Ok(Plan { predicted: Some(approved(&live)), ..Plan::new(Step::Approve, Some(live)) })
    }

    /// Approves the request, if it is still as `live`.
    pub async fn approve(
        &self,
        item: &Item<'_>,
        live: &Value,
        dry_run: bool,
    ) -> Result<Answer, Failure> {
        let mut request = item.request(Method::PUT).json(&approved(live));
        if dry_run {
            request = request.query("dryRun", "All");
        }
        let request = request.query("fieldManager", item.manager.name());
        self.answer(item, Some(live), request, (!dry_run).then_some(Action::Approved)).await
    }

    /// An approval takes two rights, and the server names only the first that is missing.
    async fn explain_approval(
        &self,
        item: &Item<'_>,
        live: &Value,
        refusal: &Refusal,
    ) -> Result<Failure, Failure> {
        let mut denied = Vec::new();
        if refusal.is_denial() {
            denied.push(Right { name: None, ..item.right("update") });
        }
        if let Some(signer) = live["spec"]["signerName"].as_str() {
            let (resource, name) = ("signers".to_owned(), Some(signer.to_owned()));
            let right = Right { resource, name, ..item.right("approve") };
            if refusal.code == 403 && !self.reviewer.allows(&right).await? {
                denied.push(right);
            }
        }
        if denied.is_empty() {
            return Ok(refusal.failure(self.client.target()));
        }
        Ok(self.lacking(denied, Vec::new()).await)
    }
}

fn approved(live: &Value) -> Value {
    let mut request = live.clone();
    request["status"]["conditions"] = json!([{
        "type": "Approved",
        "status": "True",
        "reason": "MusterApprove",
        "message": "Muster verified that this is the kubelet's own request.",
    }]);
    request
}
