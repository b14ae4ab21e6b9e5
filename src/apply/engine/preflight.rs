//! Checks for an object that cannot have a dry run yet, because the job itself has still to
//! write its namespace, its kind, or something that it names.

use serde_json::Value;

use super::Engine;
use super::item::Item;
use super::pending::Pending;
use super::plan::{Plan, Step};
use super::write::{Mode, Write};
use crate::apply::desired::{Desired, invalid};
use crate::apply::refusal::Refusal;
use crate::apply::{mistyped, schema};
use crate::base::failure::Failure;
use crate::base::object::{Fields, remove};
use crate::rbac::RBAC_GROUP;

/// The namespace in which an object is tried when its own does not exist. It cannot be deleted.
const STAND_IN: &str = "default";

/// What admission looks up for a Pod: the field that names it, its group and its kind.
const POD_NEEDS: [(&str, &str, &str); 3] = [
    ("/spec/serviceAccountName", "", "ServiceAccount"),
    ("/spec/priorityClassName", "scheduling.k8s.io", "PriorityClass"),
    ("/spec/runtimeClassName", "node.k8s.io", "RuntimeClass"),
];

impl Engine<'_> {
    /// Whether `refusal` is only for the lack of something that an earlier tier will write.
    pub fn awaits_own(&self, item: &Item<'_>, refusal: &Refusal, pending: &Pending) -> bool {
        let object = &item.desired.value;
        let is_own = |&(pointer, group, kind): &(&str, &str, &str)| {
            let name = object.pointer(pointer).and_then(Value::as_str).unwrap_or("default");
            let namespace = item.id.namespace.as_deref().filter(|_| group.is_empty());
            refusal.says(name) && self.bundle.find(group, kind, namespace, name).is_some()
        };
        let is_missing = refusal.says("not found") || refusal.says("was found");
        let names_own = match item.id.group_kind() {
            ("", "Pod") => is_missing && POD_NEEDS.iter().any(is_own),
            (RBAC_GROUP, _) => {
                (is_missing || refusal.is_escalation()) && self.own_role(item).is_some()
            }
            _ => false,
        };
        pending.unblocks(&item.id, refusal)
            || (pending.before_writing && (names_own || self.is_own_webhook(refusal)))
    }

    /// Whether a dead webhook is one of the job's, which may be about to fix or remove it.
    pub fn is_own_webhook(&self, refusal: &Refusal) -> bool {
        let mut hooks =
            self.bundle.items.iter().flat_map(|item| item.desired.value.list("/webhooks"));
        refusal.says("failed calling webhook")
            && hooks.any(|hook| refusal.says(&format!("webhook {}", hook["name"])))
    }

    pub async fn preflight_creation(
        &self,
        item: &Item<'_>,
        pending: &Pending,
    ) -> Result<Plan, Failure> {
        let definition = self
            .bundle
            .definition_of(item)
            .filter(|own| !item.served || pending.definitions.contains(&own.key));
        let mut write = Write::Apply;
        match definition {
            Some(definition) => check_schema(definition, item)?,
            None if !item.served => return Ok(Plan::new(Step::Later, None)),
            None if self.has_dry_run() => write = self.try_elsewhere(item).await?,
            None => {}
        }
        self.check_rights(item, &["get", "create"]).await?;
        Ok(Plan::new(Step::Create(write), None))
    }

    pub async fn preflight_update(&self, item: &Item<'_>, live: Value) -> Result<Plan, Failure> {
        let merged = self.merged(item, &live);
        if item.same(&live, &merged) {
            return Ok(Plan::KEEP);
        }
        if let Some(definition) = self.bundle.definition_of(item) {
            check_schema(definition, item)?;
        }
        self.check_rights(item, &["patch"]).await?;
        self.settle_update(item, Step::Later, live, merged)
    }

    /// Has the server validate a likeness of `item` that needs nothing of the job's.
    ///
    /// Only what would hold in any namespace counts: quotas and policies differ between them.
    async fn try_elsewhere(&self, item: &Item<'_>) -> Result<Write, Failure> {
        let mut value = item.desired.value.clone();
        if item.id.group_kind() == ("", "Pod") {
            POD_NEEDS.iter().for_each(|(pointer, ..)| drop(remove(&mut value, pointer)));
        }
        let desired = Desired { origin: item.desired.origin.clone(), value };
        let mut likeness = Item { desired: &desired, ..item.clone() };
        likeness.id.namespace = item.id.namespace.as_ref().map(|_| STAND_IN.to_owned());
        let (write, answer) = self.create(&likeness, Write::Apply, Mode::DryRunOfNew).await?;
        match answer {
            Err(refusal) if refusal.is_invalid_anywhere() => {
                Err(refusal.failure(self.client.target()))
            }
            // A ClusterRole that the user may not bind there cannot be bound in a new namespace.
            Err(refusal)
                if refusal.is_escalation()
                    && item.desired.value["roleRef"]["kind"] == "ClusterRole"
                    && self.own_role(item).is_none() =>
            {
                Err(self.explain(item, &refusal, &["create"]).await)
            }
            Err(_) => Ok(Write::Apply),
            Ok(_) => Ok(write),
        }
    }
}

fn check_schema(definition: &Item<'_>, item: &Item<'_>) -> Result<(), Failure> {
    let body = item.body(None);
    let faults = schema::faults(&definition.desired.value, &body);
    if faults.is_empty() {
        return Ok(());
    }
    let said =
        format!("by the definition at {}, {}.", definition.desired.origin, faults.join(", "));
    match mistyped::find(&said, || body) {
        found if found.is_empty() => Err(invalid(said)),
        found => {
            let failure = mistyped::failure(&found);
            Err(Failure { msg: format!("{said} {}", failure.msg), ..failure })
        }
    }
}
