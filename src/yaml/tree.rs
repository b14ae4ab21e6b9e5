//! A parsed YAML document whose aliases are not yet copied, and its expansion into JSON.

use std::rc::Rc;

use serde_json::{Map, Value};

use super::scalar::Scalar;
use super::{Error, Place};

#[derive(Debug)]
pub(super) struct Node {
    pub line: usize,
    pub content: Content,
}

#[derive(Debug)]
pub(super) enum Content {
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    /// A node that has an anchor, at its own place or at an alias.
    Shared(Rc<Node>),
}

impl Node {
    /// The node as JSON, with aliases copied and merges done.
    pub fn value(&self) -> Result<Value, Error> {
        match &self.content {
            Content::Scalar(scalar) => scalar.value().map_err(|reason| self.fault(reason)),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Shared(node) => node.value(),
            Content::Map(_) => {
                let mut map = Map::new();
                self.write_into(&mut map).map(|()| map.into())
            }
        }
    }

    /// Where the node's elements start, or those of its `items`.
    pub fn places(&self) -> Vec<Place> {
        let is_items = |key: &Node| matches!(key.target(), Content::Scalar(Scalar::Text(key)) if key == "items");
        match self.target() {
            Content::List(items) => {
                items.iter().map(|item| Place { line: item.line, items: item.places() }).collect()
            }
            Content::Map(pairs) => {
                let items = pairs.iter().rfind(|(key, _)| is_items(key));
                items.map(|(_, items)| items.places()).unwrap_or_default()
            }
            _ => Vec::new(),
        }
    }

    fn target(&self) -> &Content {
        match &self.content {
            Content::Shared(node) => node.target(),
            content => content,
        }
    }

    /// The last write wins. So, against the YAML specification, `<<` replaces the keys above it.
    fn write_into(&self, map: &mut Map<String, Value>) -> Result<(), Error> {
        let Content::Map(pairs) = self.target() else {
            return Err(self.fault("<< takes a map or a list of maps"));
        };
        for (key, value) in pairs {
            match (key.target(), &value.content) {
                (Content::Scalar(Scalar::Merge), Content::List(sources)) => {
                    sources.iter().rev().try_for_each(|source| source.write_into(map))?;
                }
                (Content::Scalar(Scalar::Merge), _) => value.write_into(map)?,
                (Content::Scalar(name), _) => {
                    map.insert(name.key().map_err(|reason| key.fault(reason))?, value.value()?);
                }
                _ => return Err(key.fault("a key is a map or a list; is {{ }} left unrendered?")),
            }
        }
        Ok(())
    }

    fn fault(&self, reason: &str) -> Error {
        Error::malformed(self.line, reason)
    }
}
