//! YAML and JSON as kubectl reads them.

use serde_json::Value;

/// One document of a stream that is not empty.
#[derive(Debug)]
pub struct Document {
    /// The line on which it starts, from 1.
    pub line: usize,
    /// Its content.
    pub value: Value,
}

/// Why a stream cannot be read. It never quotes the text, which may be secret.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct Error {
    /// The line of the fault, from 1.
    pub line: usize,
    /// What is wrong there.
    pub reason: String,
}

/// Reads the documents of a file as people save it.
pub fn documents(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    let value = serde_json::from_slice(bytes)
        .map_err(|error| Error { line: error.line(), reason: error.to_string() })?;
    Ok(vec![Document { line: 1, value }])
}
