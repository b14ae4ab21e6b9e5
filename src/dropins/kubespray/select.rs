//! Finding live objects as `kubectl get` does.

use serde_json::json;

use super::call::{Call, Selection, Verb};
use crate::base::failure::{Cause, Failure, Retry};
use crate::base::object::Id;
use crate::client::Client;
use crate::cluster::discovery::{self, Query, Resource};
use crate::cluster::selector::{Scope, Selector};
use crate::manifest::{Manifest, Origin, Read};

/// Bare manifests for the objects that `selection` matches now.
pub async fn matching(
    client: &Client,
    call: &Call,
    selection: &Selection<'_>,
) -> Result<Vec<Manifest>, Failure> {
    // `all` is --all-namespaces in a question, but in a deletion --all of one namespace.
    let everywhere = call.all && call.verb() == Verb::Get;
    let selector = Selector {
        kinds: selection.kinds.iter().map(|&kind| kind.to_owned()).collect(),
        name: selection.name.map(String::from),
        scope: if everywhere {
            Scope::All
        } else {
            Scope::Namespace(namespace(client, call).into())
        },
        labels: Vec::from_iter((!call.label.is_empty()).then(|| call.label.clone())),
        ..Selector::default()
    };
    if call.verb() == Verb::Delete {
        selector.refuse_blanks()?;
    }
    let resources = selector.resources(client).await.map_err(|failure| match failure.cause {
        // A kind that a ready server lacks has no objects, so it is not waited for.
        Cause::ApiMissing => Failure { retry: Retry::Never, ..failure },
        _ => failure,
    })?;
    let is_named = selector.name.is_some();
    if is_named && everywhere && resources.iter().any(|resource| resource.namespaced) {
        return Err(Failure::arguments("all does not go with the name of a namespaced object."));
    }
    let found = selector.read(client, &resources, |live| bare(Id::of(&live))).await?;
    // `kubectl get` fails unless every kind has an object of that name.
    let is_partial = is_named && call.verb() == Verb::Get && found.len() < resources.len();
    Ok(if is_partial { Vec::new() } else { found })
}

/// Whether files hold objects, all of which exist.
pub async fn all_exist(client: &Client, call: &Call, read: &Read) -> Result<bool, Failure> {
    for id in read.manifests.iter().map(|manifest| Id::of(&manifest.value)) {
        let Some(resource) = served(client, &id).await? else { return Ok(false) };
        let namespace = id.namespace.as_deref().unwrap_or(namespace(client, call));
        if Query::new(resource, Some(namespace)).get(client, &id.name).await?.is_none() {
            return Ok(false);
        }
    }
    Ok(!read.manifests.is_empty())
}

/// A problem for each object that lives outside the call's namespace, which kubectl refuses.
pub async fn strays(client: &Client, call: &Call, read: &Read) -> Result<Vec<Failure>, Failure> {
    let mut problems = Vec::new();
    for manifest in read.manifests.iter().filter(|manifest| call.is_elsewhere(&manifest.value)) {
        let id = Id::of(&manifest.value);
        if served(client, &id).await?.is_some_and(|resource| resource.namespaced) {
            problems.push(manifest.origin.problem(
                Cause::InvalidManifest,
                format!("{id} is not in the task's namespace, {}.", namespace(client, call)),
                "Make the two agree, or leave one of them out.",
            ));
        }
    }
    Ok(problems)
}

fn namespace<'a>(client: &'a Client, call: &'a Call) -> &'a str {
    call.namespace.as_deref().unwrap_or(client.target().default_namespace())
}

fn bare(Id { api_version, kind, namespace, name }: Id) -> Manifest {
    let metadata = json!({"name": name, "namespace": namespace});
    Manifest {
        origin: Origin { file: "resource".to_owned(), line: None },
        value: json!({"apiVersion": api_version, "kind": kind, "metadata": metadata}),
    }
}

async fn served(client: &Client, id: &Id) -> Result<Option<Resource>, Failure> {
    match discovery::resources(client, id.api_version.trim_start_matches('/')).await {
        Err(failure) if failure.cause == Cause::ApiMissing => Ok(None),
        kinds => Ok(kinds?.into_iter().flatten().find(|resource| resource.kind == id.kind)),
    }
}
