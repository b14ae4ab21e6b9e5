//! JSON with Muster's nesting limit in place of serde_json's, and with kubectl's numbers.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, Error as _};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use super::limits::{Budget, MAP_WEIGHT, MAX_DEPTH, check_depth};
use super::text::{Part, newlines};
use super::{Document, Error, Place, scalar};

/// A request or an answer wraps an object in a few more levels, and `managedFields` repeats it.
const MAX_MESSAGE_DEPTH: usize = MAX_DEPTH + 56;

/// Like `serde_json::from_slice`, which stops at 128 levels, for messages that carry objects.
pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let mut parser = parser(bytes)?;
    let value = T::deserialize(&mut parser)?;
    parser.end().map(|()| value)
}

/// A parser for [`from_slice`]'s messages, for callers that wrap it.
pub fn parser(bytes: &[u8]) -> serde_json::Result<Deserializer<serde_json::de::SliceRead<'_>>> {
    if first_past(bytes, MAX_MESSAGE_DEPTH).is_some() {
        return Err(serde_json::Error::custom(format!("nesting is over {MAX_DEPTH} levels deep")));
    }
    let mut parser = Deserializer::from_slice(bytes);
    parser.disable_recursion_limit();
    Ok(parser)
}

/// Refuses a task's request that is past a limit, before any of it is built.
///
/// What else may be wrong with it is left for [`from_slice`] to find.
pub fn check_request(request: &str) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Request<'a> {
        #[serde(borrow)]
        args: &'a RawValue,
    }
    if first_past(request.as_bytes(), MAX_MESSAGE_DEPTH).is_some() {
        check_depth(MAX_MESSAGE_DEPTH, 1)?;
    }
    let Ok(Request { args }) = serde_json::from_str(request) else { return Ok(()) };
    Budget::default().take_values(weight(args.get()), 1)
}

/// Treats a value that came parsed as if it had been read here: the same limit and numbers.
pub fn admit(value: &mut Value) -> Result<(), Error> {
    admit_at(value, 1)
}

fn admit_at(value: &mut Value, depth: usize) -> Result<(), Error> {
    if value.is_array() || value.is_object() {
        check_depth(depth, 1)?;
    }
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| admit_at(item, depth + 1))?,
        Value::Object(map) => map.values_mut().try_for_each(|item| admit_at(item, depth + 1))?,
        Value::Number(number) if !number.is_i64() => {
            *value = number.as_f64().and_then(scalar::number).unwrap_or_default();
        }
        _ => {}
    }
    Ok(())
}

/// The bytes of JSON text with their offsets. Of a string, only the opening quote is given.
fn outside_strings(bytes: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let (mut quoted, mut escaped) = (false, false);
    bytes.iter().copied().enumerate().filter(move |(_, byte)| {
        let inside = quoted;
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            _ => {}
        }
        !inside
    })
}

/// The offset of the first bracket that opens more than `limit` levels.
fn first_past(bytes: &[u8], limit: usize) -> Option<usize> {
    let mut depth = 0_usize;
    outside_strings(bytes).find_map(|(offset, byte)| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        (depth > limit).then_some(offset)
    })
}

/// How many values valid JSON counts as.
pub(super) fn weight(text: &str) -> usize {
    let mut in_word = false;
    let weights = outside_strings(text.as_bytes()).map(|(_, byte)| {
        let is_word = byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        let starts_word = !std::mem::replace(&mut in_word, is_word) && is_word;
        match byte {
            b'{' => MAP_WEIGHT,
            b'[' | b'"' => 1,
            _ => usize::from(starts_word),
        }
    });
    weights.sum()
}

/// Reads JSON values that follow one another.
pub(super) fn documents(part: Part<'_>, budget: &mut Budget) -> Result<Vec<Document>, Error> {
    if let Some(offset) = first_past(part.text.as_bytes(), MAX_DEPTH) {
        check_depth(MAX_DEPTH + 1, part.line_at(offset))?;
    }
    let mut cursor = part;
    let values = Deserializer::from_str(part.text).into_iter::<&RawValue>();
    values
        .map(|raw| {
            let raw = raw.map_err(|error| malformed(&error, part.line))?;
            let line = advance(&mut cursor, raw);
            budget.take_values(weight(raw.get()), line)?;
            let mut value: Value =
                from_slice(raw.get().as_bytes()).map_err(|error| malformed(&error, line))?;
            admit(&mut value)?;
            Ok(Document { line, items: places(raw, &value, &mut cursor), value })
        })
        .collect()
}

/// serde_json's syntax errors are fixed sentences, followed by a place that is not the file's.
fn malformed(error: &serde_json::Error, first_line: usize) -> Error {
    let message = error.to_string();
    let reason = message.split(" at line ").next().unwrap_or_default();
    let line = first_line + error.line().saturating_sub(1 + usize::from(error.is_eof()));
    Error::malformed(line, format!("not valid JSON: {reason}"))
}

/// Moves `cursor` on to `raw`, which lies within it, and gives the line there.
fn advance(cursor: &mut Part<'_>, raw: &RawValue) -> usize {
    let (passed, text) =
        cursor.text.split_at(raw.get().as_ptr().addr() - cursor.text.as_ptr().addr());
    *cursor = Part { line: cursor.line + newlines(passed.as_bytes()), text };
    cursor.line
}

fn places(raw: &RawValue, value: &Value, cursor: &mut Part<'_>) -> Vec<Place> {
    let (raw, items) = match (value, &value["items"]) {
        (Value::Array(items), _) => (Some(raw), items),
        (_, Value::Array(items)) => {
            let fields = serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get());
            (fields.unwrap_or_default().remove("items"), items)
        }
        _ => return Vec::new(),
    };
    let raws = raw.and_then(|raw| serde_json::from_str::<Vec<&RawValue>>(raw.get()).ok());
    std::iter::zip(raws.unwrap_or_default(), items)
        .map(|(raw, item)| Place { line: advance(cursor, raw), items: places(raw, item, cursor) })
        .collect()
}
