//! Finds storage that the garbage collector would delete along with an object.

use std::collections::{HashMap, HashSet};

use http::Method;
use serde_json::{Value, json};

use crate::apply::is_built_in;
use crate::base::failure::Failure;
use crate::base::object::{Fields, Id};
use crate::client::Client;
use crate::cluster::discovery::{self, Query, Resource};

/// By the uid of each object that owns a claim or a volume, through any chain of owners, one of those.
///
/// It holds for objects of the namespace `home`, or without one for those of the whole cluster.
/// Owners are not indexed, so the search goes up from each claim.
pub async fn storage_owners(
    client: &Client,
    home: Option<&str>,
) -> Result<HashMap<String, Id>, Failure> {
    // Only an object of the whole cluster can own a volume, a namespace or a definition.
    let reaches_everywhere = home.is_none();
    let kinds = discovery::resources(client, "v1").await?.unwrap_or_default();
    let stores = kinds.into_iter().filter(|resource| match resource.kind.as_str() {
        "PersistentVolumeClaim" => true,
        "PersistentVolume" => reaches_everywhere,
        _ => false,
    });
    let mut open = Vec::new();
    for resource in stores {
        let with_owners = |storage: Value| {
            let id = Id::of(&storage);
            let mut owners = storage.list("/metadata/ownerReferences").to_vec();
            if let Some(name) = id.namespace.as_ref().filter(|_| reaches_everywhere) {
                owners.push(json!({"apiVersion": "v1", "kind": "Namespace", "name": name}));
            }
            Some((id, owners))
        };
        open.extend(Query::new(resource, home).list(client, with_owners).await?.0);
    }
    let (mut owners, mut seen) = (HashMap::new(), HashSet::new());
    while let Some((storage, references)) = open.pop() {
        for reference in references {
            owners.entry(reference.text("/uid").to_owned()).or_insert_with(|| storage.clone());
            if seen.insert(reference.clone())
                && let Some((resource, owner)) =
                    owner(client, &reference, storage.namespace.as_deref()).await?
            {
                // A namespace or a definition is referred to without its uid.
                owners.entry(owner.text("/metadata/uid").to_owned()).or_insert(storage.clone());
                let mut above = owner.list("/metadata/ownerReferences").to_vec();
                if reaches_everywhere && !is_built_in(resource.group()) {
                    let name = format!("{}.{}", resource.plural, resource.group());
                    let (version, kind) = ("apiextensions.k8s.io/v1", "CustomResourceDefinition");
                    above.push(json!({"apiVersion": version, "kind": kind, "name": name}));
                }
                open.push((storage.clone(), above));
            }
        }
    }
    Ok(owners)
}

/// The object that `reference` names, for a dependent in `namespace`.
async fn owner(
    client: &Client,
    reference: &Value,
    namespace: Option<&str>,
) -> Result<Option<(Resource, Value)>, Failure> {
    let served = discovery::resources(client, reference.text("/apiVersion")).await?;
    match served.into_iter().flatten().find(|resource| reference["kind"] == resource.kind) {
        Some(resource) if namespace.is_some() || !resource.namespaced => {
            let name = reference.text("/name");
            let found = client.find(&resource.request(Method::GET, namespace, Some(name))).await?;
            Ok(found.map(|owner| (resource, owner)))
        }
        _ => Ok(None),
    }
}
