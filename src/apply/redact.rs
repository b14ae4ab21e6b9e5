//! Takes secrets out of what a server says about an object.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex_lite::Regex;
use serde_json::Value;

use super::desired::decode;
use super::last_applied;
use crate::base::object::{Fields, Id};
use crate::base::secret;

const HIDDEN: &str = "<hidden>";
/// Hiding every "1" or "no" would make a message unreadable, and give the value away.
const SHORTEST: usize = 4;
/// A line of a longer secret is hidden by itself from this length.
const SHORTEST_LINE: usize = 8;
/// So is what follows the key in such a line.
const SHORTEST_VALUE: usize = 6;

/// Places where a server quotes the request back: a whole patch, a value, or the bytes around one.
static ECHOES: LazyLock<Result<Regex, regex_lite::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"Invalid value: "(?:map\[|\{)(?:[^"\\]|\\.)*": |, got &.*|, error found in #(?s:.*)"#,
    )
});

/// `message` without what it quotes of the request, and without any secret of `objects`.
///
/// A policy may quote the live object as well as the manifest, so both belong in `objects`.
pub fn redact(message: &str, objects: &[&Value]) -> String {
    let message = ECHOES
        .as_ref()
        .map_or_else(|_| String::new(), |echoes| echoes.replace_all(message, "").into_owned());
    let mut secrets = Vec::new();
    for object in objects.iter().filter(|object| !secret::fields(&Id::of(object)).is_empty()) {
        gather(object, &mut secrets);
        // kubectl records the values too, and they may be older than the object's.
        let records = last_applied::keys(object).filter_map(|key| last_applied::read(object, key));
        records.for_each(|record| gather(&record, &mut secrets));
    }
    let mut is_secret = vec![false; message.len()];
    let mut mark = |before: &str, form: &str, after: &str| {
        for (at, _) in message.match_indices(&format!("{before}{form}{after}")) {
            is_secret[at + before.len()..][..form.len()].fill(true);
        }
    };
    let is_name = |form: &str| objects.iter().any(|object| object.text("/metadata/name") == form);
    for (key, form) in
        secrets.iter().flat_map(|(key, text)| forms(text).into_iter().map(move |form| (key, form)))
    {
        if form.len() >= SHORTEST && !is_name(&form) {
            mark("", &form, "");
        } else {
            [":", ": ", "=", "\":\"", "\": \""]
                .iter()
                .for_each(|link| mark(&format!("{key}{link}"), &form, ""));
            if !is_name(&form) {
                ["\"", "'"].iter().for_each(|quote| mark(quote, &form, quote));
            }
        }
    }
    let mut shown = String::new();
    for (at, character) in message.char_indices() {
        match (is_secret[at], at > 0 && is_secret[at - 1]) {
            (false, _) => shown.push(character),
            (true, false) => shown.push_str(HIDDEN),
            (true, true) => {}
        }
    }
    shown
}

/// Adds each secret of `object` to `secrets`, with its key.
fn gather(object: &Value, secrets: &mut Vec<(String, String)>) {
    for pointer in secret::pointers(object) {
        let key = pointer.rsplit('/').next().unwrap_or_default();
        let texts = std::iter::once(object.text(&pointer)).chain(object.texts(&pointer));
        secrets.extend(texts.map(|text| (key.to_owned(), text.to_owned())));
    }
}

/// The ways in which a message might spell the stored `text`.
fn forms(text: &str) -> BTreeSet<String> {
    let decoded = decode(text);
    let mut forms = BTreeSet::from([BASE64_STANDARD.encode(text)]);
    if let Some(bytes) = decoded.as_ref().filter(|bytes| !bytes.is_empty()) {
        // Go's `%v` and `%#v` of bytes.
        let list =
            |spell: fn(&u8) -> String, link| bytes.iter().map(spell).collect::<Vec<_>>().join(link);
        forms.insert(format!("[{}]", list(u8::to_string, " ")));
        forms.insert(format!("{{{}}}", list(|byte| format!("{byte:#x}"), ", ")));
    }
    let plain = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
    for text in std::iter::once(text).chain(plain.as_deref()) {
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
        // Each language escapes in its own way, but none escapes these runs.
        let runs = text.split(|c: char| !c.is_ascii_graphic() || r#""'\<>&"#.contains(c));
        let values = text.lines().filter_map(|line| line.split_once(['=', ':']));
        let values = values.map(|(_, value)| value.trim()).filter(|it| it.len() >= SHORTEST_VALUE);
        forms.extend(runs.filter(|run| run.len() >= SHORTEST_LINE).chain(values).map(String::from));
        for part in lines.chain([text.trim()]) {
            let once = quoted(part);
            let as_go =
                once.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026");
            forms.extend([part.to_owned(), quoted(&once), once, as_go]);
        }
    }
    forms.remove("");
    forms
}

/// `text` as it stands between the quotes of a JSON string.
fn quoted(text: &str) -> String {
    let json = Value::from(text).to_string();
    json[1..json.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(value: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": {"pin": BASE64_STANDARD.encode(value)}})
    }

    #[test]
    fn no_form_of_echo_shows_a_secret() {
        let cases = [
            (
                r#"patch: Invalid value: "map[data:map[old:\"b2xk\"]]": unknown field "x""#,
                r#"patch: unknown field "x""#,
            ),
            (
                ".immutable: expected boolean, got &value.valueUnstructured{Value:\"x\"}",
                ".immutable: expected boolean",
            ),
            (
                "ReadBool: expect t or f, error found in #10 byte of ...|dGVyMg|...",
                "ReadBool: expect t or f",
            ),
            ("denied: hunter2 (aHVudGVyMg==) is weak", "denied: <hidden> (<hidden>) is weak"),
        ];
        for (said, shown) in cases {
            assert_eq!(redact(said, &[&secret("hunter2")]), shown);
        }
    }

    #[test]
    fn the_live_value_is_hidden_however_it_is_spelt() {
        let cases = [
            ("hunter2", "was map[pin:[104 117 110 116 101 114 50]]", "was map[pin:<hidden>]"),
            ("a\"<b>\n", r#"was "a\"\u003cb\u003e\n""#, r#"was "<hidden>\n""#),
            ("first line\nsecond line", "has second line", "has <hidden>"),
            ("42", "map[pin:42] in 42 ways, '42'", "map[pin:<hidden>] in 42 ways, '<hidden>'"),
        ];
        for (value, said, shown) in cases {
            assert_eq!(redact(said, &[&secret("new-value"), &secret(value)]), shown);
        }
    }

    #[test]
    fn other_kinds_have_secrets_too() {
        let client = json!({"apiVersion": "oauth.openshift.io/v1", "kind": "OAuthClient", "secret": "hunter2", "additionalSecrets": ["hunter3"]});
        assert_eq!(redact("hunter2, [hunter3]", &[&client]), "<hidden>, [<hidden>]");
    }

    #[test]
    fn a_secret_of_several_lines_is_hidden_in_any_escaping_and_in_part() {
        let stored = BASE64_STANDARD.encode("user=bob\npw=hunter2<&>é\ntoken: s3cretly");
        let secret =
            serde_json::json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": stored}});
        let shown = redact(r"was 'user=bob\npw=hunter2<&>\xe9', and s3cretly", &[&secret]);
        assert!(!shown.contains("hunter2") && !shown.contains("s3cret"), "{shown}");
    }
}
