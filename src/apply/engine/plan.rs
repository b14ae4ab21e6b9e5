//! Decides what one object needs, and has the server check it. Nothing here writes.

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::item::Item;
use super::pending::Pending;
use super::write::{Answer, Mode, Write};
use super::{Engine, STRICT_SINCE, is_about_the_server};
use crate::apply::order::Tier;
use crate::apply::refusal::Refusal;
use crate::apply::warnings::Warning;
use crate::apply::{Action, Eviction, Verb};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, is_terminating};
use crate::base::packed::Packed;
use crate::client::Request;
use crate::wait::{namespace_terminating, service_account_missing};

/// What is to be done to an object.
#[derive(Serialize, Deserialize)]
pub enum Step {
    Keep,
    /// Keep its content, and only record the manifest on it.
    Adopt(Write),
    Create(Write),
    Update(Write),
    Recreate,
    Delete,
    /// It is being deleted already. Only tell the server what becomes of its dependents.
    Cascade,
    Evict(Eviction),
    Approve,
    /// It can be checked only once something else is written, and is then planned again.
    Later,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub step: Step,
    /// The object as it was read, unless nothing will be done to it.
    pub live: Option<Packed>,
    /// What it is expected to become, if a diff is wanted and that is not just the manifest.
    pub predicted: Option<Value>,
    /// The paths of the fields that the write takes away.
    pub removed: Vec<String>,
    /// What the user should hear if the plan is carried out.
    pub warnings: Vec<Warning>,
}

impl Plan {
    pub const KEEP: Self = Self {
        step: Step::Keep,
        live: None,
        predicted: None,
        removed: Vec::new(),
        warnings: Vec::new(),
    };

    pub fn new(step: Step, live: Option<Value>) -> Self {
        Self { step, live: live.as_ref().map(Packed::new), ..Self::KEEP }
    }

    pub fn live(&self) -> Option<Value> {
        self.live.as_ref().map(Packed::unpack)
    }

    pub fn action(&self) -> Action {
        match self.step {
            Step::Keep | Step::Adopt(_) | Step::Cascade => Action::Unchanged,
            Step::Later if self.live.is_some() => Action::Updated,
            Step::Create(_) | Step::Later => Action::Created,
            Step::Update(_) => Action::Updated,
            Step::Recreate => Action::Recreated,
            Step::Delete => Action::Deleted,
            Step::Evict(_) => Action::Evicted,
            Step::Approve => Action::Approved,
        }
    }
}

