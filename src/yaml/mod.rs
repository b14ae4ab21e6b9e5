//! YAML and JSON as kubectl reads them. `docs/manifests.md` has the rules.
//!
//! Bytes become text (`text`), the text is cut at its `---` lines, and each part is read as JSON
//! if it is JSON ([`json`]) and as YAML if not (`syntax`, `tree`, `scalar`).

mod dialect;
mod emit;
pub mod json;
mod limits;
mod revise;
mod scalar;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod tree;

use serde_json::Value;

pub use emit::json_as_yaml;
pub use limits::{Budget, MAX_FAULTS, MAX_INPUT};
pub use revise::{ended, revise};
use scalar::Scalar;

/// One document of a stream that is not empty.
#[derive(Debug)]
pub struct Document {
    /// The line on which it starts, from 1.
    pub line: usize,
    /// Its content.
    pub value: Value,
    /// Where its elements start if it is an array, or those of its `items` if it is a map.
    pub items: Vec<Place>,
}

/// Where an element of a list starts.
#[derive(Debug, Default)]
pub struct Place {
    /// The line, from 1.
    pub line: usize,
    /// Where its own elements start, as in [`Document::items`].
    pub items: Vec<Place>,
}

/// Why a stream cannot be read. It never quotes the text, which may be secret.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {reason}")]
pub struct Error {
    /// The line of the fault, from 1.
    pub line: usize,
    /// What is wrong there.
    pub reason: String,
    /// Whether the text is past a limit, rather than malformed.
    pub too_large: bool,
}

impl Error {
    fn malformed(line: usize, reason: impl Into<String>) -> Self {
        Self { line, reason: reason.into(), too_large: false }
    }

    fn past_limit(line: usize, reason: impl Into<String>) -> Self {
        Self { line, reason: reason.into(), too_large: true }
    }
}

/// All that a file holds: the documents that can be read, and a fault for each that cannot.
#[derive(Debug, Default)]
pub struct Stream {
    /// The documents that are not empty, in order.
    pub documents: Vec<Document>,
    /// The faults, in order. Reading stops at one that is `too_large`, and after [`MAX_FAULTS`].
    pub errors: Vec<Error>,
    /// The first line with bytes that are not Unicode. As in kubectl, they are read as U+FFFD.
    pub undecodable: Option<usize>,
}

/// Reads a file past its faults, and charges its size, values and aliases to `budget`.
pub fn stream(bytes: &[u8], budget: &mut Budget) -> Stream {
    read(bytes, budget, read_part)
}

type ReadPart = fn(text::Part<'_>, &mut Budget) -> Result<Vec<Document>, Error>;

fn read(bytes: &[u8], budget: &mut Budget, read_part: ReadPart) -> Stream {
    if let Err(error) = budget.take_input(bytes.len()) {
        return Stream { errors: vec![error], ..Stream::default() };
    }
    let (text, undecodable) = text::decode(bytes);
    let mut stream = Stream { undecodable, ..Stream::default() };
    for part in text::parts(&text) {
        match part.and_then(|part| read_part(part, budget)) {
            Ok(found) => stream.documents.extend(found.into_iter().filter(|d| !d.value.is_null())),
            Err(error) => stream.errors.push(error),
        }
        if stream.errors.len() > MAX_FAULTS || stream.errors.last().is_some_and(|e| e.too_large) {
            break;
        }
    }
    stream
}

/// Reads the documents of a file as people save it, or gives its first fault.
pub fn documents(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    whole(stream(bytes, &mut Budget::default()))
}

/// As [`documents`], but as Go reads YAML into strings: `yes` and `1.10` keep their spelling.
pub fn documents_as_text(bytes: &[u8]) -> Result<Vec<Document>, Error> {
    let as_text =
        |part: text::Part<'_>, budget: &mut _| syntax::documents(part, budget, Scalar::as_written);
    whole(read(bytes, &mut Budget::default(), as_text))
}

fn whole(Stream { documents, errors, undecodable }: Stream) -> Result<Vec<Document>, Error> {
    let damaged = |document: &Document| document.value.to_string().contains('\u{fffd}');
    match (errors.into_iter().next(), undecodable) {
        (Some(error), _) => Err(error),
        (None, Some(line)) if documents.iter().any(damaged) => {
            Err(Error::malformed(line, "the text is not UTF-8"))
        }
        (None, _) => Ok(documents),
    }
}

fn read_part(part: text::Part<'_>, budget: &mut Budget) -> Result<Vec<Document>, Error> {
    let Some(inside) = part.text.trim_start().strip_prefix(['{', '[']) else {
        return syntax::documents(part, budget, Scalar::resolve);
    };
    // YAML's flow style opens as JSON does. If neither reads it, the quotes show which was meant.
    let before = budget.clone();
    json::documents(part, budget).or_else(|as_json| {
        if budget.has_too_many_values() {
            return Err(as_json);
        }
        *budget = before;
        let meant_json = inside.trim_start_matches(['{', ' ', '\t', '\n']).starts_with('"');
        syntax::documents(part, budget, Scalar::resolve)
            .map_err(|as_yaml| if meant_json && !as_yaml.too_large { as_json } else { as_yaml })
    })
}
