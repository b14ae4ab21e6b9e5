//! Finding live objects as `kubectl get` does.

use http::Method;
use serde_json::json;

use super::call::{Call, Selection, Verb};
use crate::base::failure::{Cause, Failure, Retry};
use crate::base::object::{Fields, Id};
use crate::client::{Client, Request};
use crate::cluster::discovery::{self, Query, Resource};
use crate::manifest::{Manifest, Origin, Read};

/// Bare manifests for the objects that `selection` matches now.
pub async fn matching(
    client: &Client,
    call: &Call,
    selection: &Selection<'_>,
) -> Result<Vec<Manifest>, Failure> {
    // `all` is --all-namespaces in a question, but in a deletion --all of one namespace.
    let everywhere = call.all && call.verb() == Verb::Get;
    let namespace = (!everywhere).then(|| namespace(client, call));
    let mut resources = Vec::new();
    for kind in &selection.kinds {
        resources.extend(resolve(client, kind).await?);
    }
    let mut found = Vec::new();
    for resource in resources {
        let mut query = Query::new(resource, namespace);
        query.labels.extend((!call.label.is_empty()).then(|| call.label.clone()));
        match selection.name {
            None => found.extend(query.list(client, |live| Some(bare(Id::of(&live)))).await?.0),
            Some(_) if everywhere && query.resource.namespaced => {
                return Err(Failure::arguments(
                    "all does not go with the name of a namespaced object.",
                ));
            }
            Some(name) => match query.get(client, name).await? {
                Some(live) => found.push(bare(Id::of(&live))),
                None if call.verb() == Verb::Get => return Ok(Vec::new()),
                None => {}
            },
        }
    }
    Ok(found)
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

/// The kind that `word` names or, failing that, the kinds of a category such as `all`.
async fn resolve(client: &Client, word: &str) -> Result<Vec<Resource>, Failure> {
    let missing = match discovery::find(client, word, None).await {
        Err(failure) if failure.cause == Cause::ApiMissing => failure,
        found => return Ok(vec![found?]),
    };
    let mut members: Vec<Resource> = Vec::new();
    for version in [vec!["v1".to_owned()], discovery::api_versions(client).await?].concat() {
        let root = if version == "v1" { "api" } else { "apis" };
        let request = Request::new(Method::GET, [root].into_iter().chain(version.split('/')));
        let response = client.send(&request).await?;
        // As in kubectl, an aggregated API that is down has no kinds.
        if matches!(response.code, 404 | 503) {
            continue;
        }
        let listed = client.object(&response)?;
        let entries = listed.list("/resources").iter();
        for entry in entries.filter(|entry| entry.texts("/categories").contains(&word)) {
            let member = discovery::find(client, entry.text("/name"), Some(&version)).await?;
            if !members.iter().any(|own| (own.group(), &own.kind) == (member.group(), &member.kind))
            {
                members.push(member);
            }
        }
    }
    // A kind that a ready server lacks has no objects, so it is not waited for.
    if members.is_empty() { Err(Failure { retry: Retry::Never, ..missing }) } else { Ok(members) }
}
