//! A task's warnings. Objects that get the same one share a line.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::object::Id;
use crate::base::words::listed;

/// How many objects one line names.
const MOST_NAMED: usize = 10;

/// One thing that the user should know.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    object: Option<String>,
    text: String,
}

impl Warning {
    /// `text`, which goes on from the name of the object `id`.
    pub fn about(id: &Id, text: &str) -> Self {
        Self { object: Some(id.to_string()), text: text.to_owned() }
    }
}

impl<T: Into<String>> From<T> for Warning {
    fn from(text: T) -> Self {
        Self { object: None, text: text.into() }
    }
}

/// Each text, with the objects that it is about.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Warnings(BTreeMap<String, BTreeSet<String>>);

impl Warnings {
    pub fn add(&mut self, Warning { object, text }: Warning) {
        self.0.entry(text).or_default().extend(object);
    }

    /// One line for each text, in alphabetical order.
    pub fn lines(&self) -> BTreeSet<String> {
        let line = |(text, objects): (&String, &BTreeSet<String>)| match Vec::from_iter(objects) {
            objects if objects.is_empty() => text.clone(),
            objects => format!("{}: {text}", listed(&objects, MOST_NAMED)),
        };
        self.0.iter().map(line).collect()
    }
}
