//! From a word that a user wrote to the kind that kubectl would take it for.

use std::cell::Cell;

use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::resource::{Entry, Naming, Resource};
use super::{entries, group_versions, missing};
use crate::base::failure::{Cause, Evidence, Failure, Retry};
use crate::base::object::{Fields, group_of};
use crate::client::{CONCURRENCY, Client, Request};

/// From 1.27 on, one answer has the kinds of all groups. Older servers list only the groups.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// One `apiVersion`, whose kinds are asked for at most once.
struct Api {
    version: String,
    entries: OnceCell<Result<Vec<Entry>, Failure>>,
    /// The server says that it does not answer.
    is_stale: bool,
}

impl Api {
    fn unasked(version: String) -> Self {
        Self { version, entries: OnceCell::new(), is_stale: false }
    }

    async fn entries(&self, client: &Client) -> Result<&[Entry], Failure> {
        let ask = async || Ok(entries(client, &self.version).await?.unwrap_or_default());
        self.entries.get_or_init(ask).await.as_deref().map_err(Failure::clone)
    }

    /// The kind that `word` names best.
    async fn search(&self, client: &Client, word: &str) -> Result<Option<Found>, Failure> {
        let entries = self.entries(client).await?.iter();
        let named = entries.filter_map(|entry| Some((entry.naming(word)?, &entry.resource)));
        Ok(named.min_by_key(|(naming, _)| *naming).map(|(naming, it)| (naming, it.clone())))
    }
}

type Found = (Naming, Resource);

/// A server's kinds at one moment. It asks for no more than the words that it is given need.
pub struct Catalog<'a> {
    client: &'a Client,
    /// The core API, or the only one to look in.
    first: Api,
    /// The others, in the server's order of preference.
    groups: OnceCell<Vec<Api>>,
    is_limited: bool,
}

impl<'a> Catalog<'a> {
    /// The kinds of `api_version`, or else of every API.
    pub fn new(client: &'a Client, api_version: Option<&str>) -> Self {
        Self {
            client,
            first: Api::unasked(api_version.unwrap_or("v1").to_owned()),
            groups: OnceCell::new_with(api_version.map(|_| Vec::new())),
            is_limited: api_version.is_some(),
        }
    }

    /// The kind called `kind`: `ConfigMap`, `cm`, `deploy.apps`, `jobs.v1.batch`.
    ///
    /// As in client-go, a kind's own name in any group beats a short name, even a core one.
    pub async fn kind(&self, kind: &str) -> Result<Resource, Failure> {
        let (word, qualifier) = kind.split_once('.').unwrap_or((kind, ""));
        let mut short = None;
        if self.is_limited || matches!(qualifier, "" | "v1" | "v1.") {
            match self.first.search(self.client, word).await? {
                Some((Naming::Short, found)) if qualifier.is_empty() => short = Some(found),
                Some((_, found)) => return Ok(found),
                None if self.is_limited => return Err(missing_from(&self.first.version, kind)),
                None => {}
            }
        }
        match (
            self.among_groups(word, &qualifier.to_ascii_lowercase(), short.is_some()).await,
            short,
        ) {
            (Ok(Some((Naming::Exact, found))), _) | (Ok(Some((_, found))), None) => Ok(found),
            (Ok(_), Some(short)) => Ok(short),
            (Err(failure), Some(short)) if is_out_of_reach(&failure) => Ok(short),
            (Ok(None), None) => Err(missing(kind)),
            // The kind may be in the group that gave no answer.
            (Err(mut failure), _) => {
                if failure.evidence == Evidence::ApiDown {
                    failure.msg =
                        format!("No API that answers has the kind {kind}. {}", failure.msg);
                }
                Err(failure)
            }
        }
    }

    /// As [`Self::kind`], but `word` may also be a category such as `all`.
    pub async fn kinds(&self, word: &str) -> Result<Vec<Resource>, Failure> {
        let unknown = match self.kind(word).await {
            Err(failure) if failure.cause == Cause::ApiMissing => failure,
            found => return Ok(vec![found?]),
        };
        let apis = [&self.first].into_iter().chain(self.groups().await?);
        let mut answers =
            stream::iter(apis).map(|api| api.entries(self.client)).buffered(CONCURRENCY);
        let mut members: Vec<Resource> = Vec::new();
        while let Some(answer) = answers.next().await {
            let entries = match answer {
                // As in kubectl, an aggregated API that is down has no kinds.
                Err(failure) if failure.evidence == Evidence::ApiDown => continue,
                entries => entries?,
            };
            for Entry { resource, categories, .. } in entries {
                if categories.iter().any(|category| category == word)
                    && !members.iter().any(|member| member.is_same_kind(resource))
                {
                    members.push(resource.clone());
                }
            }
        }
        if members.is_empty() { Err(unknown) } else { Ok(members) }
    }

