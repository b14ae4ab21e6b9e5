//! The objects that a task was given, and where each came from.

mod files;
mod reader;
mod shape;
#[cfg(test)]
mod tests;

use std::fmt;

use serde_json::Value;

use crate::failure::{Cause, Failure};

pub use reader::{Read, Reader};

/// Where an object was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// A path, a URL without credentials, or the name of an option.
    pub file: String,
    /// The line on which the object starts, if it came from text.
    pub line: Option<usize>,
}

impl Origin {
    /// A failure at this place: its message opens with it, and `file` and `line` name it.
    pub fn problem(&self, cause: Cause, what: impl fmt::Display, fix: &str) -> Failure {
        let failure = Failure::new(cause, format!("{self}: {what}"), fix).with("file", &self.file);
        match self.line {
            Some(line) => failure.with("line", line),
            None => failure,
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(out, ":{line}"))
    }
}

/// One object as its author wrote it: a map with string `apiVersion`, `kind` and `metadata.name`.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// Where it was read.
    pub origin: Origin,
    /// Its content.
    pub value: Value,
}
