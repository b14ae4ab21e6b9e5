//! A parsed YAML document whose aliases are not yet copied, and its expansion into JSON.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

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
            Content::List(items) => {
                let mut values = Vec::with_capacity(items.len());
                items.iter().try_for_each(|item| item.value().map(|value| values.push(value)))?;
                Ok(values.into())
            }
            Content::Shared(node) => node.value(),
            Content::Map(_) => {
                let mut fields = BTreeMap::new();
                self.write_into(&mut fields)?;
                fields.into_iter().map(|(key, node)| Ok((key, node.value()?))).collect()
            }
        }
    }

    /// Refuses a pair that no map can hold, even if a later pair replaces the map.
    pub fn check_pair(key: &Self, value: &Self) -> Result<(), Error> {
        let is_map = |node: &Self| matches!(node.target(), Content::Map(_));
        match key.target() {
            Content::Scalar(Scalar::Merge) if !value.sources().iter().all(is_map) => {
                Err(value.fault("<< takes a map or a list of maps"))
            }
            Content::Scalar(_) => Ok(()),
            _ => Err(key.fault("a key is a map or a list; is {{ }} left unrendered?")),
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
    fn write_into<'a>(&'a self, fields: &mut BTreeMap<String, &'a Self>) -> Result<(), Error> {
        let Content::Map(pairs) = self.target() else { return Ok(()) };
        for (key, value) in pairs {
            match key.target() {
                Content::Scalar(Scalar::Merge) => {
                    value.sources().iter().rev().try_for_each(|map| map.write_into(fields))?;
                }
                Content::Scalar(name) => {
                    fields.insert(name.key().map_err(|reason| key.fault(reason))?, value);
                }
                _ => Self::check_pair(key, value)?,
            }
        }
        Ok(())
    }

    /// What the node merges when it is the value of `<<`.
    fn sources(&self) -> &[Self] {
        match self.target() {
            Content::List(sources) => sources,
            _ => std::slice::from_ref(self),
        }
    }

    fn fault(&self, reason: &str) -> Error {
        Error::malformed(self.line, reason)
    }
}
