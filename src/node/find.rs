//! Which Nodes a task is for.

use serde::Deserialize;
use serde_json::Value;

use crate::base::failure::{Cause, Failure};
use crate::base::object::has_address;
use crate::client::Client;
use crate::cluster::selector::{Selector, refuse_empty};
use crate::host::names::{self, Invalid, NameRequest, Variables};

/// The options that choose Nodes.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    name: Option<String>,
    label_selectors: Option<Vec<String>>,
    /// Those of the play's host that can name it.
    variables: Variables,
}

/// A name, the play's host, or label selectors.
pub struct Which {
    selector: Selector,
    /// What the inventory calls the play's host, if the task is for its Node.
    host: Option<String>,
}

impl Which {
    /// Refuses what an unset variable leaves, which must not come to mean another Node.
    pub fn new(Options { name, label_selectors, variables }: Options) -> Result<Self, Failure> {
        let mut selector = of_kind("nodes");
        let mut host = None;
        match (name, label_selectors) {
            (Some(_), Some(_)) => {
                return Err(Failure::arguments("name does not go with label_selectors."));
            }
            (Some(name), None) => {
                check_name(&name)?;
                selector.name = Some(name);
            }
            (None, Some(labels)) => {
                refuse_empty("label_selectors", &labels)?;
                selector.labels = labels;
            }
            (None, None) => {
                host = variables.unless_renamed().map(str::to_lowercase);
                selector.name = Some(NameRequest { variables, ..Default::default() }.node_name()?);
            }
        }
        Ok(Self { selector, host })
    }

    /// The name of the one Node that is meant, unless selectors choose.
    pub fn name(&self) -> Option<&str> {
        self.selector.name.as_deref()
    }

    /// What `keep` makes of each Node as it is now.
    pub async fn read<T>(
        &self,
        client: &Client,
        keep: impl Fn(Value) -> T,
    ) -> Result<Vec<T>, Failure> {
        let resources = self.selector.resources(client).await?;
        let nodes = self.selector.read(client, &resources, &keep).await?;
        let Some(host) = self.host.as_deref().filter(|_| nodes.is_empty()) else {
            return Ok(nodes);
        };
        // The inventory may know the host by an address, or a cloud may have named its Node.
        let if_it_is = |node: Value| has_address(&node, host).then(|| keep(node));
        match of_kind("nodes").read(client, &resources, if_it_is).await {
            Err(failure) if failure.cause == Cause::Forbidden => Ok(nodes),
            found => {
                let found = Vec::from_iter(found?.into_iter().flatten());
                Ok(if found.len() == 1 { found } else { nodes })
            }
        }
    }
}

/// Refuses a name that no Node can have.
pub fn check_name(name: &str) -> Result<(), Failure> {
    match names::check(name) {
        Ok(()) | Err(Invalid::TooLong(_)) => Ok(()),
        Err(why) => {
            Err(Failure::arguments(format!("No Node can be named {name:?}, because {why}.")))
        }
    }
}

/// Every object of a kind of the core group.
pub(super) fn of_kind(kind: &str) -> Selector {
    let (kinds, api_version) = (vec![kind.to_owned()], Some("v1".to_owned()));
    Selector { kinds, api_version, ..Selector::default() }
}
