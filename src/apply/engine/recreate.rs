//! Replacing an object whose immutable field differs, where that is asked for and safe.

use serde_json::Value;

use super::Engine;
use super::item::Item;
use super::plan::{Plan, Step};
use super::write::{Mode, Write};
use crate::apply::refusal::Refusal;
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id};

/// What deleting an object would destroy along with it.
fn casualties(id: &Id, live: &Value) -> Option<&'static str> {
    match id.group_kind() {
        ("", "Namespace") | ("project.openshift.io", "Project") => Some("everything in it"),
        ("apiextensions.k8s.io", _) => Some("every object of its kind"),
        ("", "PersistentVolume" | "PersistentVolumeClaim") => Some("the volume's data"),
        ("apps", "StatefulSet")
            if live.text("/spec/persistentVolumeClaimRetentionPolicy/whenDeleted") == "Delete" =>
        {
            Some("its claims")
        }
        _ => None,
    }
}

impl Engine<'_> {
    /// The failure for a change to an immutable field of `live`.
    pub fn immutable(&self, id: &Id, live: &Value, refusal: &Refusal) -> Failure {
        let fix = match casualties(id, live) {
            Some(casualties) => format!(
                "Put the field back, or give the object a new name. Muster never recreates it: that would delete {casualties}."
            ),
            None => format!(
                "Put the field back, or {} to delete the object and create it again.",
                self.settings.how_to_recreate
            ),
        };
        Failure::new(
            Cause::ImmutableField,
            format!("{}.", refusal.message.trim_end_matches('.')),
            fix,
        )
    }

    pub async fn plan_recreation(
        &self,
        item: &Item<'_>,
        live: Value,
        refusal: &Refusal,
    ) -> Result<Plan, Failure> {
        // A create is validated and admitted before the server sees that the name is taken, so
        // this shows whether the replacement would be accepted while the original is still there.
        let mode = if self.has_dry_run() { Mode::DryRun } else { Mode::IfAt(None) };
        let objection = match self.send(item, None, &Write::Post, mode).await? {
            Err(objection)
                if !objection.is_race() && !takes_own_address(&objection, item, &live) =>
            {
                Some(objection)
            }
            _ => None,
        };
        let may_replace = self.settings.recreate && casualties(&item.id, &live).is_none();
        if let Some(objection) = objection.filter(|objection| {
            may_replace || (objection.is_invalid_anywhere() && !objection.is_allocated())
        }) {
            return Err(self.explain(item, &objection, &["delete", "create"]).await);
        }
        if !may_replace {
            return Err(self.immutable(&item.id, &live, refusal));
        }
        self.check_deletion(item, &live).await?;
        Ok(Plan::new(Step::Recreate, Some(live)))
    }
}

/// Whether a Service is refused only an address or port that its own deletion will free.
fn takes_own_address(objection: &Refusal, item: &Item<'_>, live: &Value) -> bool {
    let ports = live.list("/spec/ports").iter().map(|port| &port["nodePort"]);
    let addresses = [&live["spec"]["clusterIP"], &item.desired.value["spec"]["clusterIP"]];
    let is_own_port = ports
        .filter(|port| port.is_number())
        .any(|port| objection.says(&format!("Invalid value: {port}:")));
    objection.is_allocated()
        && (is_own_port || (objection.says("clusterIP") && addresses[0] == addresses[1]))
}
