//! Keeps a set from deleting what its own user needs in order to finish.

use serde_json::Value;

use super::set::Set;
use crate::base::failure::Failure;
use crate::base::object::Id;
use crate::client::Client;
use crate::rbac::{RBAC_GROUP, Reviewer, Right};

/// Takes out of `going` the user's own account, and the bindings and roles by which they may write
/// the record or delete accounts, bindings and roles.
pub async fn spare(client: &Client, set: &Set, going: &mut Vec<Value>) -> Result<Vec<Id>, Failure> {
    let is_about_access =
        |id: &Id| matches!(id.group_kind(), ("", "ServiceAccount") | (RBAC_GROUP, _));
    let deletions = going.iter().map(Id::of).filter(is_about_access);
    let mut needed = Vec::from_iter(deletions.map(|id| right_to_delete(&id)));
    if needed.is_empty() {
        return Ok(Vec::new());
    }
    needed.push(set.right("patch"));
    needed.sort();
    needed.dedup();
    let (reviewer, mut reasons) = (Reviewer::new(client), Vec::new());
    for right in needed {
        reasons.push((reviewer.reason(&right).await?, right.namespace));
    }
    let user = reviewer.user().await;
    let is_needed = |live: &mut Value| {
        let id = Id::of(live);
        is_account_of(user, &id)
            || reasons.iter().any(|(reason, namespace)| names(reason, namespace.as_deref(), &id))
    };
    Ok(going.extract_if(.., is_needed).map(|live| Id::of(&live)).collect())
}

/// The right to delete objects like `id`, whose plural is regular.
fn right_to_delete(id: &Id) -> Right {
    Right {
        namespace: id.namespace.clone(),
        group: id.group_kind().0.to_owned(),
        resource: format!("{}s", id.kind.to_lowercase()),
        name: None,
        verb: "delete".to_owned(),
    }
}

fn is_account_of(user: &str, id: &Id) -> bool {
    let namespace = id.namespace.as_deref().unwrap_or_default();
    id.group_kind() == ("", "ServiceAccount")
        && user == format!("system:serviceaccount:{namespace}:{}", id.name)
}

/// Whether `id` is in a `reason` such as `allowed by RoleBinding "b/ns" of Role "r" to User "u"`,
/// which was given for a right in `namespace`.
fn names(reason: &str, namespace: Option<&str>, id: &Id) -> bool {
    let name = &id.name;
    let words = match (id.group_kind(), id.namespace.as_deref()) {
        ((RBAC_GROUP, "ClusterRoleBinding"), _) => format!(r#"by ClusterRoleBinding "{name}""#),
        ((RBAC_GROUP, "RoleBinding"), Some(home)) => format!(r#"by RoleBinding "{name}/{home}""#),
        ((RBAC_GROUP, "ClusterRole"), _) => format!(r#"of ClusterRole "{name}""#),
        ((RBAC_GROUP, "Role"), home) if home == namespace => format!(r#"of Role "{name}""#),
        _ => return false,
    };
    reason.contains(&words)
}
