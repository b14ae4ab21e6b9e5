//! All the rights that a set needs, so that one failure names those that its user lacks.

use super::set::{Scope, Set};
use super::survey::resource;
use crate::base::failure::{Cause, Evidence, Failure};
use crate::client::Client;
use crate::cluster::discovery::Catalog;
use crate::rbac::{Reviewer, Right, describe};

/// `failure`, or if it is for the lack of one right, a failure for all that `scope` needs.
pub async fn explain(client: &Client, set: &Set, scope: &Scope, failure: Failure) -> Failure {
    if failure.cause != Cause::Forbidden {
        return failure;
    }
    let reviewer = Reviewer::new(client);
    let mut missing = Vec::new();
    for right in needed(client, set, scope).await {
        if reviewer.allows(&right).await == Ok(false) {
            missing.push(Right { name: None, ..right });
        }
    }
    if missing.is_empty() {
        return failure;
    }
    let (name, user) = (&set.parent.name, reviewer.user().await);
    let msg = format!("The set {name}: user {user:?} may not {}.", describe(&missing));
    Failure { msg, ..failure }.because(Evidence::Lacks(missing))
}

/// The rights to keep the record, and to look for members of the kinds that the server has.
async fn needed(client: &Client, set: &Set, scope: &Scope) -> Vec<Right> {
    let mut rights = Vec::from(["get", "create", "patch"].map(|verb| set.right(verb)));
    let catalog = Catalog::new(client, None);
    for kind in &scope.kinds {
        let Ok(Some(resource)) = resource(&catalog, kind).await else { continue };
        let namespaces = scope.namespaces.iter().map(String::as_str).chain([set.namespace()]);
        rights.extend(namespaces.map(|namespace| Right {
            namespace: resource.namespaced.then(|| namespace.to_owned()),
            group: resource.group().to_owned(),
            resource: resource.plural.clone(),
            name: None,
            verb: "list".to_owned(),
        }));
    }
    rights.dedup();
    rights
}
