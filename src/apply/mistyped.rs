//! Values that a server refuses for their type, such as a number that Jinja has made text.
//!
//! The server says so in Go's terms, and may not name the field. So its words are only a clue to
//! where in the request to look.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;

/// How many fields a message names.
pub const SPELLED_OUT: usize = 8;

/// The ways in which a server says it. Each has a `type`, and most say where the value is.
const WORDINGS: [&str; 9] = [
    // Decoding a built-in kind. The path has no indices, and ends at a map.
    r"cannot unmarshal (?:string|number|bool) into Go struct field \w*(?P<within>\.\S+) of type (?P<type>\S+)",
    // The same before 1.23.
    r"\.(?P<field>\w+): [Rr]ead(?P<type>Uint|Int|Float|Bool|String)\w*: ",
    // A strategic merge patch.
    r"unrecognized type: (?P<type>\w+)",
    r"cannot convert \w+ to (?P<type>string)",
    r"cannot restore (?P<type>slice) from",
    // Server-side apply.
    r"(?P<path>\.\S+): expected (?P<type>numeric|boolean|string)",
    // A CRD's schema.
    r"(?P<path>[^\s\[]\S*)(?: in body)? must be of type (?P<type>\w+)",
    // A port that may also be a name.
    r#"(?P<path>[^\s\[]\S*): Invalid value: "\d+": must contain at least one (?P<type>letter)"#,
    // A count that may also be a percentage.
    r#"(?P<path>[^\s\[]\S*): Invalid value: (?:"\d+"|intstr\.[^}]*\}): a valid (?P<type>percent) string"#,
];
/// Fields that hold text, however much it looks like a number.
const TEXTS: &str = ".annotations. .args. .command. .data. .env.value. .image. .labels. .matchLabels. \
                     .name. .nodeSelector. .parameters. .selector. .stringData. .values.";
/// Fields that hold quantities, which may be numbers or text.
const QUANTITIES: &str = ".capacity. .hard. .limits. .requests.";

static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| WORDINGS.iter().filter_map(|wording| Regex::new(wording).ok()).collect());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Type {
    Number,
    Boolean,
    Text,
}

impl Type {
    fn called(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let starts = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        match () {
            () if starts(&["int", "uint", "float", "num", "letter", "percent"]) => {
                Some(Self::Number)
            }
            () if starts(&["bool"]) => Some(Self::Boolean),
            () if starts(&["string", "slice"]) => Some(Self::Text),
            () => None,
        }
    }

    fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Number(_) => Some(Self::Number),
            Value::Bool(_) => Some(Self::Boolean),
            Value::String(_) => Some(Self::Text),
            _ => None,
        }
    }

    /// Whether `value` is one of this type, but for its quotes or the lack of them.
    fn is_meant_by(self, value: &Value) -> bool {
        match (self, value.as_str().map(str::trim)) {
            (Self::Number, Some(text)) => text.parse().is_ok_and(f64::is_finite),
            (Self::Boolean, Some(text)) => ["true", "false", "yes", "no"]
                .into_iter()
                .any(|word| word.eq_ignore_ascii_case(text)),
            (wanted, text) => wanted == Self::Text && text.is_none(),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Boolean => "a boolean",
            Self::Text => "text",
        }
    }
}

/// A field whose value has the wrong type. The value is not kept, since it may be secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Mistyped {
    path: String,
    given: Type,
    wanted: Type,
    /// The server named no field, and this is one of several that it may mean.
    is_guess: bool,
}

/// A single value in a request.
struct Leaf<'a> {
    path: String,
    /// The path without its indices.
    keys: String,
    value: &'a Value,
}

