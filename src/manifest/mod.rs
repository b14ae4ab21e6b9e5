//! The objects that a task was given, and where each came from.

mod files;
mod helm;
mod kustomize;
mod load;
mod reader;
pub mod render;
mod shape;
#[cfg(test)]
mod tests;
mod tree;
mod vault;

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::failure::{Cause, Failure};

pub use load::{Loaded, Loader};
pub use reader::{Read, Reader};
pub use tree::Coverage;

/// Where an object was read. The default is for one that was found on the server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// A path, a URL without credentials, or the name of an option.
    pub file: String,
    /// The line on which the object starts, if it came from text.
    pub line: Option<usize>,
}

impl Origin {
    /// A failure at this place: its message opens with it, and `file` and `line` name it.
    pub fn problem(&self, cause: Cause, what: impl fmt::Display, fix: &str) -> Failure {
        if self.file.is_empty() {
            return Failure::new(cause, what.to_string(), fix);
        }
        let failure = Failure::new(cause, format!("{self}: {what}"), fix).with("file", &self.file);
        match self.line {
            Some(line) => failure.with("line", line),
            None => failure,
        }
    }

    fn whole(path: &Path) -> Self {
        Self { file: path.to_string_lossy().into_owned(), line: None }
    }

    fn too_large(&self, what: &str) -> Failure {
        let fix = "Split the input over several tasks, or write it with less nesting and fewer \
                   aliases.";
        self.problem(Cause::TooLarge, what, fix)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(out, ":{line}"))
    }
}

/// One object as its author wrote it: a map with string `apiVersion`, `kind` and `metadata.name`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// Where it was read.
    pub origin: Origin,
    /// Its content.
    pub value: Value,
}

/// What [`Reader`] makes of each path by itself, for comparing it with kubectl without a server.
pub fn read_each(request: &str) -> Result<Value, Failure> {
    let request: Value = serde_json::from_str(request).map_err(Failure::internal)?;
    let paths = request["args"]["paths"].as_array().into_iter().flatten();
    let each = paths.filter_map(Value::as_str).map(|path| {
        let mut reader = Reader::default();
        reader.path(path.as_ref());
        let Read { manifests, problems, .. } = reader.finish();
        let objects = Vec::from_iter(manifests.into_iter().map(|manifest| manifest.value));
        serde_json::json!({"objects": objects, "problems": problems})
    });
    Ok(serde_json::json!({"files": Vec::from_iter(each)}))
}
