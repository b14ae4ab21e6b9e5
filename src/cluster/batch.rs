//! Reading many named objects of one kind by lists, where that is cheaper than a GET for each.
//!
//! A list is only a short cut. If it is refused, fails, or brings too much that nobody asked for,
//! it is given up without a word, and the caller reads what is still unknown one by one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::Value;

use super::discovery::Resource;
use super::query::{Page, Query};
use crate::base::object::{Fields, Id, Key};
use crate::base::packed::Packed;
use crate::base::secret;
use crate::client::{CONCURRENCY, Client, Request};
use crate::yaml::json;

/// Fewer objects than this are read one by one.
const FEWEST: usize = 10;
/// Objects in more namespaces than this are first looked for in one list of the whole cluster.
const MOST_NAMESPACES: usize = 4;
/// How many other objects a list may pass over for each that is wanted, and how many bytes of them.
const OTHERS_EACH: usize = 4;
const OTHER_BYTES_EACH: usize = 16 << 10;
const PAGE: usize = 250;
/// A page whose objects are bigger than this, on average, is not read to its end.
const MOST_BYTES_EACH: usize = 32 << 10;
const PAGE_LIMIT: Duration = Duration::from_secs(10);
/// How many Secrets of others a field selector may name, to keep them out of a list.
const MOST_EXCLUDED: usize = 50;
const AS_TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

/// What lists have shown of some objects. `None` is one that does not exist.
pub type Listed = HashMap<Key, Option<Packed>>;

/// Those of `wanted`, all of the kind `resource`, about which lists can tell.
pub async fn read(client: &Client, resource: &Resource, wanted: &[&Id]) -> Listed {
    let by_namespace = |listed: &Listed| {
        let mut groups = BTreeMap::<_, Vec<&Id>>::new();
        for id in wanted.iter().filter(|id| !listed.contains_key(&id.key())) {
            groups.entry(id.namespace.as_deref()).or_default().push(id);
        }
        groups
    };
    let mut listed = Listed::new();
    if by_namespace(&listed).len() > MOST_NAMESPACES && !are_secret(wanted) {
        listed = list(client, Query::new(resource.clone(), None), wanted).await;
    }
    let lists = stream::iter(by_namespace(&listed)).map(async |(namespace, wanted)| {
        list(client, Query::new(resource.clone(), namespace), &wanted).await
    });
    listed.extend(lists.buffer_unordered(CONCURRENCY).concat().await);
    listed
}

fn are_secret(wanted: &[&Id]) -> bool {
    wanted.iter().any(|id| !secret::fields(id).is_empty())
}

async fn list(client: &Client, query: Query, wanted: &[&Id]) -> Listed {
    let mut listed = Listed::new();
    if wanted.len() >= FEWEST && page_through(client, query, wanted, &mut listed).await.is_some() {
        wanted.iter().for_each(|id| _ = listed.entry(id.key()).or_default());
    }
    listed
}

/// Adds to `listed` each of `wanted` that it comes across. `Some` shows that there are no more.
async fn page_through(
    client: &Client,
    mut query: Query,
    wanted: &[&Id],
    listed: &mut Listed,
) -> Option<()> {
    if are_secret(wanted) {
        query = without_others(client, query, wanted).await?;
    }
    let keys: HashSet<Key> = wanted.iter().map(|id| id.key()).collect();
    let mut room = keys.len() * (1 + OTHERS_EACH);
    let mut other_bytes = keys.len() * OTHER_BYTES_EACH;
    let (limit, mut token) = (PAGE.min(room), String::new());
    loop {
        let body = fetch(client, query.page(Some(limit), &token), limit).await?;
        let Page::<Packed> { metadata, items } = json::from_slice(&body).ok()?;
        for object in items.unwrap_or_default() {
            room = room.saturating_sub(1);
            match Head::of(&object, &query.resource)?.id.key() {
                key if keys.contains(&key) => drop(listed.insert(key, Some(object))),
                _ => other_bytes = other_bytes.saturating_sub(object.size()),
            }
        }
        token = metadata.r#continue.unwrap_or_default();
        if token.is_empty() || listed.len() == keys.len() {
            return Some(());
        }
        if metadata.remaining_item_count.unwrap_or(1) > room || other_bytes == 0 {
            return None;
        }
    }
}

/// `query` narrowed to `wanted`, so that no secret of anyone else's leaves the server.
async fn without_others(client: &Client, query: Query, wanted: &[&Id]) -> Option<Query> {
    let limit = wanted.len() + MOST_EXCLUDED;
    // Even metadata can hold a secret, in kubectl's annotation. A table's first column is the name.
    let request = query.page(Some(limit), "").query("includeObject", "None").accept(AS_TABLE);
    let table: Value = json::from_slice(&fetch(client, request, PAGE).await?).ok()?;
    let own: HashSet<&str> = wanted.iter().map(|id| id.name.as_str()).collect();
    let names = table.list("/rows").iter().map(|row| row.text("/cells/0"));
    let others = Vec::from_iter(names.filter(|name| !own.contains(name)));
    let is_whole = table["kind"] == "Table" && table.text("/metadata/continue").is_empty();
    (is_whole && others.len() <= MOST_EXCLUDED)
        .then(|| others.into_iter().fold(query, Query::except))
}

/// The body of a good answer that is no bigger than `objects` objects should be.
async fn fetch(client: &Client, request: Request, objects: usize) -> Option<bytes::Bytes> {
    let request = request.within(PAGE_LIMIT);
    let response = client.send_at_most(&request, objects * MOST_BYTES_EACH).await.ok()?;
    response.is_success().then_some(response.body)
}

/// What can be told of an item of a list without building all of it.
pub struct Head {
    /// Which object it is.
    pub id: Id,
    /// The uids of its owners.
    pub owners: Vec<String>,
}

impl Head {
    /// That of `item`, which is of the kind `resource`, unless it has no name.
    pub fn of(item: &Packed, resource: &Resource) -> Option<Self> {
        #[derive(Deserialize)]
        struct Item {
            metadata: Metadata,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Metadata {
            namespace: Option<String>,
            name: String,
            owner_references: Option<Vec<Value>>,
        }
        let Item { metadata: Metadata { namespace, name, owner_references } } = item.read()?;
        let (api_version, kind) = (resource.api_version.clone(), resource.kind.clone());
        let namespace = namespace.filter(|_| resource.namespaced);
        let owners = owner_references.iter().flatten().map(|owner| owner.text("/uid").to_owned());
        Some(Self { id: Id { api_version, kind, namespace, name }, owners: owners.collect() })
    }
}
