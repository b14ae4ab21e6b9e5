//! One entry of `kube_wait`'s `objects`.

use std::rc::Rc;

use serde::Deserialize;

use super::condition::Condition;
use super::fresh::Heartbeats;
use super::goal::{Goal, Members, Until};
use super::jsonpath::JsonPath;
use crate::base::failure::Failure;
use crate::client::Client;
use crate::cluster::selector::{Options, Scope, Selector};

/// Some objects to wait for, as the user describes them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Entry")]
pub struct Wanted {
    selector: Selector,
    count: Option<usize>,
    until: Until,
    /// With `fresh`, what has been seen of the Nodes' kubelets.
    pub heartbeats: Option<Rc<Heartbeats>>,
}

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
    jsonpath: Option<JsonPath>,
    fresh: bool,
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
        let is_named = entry.name.is_some() || entry.kind.contains('/');
        let faults = [
            (entry.kind.is_empty(), "kind is missing"),
            (entry.kind.contains(','), "kind is several kinds; give each an entry of its own"),
            (
                is_named && (selects || entry.all_namespaces || entry.count.is_some()),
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
            (
                entry.state == State::Absent && (entry.jsonpath.is_some() || entry.fresh),
                "state: absent does not go with jsonpath or fresh",
            ),
        ];
        if let Some((_, why)) = faults.into_iter().find(|(found, _)| *found) {
            return Err(why);
        }
        let Entry { kind, api_version, name, namespace, label_selectors, field_selectors, .. } =
            entry;
        let options =
            Options { kind, api_version, name, namespace, label_selectors, field_selectors };
        let mut selector = Selector::try_from(options)?;
        if entry.all_namespaces {
            selector.scope = Scope::All;
        }
        let until = match (entry.condition, entry.state) {
            (Some(condition), _) => Until::Condition(condition),
            (None, State::Ready) if entry.jsonpath.is_some() && !entry.fresh => Until::Present,
            (None, State::Ready) => Until::Ready,
            (None, State::Present) => Until::Present,
            (None, State::Absent) => Until::Gone,
        };
        let until = match entry.jsonpath {
            Some(path) => Until::Value(Box::new(until), path),
            None => until,
        };
        Ok(Self { selector, count: entry.count, until, heartbeats: entry.fresh.then(Rc::default) })
    }
}

impl Wanted {
    /// Looks the kind up. An entry without a namespace gets `namespace`.
    pub(super) async fn goal(&self, client: &Client, namespace: &str) -> Result<Goal, Failure> {
        let selector = self.selector.clone().or_in(namespace);
        let Ok([resource]) = <[_; 1]>::try_from(selector.resources(client).await?) else {
            let category = selector.kinds.concat();
            let msg =
                format!("objects: {category} is several kinds. Give each an entry of its own.");
            return Err(Failure::arguments(msg));
        };
        let members = match selector.name.clone() {
            Some(name) => Members::Named([(name, None)].into()),
            None => self.count.map_or(Members::All, Members::AtLeast),
        };
        Ok(Goal { query: selector.query(client, resource), members, until: self.until.clone() })
    }
}