    /// The best match outside the core group, which may have `word` as a short name.
    async fn among_groups(
        &self,
        word: &str,
        qualifier: &str,
        is_core_short_name: bool,
    ) -> Result<Option<Found>, Failure> {
        let mut apis: Vec<&Api> = self.groups().await?.iter().collect();
        apis.retain(|api| qualifies(&api.version, qualifier));
        apis.sort_by_key(|api| group_of(&api.version) != qualifier);
        let (stale, fresh): (Vec<&Api>, _) = apis.into_iter().partition(|api| api.is_stale);
        match self.best_in(&fresh, word, is_core_short_name).await? {
            None if !is_core_short_name => self.best_in(&stale, word, false).await,
            found => Ok(found),
        }
    }

    /// The first exact match in `apis`, or else the first short name.
    async fn best_in(
        &self,
        apis: &[&Api],
        word: &str,
        is_core_short_name: bool,
    ) -> Result<Option<Found>, Failure> {
        // Kubernetes does not name a kind of its own after one of its short names.
        let is_built_in_short_name = Cell::new(is_core_short_name);
        let worth_asking = apis.iter().filter(|api| {
            api.entries.initialized()
                || !(is_built_in_short_name.get() && is_reserved(&api.version))
        });
        let mut searches = stream::iter(worth_asking)
            .map(|api| api.search(self.client, word))
            .buffered(CONCURRENCY);
        let (mut short, mut out_of_reach, mut fault) = (None, None, None);
        while let Some(outcome) = searches.next().await {
            match outcome {
                Ok(exact @ Some((Naming::Exact, _))) => return Ok(exact),
                Ok(Some(found)) if short.is_none() => {
                    is_built_in_short_name.update(|is| is || !found.1.group().contains('.'));
                    short = Some(found);
                }
                Ok(_) => {}
                Err(failure) if is_out_of_reach(&failure) => out_of_reach = Some(failure),
                Err(failure) => fault = Some(failure),
            }
        }
        // A passing fault on the way must not hand the word to a short name.
        fault.or(out_of_reach.filter(|_| short.is_none())).map_or(Ok(short), Err)
    }

    async fn groups(&self) -> Result<&[Api], Failure> {
        let ask = async || {
            let listed = self.client.fetch(&Request::get("apis").accept(AGGREGATED)).await?;
            if listed["kind"] == "APIGroupDiscoveryList" {
                return Ok(listed.list("/items").iter().flat_map(aggregated).collect());
            }
            Ok(group_versions(self.client, &listed)?.into_iter().map(Api::unasked).collect())
        };
        self.groups.get_or_try_init(ask).await.map(Vec::as_slice)
    }
}

fn missing_from(api_version: &str, kind: &str) -> Failure {
    let mut failure = missing(&format!("{kind} in {api_version}"));
    if api_version == "v1" {
        failure.fix.insert_str(0, "v1 is the core group alone: leave api_version out. ");
        // Nothing can add a kind to that group.
        failure.retry = Retry::Never;
    }
    failure
}

/// The versions of one group in an `APIGroupDiscoveryList`.
fn aggregated(group: &Value) -> impl Iterator<Item = Api> {
    group.list("/versions").iter().map(|listed| {
        let version = format!("{}/{}", group.text("/metadata/name"), listed.text("/version"));
        let is_stale = listed["freshness"] == "Stale";
        let entries = Entry::all_aggregated(&version, listed.list("/resources"));
        Api { version, entries: OnceCell::new_with((!is_stale).then_some(Ok(entries))), is_stale }
    })
}

/// Whether an API's kinds cannot be had for now, so that kubectl would go on without them.
fn is_out_of_reach(failure: &Failure) -> bool {
    failure.evidence == Evidence::ApiDown || failure.cause == Cause::Forbidden
}

/// Whether only the Kubernetes project may define kinds in this API's group.
fn is_reserved(api_version: &str) -> bool {
    let group = group_of(api_version);
    !group.contains('.') || group.ends_with(".k8s.io")
}

/// Whether `qualifier` is this API's group, the start of it, or its `version.group`.
fn qualifies(api_version: &str, qualifier: &str) -> bool {
    let (group, version) = api_version.split_once('/').unwrap_or_default();
    qualifier.is_empty()
        || format!("{group}.").starts_with(&format!("{qualifier}."))
        || qualifier == format!("{version}.{group}")
}
