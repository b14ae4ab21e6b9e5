//! The objects that a task was given, and where each came from.

use std::fmt;

use serde_json::Value;

/// Where an object was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// A path, a URL without credentials, or the name of an option.
    pub file: String,
    /// The line on which the object starts, if it came from text.
    pub line: Option<usize>,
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