/// The fields of the manifest or patch `sent` that the server's words `said` are about.
pub fn find(said: &str, sent: impl FnOnce() -> Value) -> Vec<Mistyped> {
    let clues: Vec<_> = PATTERNS.iter().flat_map(|pattern| pattern.captures_iter(said)).collect();
    if clues.is_empty() {
        return Vec::new();
    }
    let sent = sent();
    let leaves = leaves(&sent);
    let mut found = Vec::new();
    for clue in clues {
        let Some(wanted) = Type::called(&clue["type"]) else { continue };
        let [path, within] = ["path", "within"].map(|it| Some(keys_of(clue.name(it)?.as_str())));
        let field = clue.name("field").map(|field| format!(".{}.", field.as_str().to_lowercase()));
        let may_be_text = matches!(&clue["type"], "letter" | "percent");
        let is_it = |leaf: &&Leaf| match (&path, &within, &field) {
            _ if Type::of(leaf.value) == Some(wanted) => false,
            _ if may_be_text && !wanted.is_meant_by(leaf.value) => false,
            // To Go, base64 is a slice of bytes. So is any list, which is not meant here.
            _ if &clue["type"] == "slice" => {
                [".data.", ".binaryData."].iter().any(|map| leaf.keys.starts_with(map))
            }
            (Some(path), ..) => leaf.keys == *path,
            (_, Some(within), _) => leaf.keys.starts_with(within),
            (.., Some(field)) => leaf.keys.to_lowercase().contains(field),
            (None, None, None) => {
                let is_in = |fields: &str| fields.split(' ').any(|keys| leaf.keys.contains(keys));
                wanted.is_meant_by(leaf.value)
                    && !is_in(QUANTITIES)
                    && is_in(TEXTS) == (wanted == Type::Text)
            }
        };
        let suspects: Vec<&Leaf> = leaves.iter().filter(is_it).collect();
        let is_guess = path.is_none() && within.is_none() && suspects.len() > 1;
        for leaf in suspects {
            let Some(given) = Type::of(leaf.value) else { continue };
            let mistyped = Mistyped { path: leaf.path.clone(), given, wanted, is_guess };
            if !found.contains(&mistyped) {
                found.push(mistyped);
            }
        }
    }
    found
}

/// `manifest` with some value of the right type in each of the fields `found`, if they are certain.
pub fn corrected(manifest: &Value, found: &[Mistyped]) -> Option<Value> {
    fn correct(value: &mut Value, path: &str, found: &[Mistyped]) {
        match value {
            Value::Object(map) => {
                map.iter_mut().for_each(|(key, it)| correct(it, &format!("{path}.{key}"), found));
            }
            Value::Array(items) => (items.iter_mut().enumerate())
                .for_each(|(index, it)| correct(it, &format!("{path}[{index}]"), found)),
            _ => match found.iter().find(|it| it.path == path).map(|it| it.wanted) {
                Some(Type::Number) => *value = 1.into(),
                Some(Type::Boolean) => *value = false.into(),
                Some(Type::Text) => *value = "a".into(),
                None => {}
            },
        }
    }
    let mut manifest = manifest.clone();
    correct(&mut manifest, "", found);
    found.iter().all(|it| !it.is_guess).then_some(manifest)
}

/// Whether a server's `objection` to a field says no more than [`failure`] does.
pub fn explains(objection: &str) -> bool {
    let follows = [
        "must be of type",
        "at least one letter",
        "a valid percent string",
        "rules were not checked",
    ];
    follows.into_iter().any(|words| objection.contains(words))
        || PATTERNS.iter().any(|pattern| pattern.is_match(objection))
}

/// Says which fields have which type, and how to keep Jinja from changing it.
pub fn failure(found: &[Mistyped]) -> Failure {
    let mut sentences: Vec<String> = (found.iter().take(SPELLED_OUT))
        .map(|Mistyped { path, given, wanted, is_guess }| {
            let must = if *is_guess { "probably must" } else { "must" };
            format!("{path} is {}, and {must} be {}.", given.noun(), wanted.noun())
        })
        .collect();
    if found.len() > SPELLED_OUT {
        sentences.push(format!("There are {} more.", found.len() - SPELLED_OUT));
    }
    let fixes = [
        (
            Type::Number,
            "Write a number without quotes. One from Jinja needs `| int`, and before ansible-core \
             2.19 even \"{{ n | int }}\" gives text: make the map around it one expression, as in \
             \"{{ {'replicas': n | int} }}\", or use a template, or set jinja2_native.",
        ),
        (Type::Boolean, "Write true or false without quotes. One from Jinja needs `| bool`."),
        (
            Type::Text,
            "Put text in quotes. From Jinja it needs `| string`, or in a template `| to_json` after that.",
        ),
    ];
    let needed =
        fixes.into_iter().filter(|(wanted, _)| found.iter().any(|it| it.wanted == *wanted));
    let fix = needed.map(|(_, fix)| fix).collect::<Vec<_>>().join(" ");
    Failure::new(Cause::InvalidManifest, sentences.join(" "), fix)
}

