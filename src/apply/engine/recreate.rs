//! Replacing an object whose immutable field differs, where that is asked for and safe.

use http::Method;
use serde_json::Value;

use super::dependents::storage_owners;
use super::item::Item;
use super::plan::{Plan, Step};
use super::write::{Mode, Write};
use super::{Engine, is_about_the_server};
use crate::apply::desired::{REVISION, invalid};
use crate::apply::immutable::forbids_change_by;
use crate::apply::order::is_built_in;
use crate::apply::ownership::DATA;
use crate::apply::protected::Protected;
use crate::apply::refusal::Refusal;
use crate::apply::removal::removed;
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id};
use crate::client::Request;
use crate::cluster::discovery::Query;
use crate::rbac::RBAC_GROUP;

/// Why `live` is never recreated, if it is not. A Node may be: its kubelet would do the same.
fn casualties(live: &Value) -> Option<&'static str> {
    Protected::of(live).filter(|kind| *kind != Protected::Node).map(Protected::casualties)
}

impl Engine<'_> {
    /// Whether `refusal` is for a change to a field that cannot be changed.
    pub async fn is_immutable(&self, item: &Item<'_>, refusal: &Refusal) -> Result<bool, Failure> {
        let group = item.resource.group();
        if is_built_in(group) || refusal.objections().next().is_none() {
            return Ok(refusal.is_immutable());
        }
        // What a rule with a message of its own demands shows only in the definition.
        let name = format!("{}.{group}", item.resource.plural);
        let path = ["apis", "apiextensions.k8s.io", "v1", "customresourcedefinitions", &name];
        let definition = match self.client.find(&Request::new(Method::GET, path)).await {
            Err(failure) if is_about_the_server(&failure) => return Err(failure),
            found => found.ok().flatten().unwrap_or_default(),
        };
        Ok(refusal.objections().any(|objection| forbids_change_by(objection, &definition["spec"])))
    }

    /// The failure for a change to an immutable field of `live`.
    pub fn immutable(&self, live: &Value, refusal: &Refusal) -> Failure {
        if let Some(casualties) = casualties(live) {
            return spared(refusal, casualties);
        }
        let how = self.settings.how_to_recreate;
        unchangeable(
            refusal,
            format!("Put the field back, or {how} to delete the object and create it again."),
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
        let may_replace = self.settings.recreate && casualties(&live).is_none();
        if let Some(objection) = objection.filter(|objection| {
            may_replace || (objection.is_invalid_anywhere() && !objection.is_allocated())
        }) {
            return Err(self.explain(item, &objection, &["delete", "create"]).await);
        }
        if !may_replace {
            return Err(self.immutable(&live, refusal));
        }
        if self.binds_the_user(&live).await {
            return Err(spared(refusal, "rights of the user who would have to create it again"));
        }
        self.check_deletion(item, &live).await?;
        self.check_addresses(item, &live).await?;
        let owners = storage_owners(self.client, item.id.namespace.as_deref()).await;
        if let Some(storage) = owners.map_err(unsure)?.get(live.text("/metadata/uid")) {
            return Err(spared(refusal, &storage.to_string()));
        }
        let merged = self.merged(item, &live);
        let after = self.replacement(item, &merged).await?;
        let applied = removed(&live, &merged);
        let mut plan = self.plan_with_losses(item, Step::Recreate, live, &after);
        let is_anothers = |path: &&String| !applied.contains(path) && !path.ends_with(REVISION);
        let others = Vec::from_iter(plan.removed.iter().filter(is_anothers).map(String::as_str));
        if !others.is_empty() && item.edit().is_none() {
            let text = format!(
                "recreating it drops what no apply named: {}. Add that to the manifest to keep it.",
                others.join(", ")
            );
            plan.warnings.push(item.warning(&text));
        }
        Ok(plan)
    }

    async fn binds_the_user(&self, live: &Value) -> bool {
        let subjects = live.list("/subjects");
        if Id::of(live).group_kind().0 != RBAC_GROUP || subjects.is_empty() {
            return false;
        }
        let user = self.reviewer.user().await;
        subjects.iter().any(|subject| match (subject.text("/kind"), subject.text("/name")) {
            ("ServiceAccount", name) => {
                let namespace = subject["namespace"].as_str();
                let namespace = namespace.unwrap_or(live.text("/metadata/namespace"));
                user == format!("system:serviceaccount:{namespace}:{name}")
            }
            (kind, name) => kind == "User" && name == user,
        })
    }

    /// Fails if a Service asks for another's address, which a dry run does not notice.
    async fn check_addresses(&self, item: &Item<'_>, live: &Value) -> Result<(), Failure> {
        let mut new = addresses(&item.desired.value);
        new.retain(|address| *address != "None" && !addresses(live).contains(address));
        if item.id.group_kind() != ("", "Service") || new.is_empty() {
            return Ok(());
        }
        let holder = |other: Value| {
            let address = new.iter().find(|it| addresses(&other).contains(it))?;
            Some(format!("the address {address} is already allocated, to {}.", Id::of(&other)))
        };
        let within = |namespace| Query::new((*item.resource).clone(), namespace);
        let (mut taken, _) = match within(None).list(self.client, holder).await {
            Err(failure) if failure.cause == Cause::Forbidden => {
                within(item.id.namespace.as_deref()).list(self.client, holder).await?
            }
            listed => listed?,
        };
        taken.pop().map_or(Ok(()), |why| Err(invalid(why)))
    }

    /// What the object that replaces the live one will have, by a dry run under a free name.
    async fn replacement(&self, item: &Item<'_>, merged: &Value) -> Result<Value, Failure> {
        let (mut desired, mut id) = (item.desired.clone(), item.id.clone());
        id.name += "-new";
        desired.value["metadata"]["name"] = id.name.as_str().into();
        let twin = Item { desired: &desired, id, ..item.clone() };
        if self.has_dry_run()
            && let Ok(made) = self.send(&twin, None, &Write::Post, Mode::DryRun).await?
        {
            return Ok(made);
        }
        let mut estimate = merged.clone();
        DATA.into_iter().for_each(|map| estimate[map] = item.desired.value[map].clone());
        Ok(estimate)
    }
}

fn addresses(service: &Value) -> Vec<&str> {
    let all = service.texts("/spec/clusterIPs").into_iter();
    all.chain(service["spec"]["clusterIP"].as_str()).collect()
}

fn unchangeable(refusal: &Refusal, fix: String) -> Failure {
    Failure::new(Cause::ImmutableField, format!("{}.", refusal.message.trim_end_matches('.')), fix)
}

fn spared(refusal: &Refusal, casualties: &str) -> Failure {
    unchangeable(
        refusal,
        format!(
            "Put the field back, or give the object a new name. Muster never recreates it: that would delete {casualties}."
        ),
    )
}

/// A user who may not look for claims cannot know that there is none.
fn unsure(mut failure: Failure) -> Failure {
    if failure.cause == Cause::Forbidden {
        failure.msg.insert_str(
            0,
            "it is not recreated without knowing that no claim would be deleted with it: ",
        );
    }
    failure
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
