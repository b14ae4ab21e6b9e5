//! A value to wait for, written as `kubectl wait --for=jsonpath=` takes it.
//!
//! kubectl's dialect is older than RFC 9535, which the JSONPath crates follow: it escapes dots with
//! a backslash, and takes `-` and `/` in a bare key.

mod parse;
mod path;

use serde::Deserialize;
use serde_json::Value;

use crate::base::object::Id;
use crate::base::secret::{self, Secret};
use path::Path;

/// How many characters of a value a message shows.
const SHOWN: usize = 100;

/// A path, and what must be found there.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct JsonPath {
    /// The path as the user wrote it.
    text: String,
    path: Path,
    test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Test {
    IsSet,
    Is(Secret),
    IsNot(Secret),
}

/// Why an object does not have the value.
#[derive(Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// It may come to have it.
    NotYet(String),
    /// The path does not suit objects of this shape.
    WrongPath(String),
}

impl TryFrom<String> for JsonPath {
    type Error = String;

    /// An error quotes nothing of `given`, whose value may be secret.
    fn try_from(given: String) -> Result<Self, String> {
        let read = || {
            let given = unquoted(&given)?;
            let (path, rest) = parse::path(&given)?;
            let text = given[..given.len() - rest.len()].trim().to_owned();
            Ok(Self { text, path, test: test(rest)? })
        };
        read().map_err(|why: String| {
            format!("{why}. Write it in quotes, as '{{.status.phase}}=Running' or '{{.spec.ip}}'")
        })
    }
}

/// What kubectl would get, if `given` was copied from a command line.
fn unquoted(given: &str) -> Result<String, String> {
    let without_flag = |text: &str| {
        let text = text.strip_prefix("--for=").unwrap_or(text);
        text.strip_prefix("jsonpath=").unwrap_or(text).to_owned()
    };
    let text = without_flag(given.trim());
    if !text.starts_with(['\'', '"']) {
        return Ok(text);
    }
    let words = shlex::split(&text).ok_or("a quote is not closed")?;
    Ok(without_flag(&words.join(" ")))
}

fn test(after_path: &str) -> Result<Test, String> {
    let value = |text: &str| match text.trim().trim_matches(['\'', '"']).trim() {
        "" => Err("the value after = is empty".to_owned()),
        value => Ok(Secret::from(value.to_owned())),
    };
    match after_path.split_once('=') {
        None if after_path.is_empty() => Ok(Test::IsSet),
        Some(("", text)) if !text.starts_with('=') => value(text).map(Test::Is),
        Some(("!", text)) if !text.starts_with('=') => value(text).map(Test::IsNot),
        _ => Err("only =value or !=value may follow the path".to_owned()),
    }
}

impl JsonPath {
    /// Whether `object` has the value.
    pub fn check(&self, object: &Value) -> Result<(), Mismatch> {
        let wrong = |why: &str| Mismatch::WrongPath(format!("{} {why}", self.text));
        let not_yet = |why: &str| Mismatch::NotYet(format!("{} {why}", self.text));
        let found = match self.path.find(object).map_err(wrong)?[..] {
            [] => return Err(not_yet("is not set")),
            [found] => found,
            ref many => return Err(wrong(&format!("matches {} values, not one", many.len()))),
        };
        let (wanted, must_equal) = match &self.test {
            Test::IsSet => return Ok(()),
            Test::Is(wanted) => (wanted.expose(), true),
            Test::IsNot(unwanted) => (unwanted.expose(), false),
        };
        let text = match found {
            Value::Array(_) | Value::Object(_) => {
                return Err(wrong("leads to a list or a map, which cannot be compared"));
            }
            Value::String(text) => text.trim().to_owned(),
            other => other.to_string(),
        };
        Err(not_yet(&match (text == wanted, must_equal) {
            _ if text.is_empty() => "is empty".to_owned(),
            (true, true) | (false, false) => return Ok(()),
            _ if self.is_secret(object, found) => "does not have the value wanted".to_owned(),
            (false, true) => format!("is {}, not {}", brief(&text), brief(wanted)),
            (true, false) => format!("is still {}", brief(&text)),
        }))
    }

    fn is_secret(&self, object: &Value, found: &Value) -> bool {
        if secret::fields(&Id::of(object)).is_empty() {
            return false;
        }
        let mut public = object.clone();
        secret::conceal(&mut public);
        self.path.find(&public) != Ok(vec![found])
    }
}

fn brief(text: &str) -> String {
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check(given: &str, object: &Value) -> Result<(), Mismatch> {
        JsonPath::try_from(given.to_owned()).unwrap().check(object)
    }

    #[test]
    fn every_way_to_paste_a_path_means_the_same() {
        let object = json!({"items": [{"type": "Ready", "a.b/c": "x y="}, {"type": "Other"}]});
        for given in [
            r#"{.items[?(@.type=="Ready")].a\.b/c}=x y="#,
            r#"'{.items[?(@.type=="Ready")].a\.b/c}'='x y='"#,
            r#"--for=jsonpath="{.items[?(@.type==\"Ready\")].a\.b/c}"="x y=""#,
            r#"--for='jsonpath={.items[0].a\.b/c}=x y='"#,
            r"jsonpath={ $.items[?( @.type == 'Ready' )]['a.b/c'] } = x y=",
            r"items[-2].a\.b/c=x y=",
        ] {
            assert_eq!(check(given, &object), Ok(()), "{given}");
            assert!(check(&given.replace("x y", "x z"), &object).is_err(), "{given}");
        }
    }

    #[test]
    fn another_value_must_be_there_to_count() {
        let of = |id: Value| check("{.id}!=old", &json!({"id": id}));
        let not_yet = |why: &str| Err(Mismatch::NotYet(format!("{{.id}} {why}")));
        assert_eq!(of("new".into()), Ok(()));
        assert_eq!(of("old".into()), not_yet("is still \"old\""));
        assert_eq!(of("".into()), not_yet("is empty"));
        assert_eq!(of(Value::Null), not_yet("is not set"));
    }

    #[test]
    fn what_is_malformed_is_refused_without_its_value() {
        let cases = r#"|{}|{.}|{.a|.a}|{.a}{.b}|{.a.}|{.a...b}|{.a[}|{.a[x]}|{.a[::0]}|{.a[]}|{.a}=|{.a}!=''
            |{.a}==hunter2|{.a}>hunter2|{.a}hunter2|{.a[?(@.b=hunter2)]}|{.a[?(@.b==hunter2)]}|{.a[?()]}
            |{.a[?(@.b=="x)]}|'{.a}=hunter2|{range .a[*]}{.b}{end}|{'.a': None}|{.a[?(@.b[?(@.c)])]}"#;
        for given in cases.split('|') {
            let why = JsonPath::try_from(given.to_owned()).expect_err(given);
            assert!(!why.contains("hunter2"), "{why}");
        }
    }

    #[test]
    fn no_text_makes_the_reader_panic() {
        let parts = Vec::from_iter(
            r#"{ } . .. [ ] [?( )] @ $ * , : - 1 9223372036854775807 a é \ ' " = != == <"#
                .split(' '),
        );
        let object = json!({"a": [{"a": 1}, [1, "é"], null], "é": {"a": []}});
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..50_000 {
            let count = random.usize(..7);
            let tail = String::from_iter((0..count).map(|_| parts[random.usize(..parts.len())]));
            if let Ok(path) = JsonPath::try_from(format!(".a{tail}")) {
                accepted += usize::from(path.check(&object).is_ok());
            }
        }
        assert!(accepted > 0);
    }
}