impl Engine<'_> {
    pub async fn plan(&self, item: &Item<'_>, pending: &Pending) -> Result<Plan, Failure> {
        self.plan_by(item, async || self.get(item).await, pending).await
    }

    /// The plan for `item`, whose live object `read` gives if that is needed.
    pub async fn plan_by(
        &self,
        item: &Item<'_>,
        read: impl AsyncFnOnce() -> Result<Option<Value>, Failure>,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        let mut plan = self.plan_step(item, read, pending).await?;
        if plan.action() == Action::Created {
            plan.warnings.extend(item.dropped_status(None));
        }
        Ok(plan)
    }

    async fn plan_step(
        &self,
        item: &Item<'_>,
        read: impl AsyncFnOnce() -> Result<Option<Value>, Failure>,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        let homeless = pending.lacks_namespace(&item.id);
        match item.verb {
            Verb::Evict(eviction) => return self.plan_eviction(item, eviction, pending).await,
            Verb::Approve => return self.plan_approval(item).await,
            _ => {}
        }
        if item.verb.deletes() && !item.served {
            return self.plan_deletion_of_unknown(item).await;
        }
        if !item.verb.deletes() && (homeless || (pending.before_writing && !item.served)) {
            return match self.in_another_version(item).await? {
                Some(_) if matches!(item.verb, Verb::Create) => Ok(Plan::KEEP),
                Some(live) => self.preflight_update(item, live).await,
                None => self.preflight_creation(item, pending).await,
            };
        }
        let live = match read().await {
            Err(failure) if failure.cause == Cause::Forbidden => {
                return Err(self
                    .check_rights(item, item.verb.rights())
                    .await
                    .err()
                    .unwrap_or(failure));
            }
            read => read?,
        };
        let live = live.filter(|live| !item.is_namesake(live));
        if let Some(patch) = item.patch {
            return self.plan_patch(item, patch, live, pending).await;
        }
        let is_going = live.as_ref().is_some_and(is_terminating);
        if item.verb.creates() && self.is_a_finished_job(item, live.as_ref()).await? {
            return Ok(Plan::KEEP);
        }
        let redefined = self
            .bundle
            .definition_of(item)
            .is_some_and(|own| pending.definitions.contains(&own.key));
        match (item.verb, live) {
            (verb, None) if !verb.creates() => Ok(Plan::KEEP),
            (Verb::Delete, Some(live)) if item.uid.is_some() && self.peers.spares(&live) => {
                Ok(Plan::KEEP)
            }
            (Verb::Delete, Some(live)) if item.has_left_its_set(&live) => {
                let warning = item.warning("it is no longer in this set, and is not deleted.");
                Ok(Plan { warnings: vec![warning], ..Plan::KEEP })
            }
            (Verb::Delete, Some(live)) => {
                let uid = live.text("/metadata/uid").to_owned();
                let first = self
                    .progress
                    .deleted
                    .borrow_mut()
                    .entry(item.key.clone())
                    .or_insert(uid)
                    .clone();
                // A namesake of the object that this task found has replaced it, and is to stay.
                if live["metadata"]["uid"] != first {
                    Ok(Plan::KEEP)
                } else if is_going && !self.hastens(&live) {
                    self.plan_cascade(item, live).await
                } else {
                    self.plan_deletion(item, live).await
                }
            }
            (_, Some(live)) if item.edited(&live) == Some(Value::Null) => {
                self.plan_deletion(item, live).await
            }
            (_, Some(live)) if is_going && self.releases(item, &live) => {
                self.changes.warn(item.warning("it is being deleted, and loses a finalizer."));
                self.plan_update(item, live, pending).await
            }
            (verb, Some(live)) if is_going && verb.creates() => Err(going(item, &live)),
            (Verb::Create, Some(_)) => Ok(Plan::KEEP),
            (_, None) if redefined => self.preflight_creation(item, pending).await,
            (_, None) => self.plan_creation(item, pending).await,
            (_, Some(live)) if redefined => self.preflight_update(item, live).await,
            (_, Some(live)) => self.plan_update(item, live, pending).await,
        }
    }

    /// Whether an apply would take a finalizer off `live`, whose deletion may wait for just that.
    fn releases(&self, item: &Item<'_>, live: &Value) -> bool {
        let held = |object: &Value| object.list("/metadata/finalizers").len();
        matches!(item.verb, Verb::Apply) && held(&self.merged(item, live)) < held(live)
    }

    /// Whether a deletion would shorten the grace period of the terminating `live`.
    fn hastens(&self, live: &Value) -> bool {
        let shorter = 0..live.count("/metadata/deletionGracePeriodSeconds");
        self.settings.grace_period.is_some_and(|seconds| shorter.contains(&seconds))
    }

    async fn plan_creation(&self, item: &Item<'_>, pending: &Pending) -> Result<Plan, Failure> {
        self.check_token_account(item).await?;
        if !self.has_dry_run() {
            return self.preflight_creation(item, pending).await;
        }
        let (write, answer) = self.create(item, Write::Apply, Mode::DryRunOfNew).await?;
        match answer {
            Ok(_) => self.check_binding_to_own_role(item, pending).await?,
            // Another writer was first. Writing will find that out, and plan again.
            Err(refusal) if refusal.is_race() => {}
            Err(refusal) if pending.unblocks(&item.id, &refusal) => {
                return Ok(Plan::new(Step::Later, None));
            }
            Err(refusal) if refusal.lacks_dry_run() || self.awaits_own(item, &refusal, pending) => {
                return self.preflight_creation(item, pending).await;
            }
            Err(refusal) => return Err(self.explain(item, &refusal, &["create"]).await),
        }
        Ok(Plan::new(Step::Create(write), None))
    }

    /// Creates `item` by `first` or, where only an apply is refused, as kubectl would.
    pub async fn create(
        &self,
        item: &Item<'_>,
        first: Write,
        mode: Mode<'_>,
    ) -> Result<(Write, Answer), Failure> {
        if matches!(first, Write::Apply) && self.can_apply(item) {
            match self.send(item, None, &first, mode).await? {
                Err(refusal) if self.alone_sees(&refusal) => return Ok((first, Err(refusal))),
                // Not every aggregated API can create by a patch.
                Err(refusal) if matches!(refusal.code, 404 | 405 | 409) => {}
                Err(refusal) if refusal.may_be_applys_own() || refusal.is_denial() => {}
                answer => return Ok((first, answer)),
            }
        }
        Ok((Write::Post, self.send(item, None, &Write::Post, mode).await?))
    }

    /// Whether an apply found unknown fields, which any other write to this server would drop.
    pub fn alone_sees(&self, refusal: &Refusal) -> bool {
        self.release < STRICT_SINCE && refusal.finds_unknown_field()
    }

    /// A token Secret without its account would be created, and at once deleted by a controller.
    async fn check_token_account(&self, item: &Item<'_>) -> Result<(), Failure> {
        let secret = &item.desired.value;
        let account =
            secret["metadata"]["annotations"]["kubernetes.io/service-account.name"].as_str();
        let is_token = item.id.group_kind() == ("", "Secret")
            && secret["type"] == "kubernetes.io/service-account-token";
        let (true, Some(account), Some(namespace)) =
            (is_token, account, item.id.namespace.as_deref())
        else {
            return Ok(());
        };
        if self.settings.check_mode
            || self.bundle.find("", "ServiceAccount", Some(namespace), account).is_some()
        {
            return Ok(());
        }
        let path = ["api", "v1", "namespaces", namespace, "serviceaccounts", account];
        match self.client.find(&Request::new(Method::GET, path)).await {
            Ok(None) => Err(service_account_missing(namespace, account)),
            Err(failure) if is_about_the_server(&failure) => Err(failure),
            _ => Ok(()),
        }
    }
}

/// An object that is being deleted can be made again only when it is gone.
fn going(item: &Item<'_>, live: &Value) -> Failure {
    if item.tier == Tier::Namespaces {
        return namespace_terminating(&item.id.name, live).retry_until_deadline();
    }
    let msg = format!(
        "it is being deleted, and is held by the finalizers {:?}.",
        live.texts("/metadata/finalizers")
    );
    Failure::new(
        Cause::ObjectNotReady,
        msg,
        "Let its deletion finish. If it does not, check the controllers of those finalizers.",
    )
    .retry_until_deadline()
}
