//! Giving a role or an SCC to one subject and taking it away, as `oc adm policy` does.

use serde_json::{Value, json};

use crate::base::object::Fields;
use crate::rbac::RBAC_GROUP;

/// The `apiVersion` of roles and bindings.
pub const RBAC: &str = "rbac.authorization.k8s.io/v1";
/// A binding with this set to false is kept even when empty, or the server would restore it.
const AUTOUPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";

/// The subject for a user's name, which may be a service account's.
pub fn user(name: &str) -> Value {
    match name.split(':').collect::<Vec<_>>()[..] {
        ["system", "serviceaccount", namespace, name]
            if !namespace.is_empty() && !name.is_empty() =>
        {
            json!({"kind": "ServiceAccount", "namespace": namespace, "name": name})
        }
        _ => json!({"apiGroup": RBAC_GROUP, "kind": "User", "name": name}),
    }
}

/// The subject for a group's name.
pub fn group(name: &str) -> Value {
    json!({"apiGroup": RBAC_GROUP, "kind": "Group", "name": name})
}

/// A role, and a subject who is to have it.
pub struct Grant {
    /// `None` for the whole cluster.
    pub namespace: Option<String>,
    /// `Role` or `ClusterRole`.
    pub role_kind: &'static str,
    /// The role's name.
    pub role: String,
    /// From [`user`] or [`group`].
    pub subject: Value,
    /// The one binding to look at, if not all of them.
    pub binding: Option<String>,
}

impl Grant {
    /// The kind of its bindings.
    pub fn binding_kind(&self) -> &'static str {
        if self.namespace.is_some() { "RoleBinding" } else { "ClusterRoleBinding" }
    }

    /// A binding called `name` that makes this grant and no other.
    pub fn binding(&self, name: &str) -> Value {
        json!({
            "apiVersion": RBAC,
            "kind": self.binding_kind(),
            "metadata": {"name": name, "namespace": self.namespace},
            "roleRef": {"apiGroup": RBAC_GROUP, "kind": self.role_kind, "name": self.role},
            "subjects": [self.subject],
        })
    }

    /// Whether `binding` is for this role.
    pub fn fits(&self, binding: &Value) -> bool {
        binding["roleRef"]["kind"] == self.role_kind && binding["roleRef"]["name"] == *self.role
    }

    /// Whether `binding` makes this grant.
    pub fn is_made_by(&self, binding: &Value) -> bool {
        self.fits(binding)
            && binding.list("/subjects").iter().any(|own| is(own, &self.subject, binding))
    }

    /// The name for a new binding beside `others`: the role's, or else that with `-0`, `-1`, ...
    pub fn free_name(&self, others: &[Value]) -> String {
        let numbered = (0..others.len()).map(|number| format!("{}-{number}", self.role));
        let is_free =
            |name: &String| others.iter().all(|other| other.text("/metadata/name") != name);
        [self.role.clone()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }
}

/// Whether a subject of `binding` is `subject`, however it is spelled.
fn is(own: &Value, subject: &Value, binding: &Value) -> bool {
    let own = if own["kind"] == "User" { user(own.text("/name")) } else { own.clone() };
    let namespace = own["namespace"].as_str().unwrap_or(binding.text("/metadata/namespace"));
    own["kind"] == subject["kind"]
        && own["name"] == subject["name"]
        && (own["kind"] != "ServiceAccount" || subject["namespace"] == namespace)
}

/// The binding with the subject of `wanted`, unless it is for another role.
pub fn bind(live: &Value, wanted: &Value) -> Value {
    let (mut revised, subject) = (live.clone(), &wanted["subjects"][0]);
    let subjects = live.list("/subjects");
    if live["roleRef"] == wanted["roleRef"] && !subjects.iter().any(|own| is(own, subject, live)) {
        revised["subjects"] = subjects.iter().chain([subject]).cloned().collect();
    }
    revised
}

/// The binding without the subject of `wanted`, or null if that was its last.
pub fn unbind(live: &Value, wanted: &Value) -> Value {
    let subjects = live.list("/subjects");
    let kept: Vec<&Value> =
        subjects.iter().filter(|own| !is(own, &wanted["subjects"][0], live)).collect();
    let mut revised = live.clone();
    if live["roleRef"] != wanted["roleRef"] || kept.len() == subjects.len() {
        return revised;
    }
    if kept.is_empty() && live["metadata"]["annotations"][AUTOUPDATE] != "false" {
        return Value::Null;
    }
    revised["subjects"] = json!(kept);
    revised
}

/// The SCC with the `users` and `groups` of `wanted`.
pub fn admit(live: &Value, wanted: &Value) -> Value {
    super::revise::append(live, wanted, &["users", "groups"])
}

/// The SCC without the `users` and `groups` of `wanted`.
pub fn expel(live: &Value, wanted: &Value) -> Value {
    let mut revised = live.clone();
    for field in ["users", "groups"] {
        if let (Some(Value::Array(names)), Value::Array(going)) =
            (revised.get_mut(field), &wanted[field])
        {
            names.retain(|name| !going.contains(name));
        }
    }
    revised
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(subject: Value) -> Grant {
        let namespace = Some("logs".to_owned());
        Grant { namespace, role_kind: "ClusterRole", role: "view".into(), subject, binding: None }
    }

    #[test]
    fn an_account_is_recognised_in_each_of_its_spellings() {
        let grant = grant(user("system:serviceaccount:logs:agent"));
        for (subject, expected) in [
            (json!({"kind": "ServiceAccount", "name": "agent"}), true),
            (json!({"kind": "User", "name": "system:serviceaccount:logs:agent"}), true),
            (json!({"kind": "ServiceAccount", "name": "agent", "namespace": "other"}), false),
            (json!({"kind": "User", "name": "agent"}), false),
        ] {
            let mut binding = grant.binding("b");
            binding["subjects"] = json!([subject]);
            assert_eq!(grant.is_made_by(&binding), expected, "{binding}");
        }
    }

    #[test]
    fn a_new_binding_takes_the_first_free_name() {
        let grant = grant(user("alice"));
        assert_eq!(grant.free_name(&[]), "view");
        assert_eq!(grant.free_name(&["view", "view-0"].map(|name| grant.binding(name))), "view-1");
    }

    #[test]
    fn a_namesake_for_another_role_is_never_joined() {
        let mut other = grant(user("bob")).binding("view");
        other["roleRef"]["name"] = "admin".into();
        assert_eq!(bind(&other, &grant(user("alice")).binding("view")), other);
    }

    #[test]
    fn a_binding_goes_with_its_last_subject_unless_it_is_protected() {
        let mut binding = grant(group("ops")).binding("view");
        assert_eq!(unbind(&binding, &binding), Value::Null);
        binding["metadata"]["annotations"] = json!({AUTOUPDATE: "false"});
        assert_eq!(unbind(&binding, &binding)["subjects"], json!([]));
    }
}
