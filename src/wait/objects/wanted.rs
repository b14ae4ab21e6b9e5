//! One entry of `kube_wait`'s `objects`.

use serde::Deserialize;

use super::condition::Condition;
use super::goal::{Goal, Members, Until};
use crate::base::failure::Failure;
use crate::client::Client;
use crate::cluster::discovery;
use crate::cluster::discovery::Query;

/// Some objects to wait for, as the user describes them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Wanted(Entry);

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    kind: String,
    api_version: Option<String>,
    name: Option<String>,
    namespace: Option<String>,
    all_namespaces: bool,
    label_selectors: Vec<String>,
    field_selectors: Vec<String>,
    count: Option<usize>,
    state: State,
    condition: Option<Condition>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    Ready,
    Present,
    Absent,
}

impl TryFrom<Entry> for Wanted {
    type Error = &'static str;

    fn try_from(entry: Entry) -> Result<Self, Self::Error> {
        let selects = !entry.label_selectors.is_empty() || !entry.field_selectors.is_empty();
        let faults = [
            (entry.kind.is_empty(), "kind is missing"),
            (entry.name.as_deref() == Some(""), "name is empty; leave it out to wait for all"),
            (
                entry.name.is_some() && (selects || entry.all_namespaces || entry.count.is_some()),
                "name does not go with selectors, all_namespaces or count",
            ),
            (
                entry.all_namespaces && entry.namespace.is_some(),
                "namespace does not go with all_namespaces",
            ),
            (entry.count == Some(0), "count must be at least 1; for none, use state: absent"),
            (
                entry.state == State::Absent
                    && (entry.condition.is_some() || entry.count.is_some()),
                "state: absent does not go with condition or count",
            ),
        ];
        faults.into_iter().find(|(found, _)| *found).map_or(Ok(Self(entry)), |(_, why)| Err(why))
    }
}

impl Wanted {
    /// Looks the kind up. An entry without a namespace gets `namespace`.
    pub(super) async fn goal(&self, client: &Client, namespace: &str) -> Result<Goal, Failure> {
        let entry = self.0.clone();
        let resource = discovery::find(client, &entry.kind, entry.api_version.as_deref()).await?;
        let namespace =
            entry.namespace.as_deref().filter(|own| !own.is_empty()).unwrap_or(namespace);
        let query = Query {
            labels: entry.label_selectors,
            fields: entry.field_selectors,
            ..Query::new(resource, Some(namespace).filter(|_| !entry.all_namespaces))
        };
        let (query, members) = match entry.name {
            Some(name) => (query.named(&name), Members::Named([(name, None)].into())),
            None => (query, entry.count.map_or(Members::All, Members::AtLeast)),
        };
        let until = match (entry.condition, entry.state) {
            (Some(condition), _) => Until::Condition(condition),
            (None, State::Ready) => Until::Ready,
            (None, State::Present) => Until::Present,
            (None, State::Absent) => Until::Gone,
        };
        Ok(Goal { query, members, until })
    }
}
