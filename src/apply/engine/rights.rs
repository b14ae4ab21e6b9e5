//! Finds every right that the user lacks for an object, and says what would grant them.

use http::Method;
use serde_json::{Value, json};

use super::Engine;
use super::item::Item;
use super::pending::Pending;
use crate::apply::refusal::Refusal;
use crate::apply::{Action, Verb};
use crate::base::failure::{Cause, Evidence, Failure};
use crate::base::object::Fields;
use crate::client::Request;
use crate::client::diagnosis::{answer, credentials};
use crate::rbac::{RBAC_GROUP, Right, describe, grant};
use crate::wait::namespace_missing;

const ASK: &str = "Use credentials with more rights, or have an administrator apply";

impl<'a> Engine<'a> {
    /// Checks, without a dry run, that the user may do `verbs` to `item` and hand on what it grants.
    pub async fn check_rights(&self, item: &Item<'_>, verbs: &[&str]) -> Result<(), Failure> {
        let mut denied = Vec::new();
        for verb in verbs {
            if !self.reviewer.allows(&item.right(verb)).await? {
                denied.push(Right { name: None, ..item.right(verb) });
            }
        }
        let has_manifest = !item.verb.deletes() && item.patch.is_none();
        let not_held = if has_manifest { self.not_held(item).await? } else { Vec::new() };
        if denied.is_empty() && not_held.is_empty() {
            Ok(())
        } else {
            Err(self.lacking(denied, not_held).await)
        }
    }

    /// A dry run judges a binding by its role as it is now, and the job may be about to widen it.
    pub async fn check_binding_to_own_role(
        &self,
        item: &Item<'_>,
        pending: &Pending,
    ) -> Result<(), Failure> {
        if pending.before_writing && self.own_role(item).is_some() {
            self.check_rights(item, &[]).await
        } else {
            Ok(())
        }
    }

    /// The failure for `refusal` of a write that needs `verbs`.
    pub async fn explain(&self, item: &Item<'_>, refusal: &Refusal, verbs: &[&str]) -> Failure {
        let namespace = item.id.namespace.as_deref();
        if refusal.is_escalation() {
            let mut listed = Right::all_listed(&refusal.message, namespace);
            if listed.is_empty() {
                listed =
                    everything().iter().flat_map(|rule| Right::all_in(rule, namespace)).collect();
            }
            return self.lacking(Vec::new(), listed).await;
        }
        if refusal.is_denial()
            && let Err(failure) = self.check_rights(item, verbs).await
        {
            return failure;
        }
        match namespace {
            Some(name) if refusal.says(&format!("namespaces \"{name}\" not found")) => {
                namespace_missing(name)
            }
            _ if refusal.code == 404 && item.desired.value["roleRef"].is_object() => {
                self.unbindable(item).await
            }
            _ if item.verb.deletes() => {
                let mut failure = refusal.failure(self.client.target());
                if failure.cause == Cause::InvalidManifest {
                    failure.msg.insert_str(0, "it cannot be deleted: ");
                    "Change the policy or webhook that protects it.".clone_into(&mut failure.fix);
                }
                failure
            }
            _ if !refusal.mistyped().is_empty() => {
                refusal.failure_of_types(&self.all_mistyped(item, refusal).await)
            }
            // An object that exists, and whose manifest lacks what every such object has.
            _ if matches!(item.verb, Verb::Apply)
                && verbs != ["create"]
                && refusal.objections().any(|objection| objection.contains("Required value")) =>
            {
                let mut failure = refusal.failure(self.client.target());
                failure.fix += " To change only a part of an object, use kube_patch.";
                failure
            }
            _ => refusal.failure(self.client.target()),
        }
    }