/// A server's path as `.a.b.`, without indices, list keys and the names of Go's embedded structs.
fn keys_of(path: &str) -> String {
    let outside_brackets = path.split('[').map(|part| part.rsplit(']').next().unwrap_or(part));
    let path: String = outside_brackets.collect();
    let keys = path.split('.').filter(|key| !key.is_empty() && !is_go_struct(key));
    keys.fold(".".to_owned(), |path, key| path + key + ".")
}

fn is_go_struct(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_uppercase())
}

/// The values in an object, in a merge patch, or in the operations of a JSON patch.
fn leaves(sent: &Value) -> Vec<Leaf<'_>> {
    let mut leaves = Vec::new();
    let Some(operations) = sent.as_array() else {
        walk(sent, String::new(), &mut leaves);
        return leaves;
    };
    for operation in operations.iter().filter(|operation| operation["op"] != "test") {
        let steps = operation.text("/path").split('/').skip(1).map(|step| {
            if step == "-" || step.parse::<usize>().is_ok() {
                format!("[{step}]")
            } else {
                format!(".{}", step.replace("~1", "/").replace("~0", "~"))
            }
        });
        walk(&operation["value"], steps.collect(), &mut leaves);
    }
    leaves
}

fn walk<'a>(value: &'a Value, path: String, leaves: &mut Vec<Leaf<'a>>) {
    match value {
        Value::Null => {}
        // The guard and the directives in a patch are Muster's, and not the user's.
        _ if path == ".metadata.resourceVersion" || path.contains(".$") => {}
        Value::Object(map) => {
            map.iter().for_each(|(key, inner)| walk(inner, format!("{path}.{key}"), leaves));
        }
        Value::Array(items) => (items.iter().enumerate())
            .for_each(|(index, inner)| walk(inner, format!("{path}[{index}]"), leaves)),
        _ => leaves.push(Leaf { keys: keys_of(&path), path, value }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn msg(said: &str, sent: &Value) -> String {
        failure(&find(said, || sent.clone())).msg
    }

    #[test]
    fn every_wording_leads_to_the_field() {
        assert_eq!(PATTERNS.len(), WORDINGS.len());
        let sent = json!({
            "metadata": {"resourceVersion": "7", "labels": {"tier": "1"}},
            "spec": {"ports": [{"port": 1}, {"port": "2"}]},
        });
        for said in [
            "json: cannot unmarshal string into Go struct field Port.spec.Inner.ports.port of type int32",
            "v1.ServiceSpec.Ports: []v1.ServicePort: v1.ServicePort.Port: readUint32: unexpected",
            "patch: unrecognized type: int32",
            r#".spec.ports[name="a.b"].port: expected numeric (int or float), got string"#,
            r#"[spec.ports[1].port in body must be of type integer: "string"]"#,
            r#"spec.ports[1].port: Invalid value: "2": must contain at least one letter (a-z)"#,
        ] {
            assert_eq!(msg(said, &sent), ".spec.ports[1].port is text, and must be a number.");
        }
    }

    #[test]
    fn a_guess_is_called_one_and_another_fault_is_left_to_the_server() {
        let sent = json!({"spec": {"a": "1", "b": "2", "c": 1.5}});
        assert!(msg("unrecognized type: int32", &sent).contains("probably must"));
        assert_eq!(find("spec.c in body must be of type integer", || sent.clone()), []);
        assert_eq!(find("spec in body must be of type integer", || sent.clone()), []);
        assert_eq!(find("spec.a in body must be of type array", || sent.clone()), []);
    }
}
