//! Other sets, whose members would go with a Namespace or a CRD.

use serde_json::Value;

use super::set::{ID, Scope, Set};
use crate::apply::protected::Protected;
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id};
use crate::client::Client;
use crate::cluster::discovery::{Catalog, Query};

/// The parent of a set beside `own` that may have members in the Namespace, or of the CRD, `live`.
///
/// A user who may not list parents across the cluster is told of none.
pub async fn reaching_into(
    client: &Client,
    own: &Set,
    live: &Value,
) -> Result<Option<Id>, Failure> {
    let kind = match Protected::of(live) {
        Some(Protected::Namespace) => None,
        Some(Protected::CustomResourceDefinition) => {
            Some(format!("{}.{}", live.text("/spec/names/kind"), live.text("/spec/group")))
        }
        _ => return Ok(None),
    };
    let name = live.text("/metadata/name");
    let reaches = |parent: Value| {
        let (id, scope) = (Id::of(&parent), Scope::of(&parent));
        let is_in_scope = match &kind {
            Some(kind) => scope.kinds.contains(kind),
            None => id.namespace.as_deref() == Some(name) || scope.namespaces.contains(name),
        };
        is_in_scope.then_some(id)
    };
    let catalog = Catalog::new(client, Some("v1"));
    for parents in ["Secret", "ConfigMap"] {
        let labels = vec![ID.to_owned(), format!("{ID}!={}", own.id)];
        let query = Query { labels, ..Query::new(catalog.kind(parents).await?, None) };
        match query.list(client, reaches).await {
            Ok((mut found, _)) if !found.is_empty() => return Ok(found.pop()),
            Err(failure) if failure.cause != Cause::Forbidden => return Err(failure),
            _ => {}
        }
    }
    Ok(None)
}