    /// The job's own manifest for the role that the binding `item` names.
    pub fn own_role(&self, item: &Item<'_>) -> Option<&Item<'a>> {
        let role =
            item.desired.value.get("roleRef").filter(|_| item.resource.group() == RBAC_GROUP)?;
        let namespace = item.id.namespace.as_deref().filter(|_| role["kind"] == "Role");
        self.bundle.find(RBAC_GROUP, role.text("/kind"), namespace, role.text("/name"))
    }

    /// What a role or binding would grant beyond the user's own rights, which RBAC forbids.
    async fn not_held(&self, item: &Item<'_>) -> Result<Vec<Right>, Failure> {
        let object = &item.desired.value;
        let rules = match item.id.group_kind() {
            (RBAC_GROUP, "Role" | "ClusterRole")
                if !self.reviewer.allows(&item.right("escalate")).await? =>
            {
                rules_of(object)
            }
            (RBAC_GROUP, "RoleBinding" | "ClusterRoleBinding")
                if !self.reviewer.allows(&right_to_bind(item)).await? =>
            {
                self.bound_rules(item).await?
            }
            _ => return Ok(Vec::new()),
        };
        self.reviewer.not_held(&rules, item.id.namespace.as_deref()).await
    }

    /// The rules that a binding's role will have when the binding is written, if they can be read.
    async fn bound_rules(&self, item: &Item<'_>) -> Result<Vec<Value>, Failure> {
        let own = self.own_role(item).map(|own| rules_of(&own.desired.value));
        if let Some(rules) = own.clone().filter(|_| !matches!(item.verb, Verb::Create)) {
            return Ok(rules);
        }
        let bind = right_to_bind(item);
        let mut path = vec!["apis", RBAC_GROUP, "v1"];
        if let Some(namespace) = bind.namespace.as_deref().filter(|_| bind.resource == "roles") {
            path.extend(["namespaces", namespace]);
        }
        path.extend([&bind.resource, bind.name.as_deref().unwrap_or_default()]);
        match (self.client.find(&Request::new(Method::GET, path)).await, own) {
            (Ok(Some(role)), _) => Ok(role.list("/rules").to_vec()),
            (Ok(None), None) if !self.settings.check_mode => Err(self.unbindable(item).await),
            (Err(failure), _) if failure.cause != Cause::Forbidden => Err(failure),
            (_, own) => Ok(own.unwrap_or_default()),
        }
    }

    async fn unbindable(&self, item: &Item<'_>) -> Failure {
        let (user, role) = (self.reviewer.user().await, &item.desired.value["roleRef"]);
        let msg = format!(
            "the {} {} does not exist, and user {user:?} may bind only a role whose rights they hold.",
            role.text("/kind"),
            role.text("/name")
        );
        Failure::new(
            Cause::RbacEscalation,
            msg,
            "Check the role's name, or add the role to this task.",
        )
        .retry_briefly()
    }

    /// The failure for rights that the user may not use, and for those they may not hand on.
    pub async fn lacking(&self, denied: Vec<Right>, not_held: Vec<Right>) -> Failure {
        let user = self.reviewer.user().await;
        let may_not = (!denied.is_empty()).then(|| format!("may not {}", describe(&denied)));
        let escalates = (!not_held.is_empty())
            .then(|| format!("cannot grant rights that they do not hold: {}", describe(&not_held)));
        let said: Vec<String> = may_not.into_iter().chain(escalates).collect();
        let mut failure = answer::forbidden(
            self.client.target(),
            format!("user {user:?} {}.", said.join(", and ")),
        );
        failure.fix = "Grant the rights in `missing`.".to_owned();
        if denied.is_empty() {
            failure.cause = Cause::RbacEscalation;
        }
        failure.because(Evidence::Lacks([denied, not_held].concat()))
    }

    /// One failure for all `problems`, with one fix for those that are about missing rights.
    pub async fn gather(&self, problems: Vec<Failure>) -> Result<(), Failure> {
        let mut missing: Vec<Right> = problems.iter().flat_map(lacked).cloned().collect();
        missing.sort();
        missing.dedup();
        if missing.is_empty() {
            return Failure::gather(problems);
        }
        let user = self.reviewer.user().await;
        // A Role needs its namespace, which this task may have been going to create.
        let mut namespaces: Vec<&str> =
            missing.iter().filter_map(|right| right.namespace.as_deref()).collect();
        namespaces.dedup();
        namespaces.retain(|name| {
            self.bundle
                .find("", "Namespace", None, name)
                .is_some_and(|own| self.changes.latest(&own.key) != Some(Action::Created))
        });
        let namespace =
            |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        let rbac: Vec<Value> =
            namespaces.into_iter().map(namespace).chain(grant(user, &missing)).collect();

        let lines = Vec::from_iter(rbac.iter().map(Value::to_string)).join("\n");
        let spelt_out = format!("{ASK} this (it is in `rbac` too):\n{lines}");
        let brief = format!("{ASK} the objects in this result's `rbac`, which grant all of it.");
        let fix = |room| match () {
            () if credentials::awaits_binding(self.client.target()) => answer::UNBOUND_ADMIN,
            () if spelt_out.len() <= room => &spelt_out,
            () => &brief,
        };
        Failure::gather_with(problems, |it, room| (!lacked(it).is_empty()).then(|| fix(room)))
            .map_err(|all| all.with("user", user).with("missing", missing).with("rbac", rbac))
    }
}

fn lacked(problem: &Failure) -> &[Right] {
    match &problem.evidence {
        Evidence::Lacks(rights) => rights,
        _ => &[],
    }
}

fn right_to_bind(binding: &Item<'_>) -> Right {
    let role = &binding.desired.value["roleRef"];
    let resource = if role["kind"] == "Role" { "roles" } else { "clusterroles" };
    Right {
        resource: resource.to_owned(),
        name: Some(role.text("/name").to_owned()),
        ..binding.right("bind")
    }
}

/// An aggregated role can come to hold anything, so writing one takes every right.
fn rules_of(role: &Value) -> Vec<Value> {
    if role["aggregationRule"].is_object() { everything() } else { role.list("/rules").to_vec() }
}

fn everything() -> Vec<Value> {
    vec![
        json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}),
        json!({"nonResourceURLs": ["*"], "verbs": ["*"]}),
    ]
}
