//! Writing YAML in block style, as kubectl lays it out.

use serde_json::Value;

/// The lines of `value`, without their ends.
pub(super) fn lines(value: &Value) -> Vec<String> {
    match value {
        Value::Object(map) if !map.is_empty() => {
            map.iter().flat_map(|(key, value)| field(key, value)).collect()
        }
        Value::Array(items) if !items.is_empty() => items.iter().flat_map(item).collect(),
        Value::String(text) => vec![string(text)],
        other => vec![other.to_string()],
    }
}

/// One field of a map.
pub(super) fn field(key: &str, value: &Value) -> Vec<String> {
    let (key, body) = (string(key), lines(value));
    let nested = match value {
        Value::Object(map) if !map.is_empty() => indented(body, 2),
        Value::Array(items) if !items.is_empty() => body,
        _ => return vec![format!("{key}: {}", body.concat())],
    };
    [vec![format!("{key}:")], nested].concat()
}

/// One element of a list.
pub(super) fn item(value: &Value) -> Vec<String> {
    let mut body = indented(lines(value), 2);
    body[0].replace_range(..1, "-");
    body
}

pub(super) fn indented(lines: Vec<String>, width: usize) -> Vec<String> {
    lines.into_iter().map(|line| " ".repeat(width) + &line).collect()
}

/// Quoted, unless every reader takes it for the same text without.
fn string(text: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "./_-+=@:".contains(c))
        && !text.ends_with(':')
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_plain { text.to_owned() } else { json_as_yaml(&text.into()) }
}

/// JSON that a YAML parser reads as the same: it refuses or folds these characters when raw.
pub fn json_as_yaml(body: &Value) -> String {
    let json = body.to_string();
    let is_unsafe = |c: char| {
        matches!(
            c,
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
    };
    if !json.contains(is_unsafe) {
        return json;
    }
    json.chars()
        .map(|c| if is_unsafe(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
        .collect()
}
