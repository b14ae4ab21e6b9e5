//! Changing a file's content, and as little of its text as that takes.
//!
//! The text is cut by its indentation, which is only a guess. So the result is read again, and if
//! it is not what was wanted the file is written afresh, without its comments.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::{documents, emit, text};

const BOM: &str = "\u{feff}";

/// The file `original` with `wanted` as its first document. JSON stays JSON.
pub fn revise(original: &[u8], wanted: &Map<String, Value>) -> Vec<u8> {
    let before = read(original);
    let others = before.iter().skip(1).cloned();
    let after = Vec::from_iter([Value::from(wanted.clone())].into_iter().chain(others));

    let decoded = text::decode(original).0;
    let source = decoded.trim_start_matches(BOM);
    let is_json = matches!(serde_json::from_str::<Value>(source), Ok(Value::Object(_)));
    let lines = Vec::from_iter(source.trim_start_matches('\n').lines().map(String::from));
    let start = lines.iter().position(|line| is_content(line)).unwrap_or(lines.len());
    let length = lines[start..].iter().take_while(|line| !is_separator(line)).count();
    let ((first, rest), nothing) = (lines.split_at(start + length), Map::new());
    let old = before.first().and_then(Value::as_object).unwrap_or(&nothing);
    let edited = match is_json {
        true => format!("{:#}", after[0]),
        false => [&map(first, old, wanted), rest].concat().join("\n"),
    };
    let mut revised = edited + "\n";
    if read(revised.as_bytes()) != after {
        let each = after.iter().map(|document| emit::lines(document).join("\n") + "\n");
        revised = Vec::from_iter(each).join("---\n");
    }
    if original.windows(2).any(|pair| pair == b"\r\n") {
        revised = revised.replace('\n', "\r\n");
    }
    if original.starts_with(BOM.as_bytes()) {
        revised.insert_str(0, BOM);
    }
    revised.into_bytes()
}

/// `file`, made to mean the same once its last line is ended, as reading and revising it will do.
///
/// A block scalar that runs to the very end has no final line break, so its header is made to say so.
pub fn ended(file: &[u8]) -> Cow<'_, [u8]> {
    const PROBE: &str = "\u{e000}";
    let Some(text) = str::from_utf8(file).ok().filter(|it| it.trim_end() == *it) else {
        return file.into();
    };
    let ends_with = |text: &str, ending: &str| {
        let content = Value::from(read(format!("{text}{PROBE}").as_bytes()));
        content.to_string().contains(&format!("{PROBE}{ending}\""))
    };
    if !ends_with(text, "\\n") {
        return file.into();
    }
    let mut stripping = text.rmatch_indices(['|', '>']).map(|(at, _)| {
        let (header, rest) = text.split_at(at + 1);
        format!("{header}-{}", rest.strip_prefix('+').unwrap_or(rest))
    });
    stripping.find(|text| ends_with(text, "")).map_or(file.into(), |text| text.into_bytes().into())
}

fn read(bytes: &[u8]) -> Vec<Value> {
    documents(bytes).into_iter().flatten().map(|document| document.value).collect()
}

/// The lines of a map or a list, cut where each of its members starts.
struct Block<'a> {
    indent: usize,
    /// Comments above the first member.
    preamble: &'a [String],
    members: Vec<&'a [String]>,
}

impl<'a> Block<'a> {
    fn new(lines: &'a [String], is_list: bool) -> Self {
        let first = lines.iter().position(|line| is_content(line)).unwrap_or(lines.len());
        let (preamble, body) = lines.split_at(first);
        let indent = body.first().map_or(0, |line| indentation(line));
        let starts = |line: &str| {
            is_content(line)
                && indentation(line) == indent
                && line[indent..].starts_with('-') == is_list
        };
        Self { indent, preamble, members: body.chunk_by(|_, next| !starts(next)).collect() }
    }

    /// `fresh` in the place of the member `old`, whose comments stay.
    fn replacing(&self, old: &[String], mut fresh: Vec<String>) -> Vec<String> {
        if let Some((line, comment)) = fresh.first_mut().zip(old.first().and_then(|it| comment(it)))
        {
            line.push_str(comment);
        }
        let comments = old.iter().filter(|line| !is_content(line)).cloned();
        emit::indented(fresh, self.indent).into_iter().chain(comments).collect()
    }
}

/// `lines`, which say `before`, made to say `after`. `None` if they have to be written afresh.
fn nested(lines: &[String], before: &Value, after: &Value) -> Option<Vec<String>> {
    let first = lines.iter().find(|line| is_content(line))?;
    match (before, after) {
        _ if first.trim_start().starts_with(['{', '[']) => None,
        (Value::Object(before), Value::Object(after)) if !after.is_empty() => {
            Some(map(lines, before, after))
        }
        (Value::Array(before), Value::Array(after)) => list(lines, before, after),
        _ => None,
    }
}

fn map(lines: &[String], before: &Map<String, Value>, after: &Map<String, Value>) -> Vec<String> {
    let block = Block::new(lines, false);
    let mut revised = block.preamble.to_vec();
    for member in &block.members {
        let key = member[0].split(':').next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        revised.extend(match (before.get(key), after.get(key)) {
            (Some(old), Some(new)) if old != new => match nested(&member[1..], old, new) {
                Some(body) => [&member[..1], &body].concat(),
                None => block.replacing(member, emit::field(key, new)),
            },
            (Some(_), None) => block.replacing(member, Vec::new()),
            _ => member.to_vec(),
        });
    }
    for (key, new) in after.iter().filter(|(key, _)| !before.contains_key(*key)) {
        revised.extend(block.replacing(&[], emit::field(key, new)));
    }
    revised
}

fn list(lines: &[String], before: &[Value], after: &[Value]) -> Option<Vec<String>> {
    let block = Block::new(lines, true);
    let added = after.get(before.len()..).filter(|_| block.members.len() == before.len())?;
    let mut revised = block.preamble.to_vec();
    for ((member, old), new) in block.members.iter().zip(before).zip(after) {
        revised.extend(match old == new {
            true => member.to_vec(),
            false => item(member, block.indent, old, new)
                .unwrap_or_else(|| block.replacing(member, emit::item(new))),
        });
    }
    revised.extend(added.iter().flat_map(|new| block.replacing(&[], emit::item(new))));
    Some(revised)
}

/// As [`nested`], for an element of a list, whose dash is in the column `dash`.
fn item(lines: &[String], dash: usize, before: &Value, after: &Value) -> Option<Vec<String>> {
    let mut lines = lines.to_vec();
    lines[0] = lines[0].replacen('-', " ", 1);
    let mut revised = nested(&lines, before, after)?;
    let first = revised.iter_mut().find(|line| is_content(line) && indentation(line) > dash)?;
    first.replace_range(dash..=dash, "-");
    Some(revised)
}

fn is_content(line: &str) -> bool {
    !(line.trim().is_empty() || line.trim_start().starts_with('#') || is_separator(line))
}

fn is_separator(line: &str) -> bool {
    line.starts_with("---") || line.starts_with("...")
}

/// The comment at the end of `line`: the most that can be cut off without changing what it says.
fn comment(line: &str) -> Option<&str> {
    let mut starts = line.match_indices(" #").map(|(at, _)| at);
    let is_whole = |at: &usize| {
        let kept = read(&line.as_bytes()[..*at]);
        !kept.is_empty() && kept == read(line.as_bytes())
    };
    starts.find(is_whole).map(|at| &line[at..])
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn revised(original: &str, wanted: Value) -> String {
        String::from_utf8(revise(original.as_bytes(), wanted.as_object().unwrap())).unwrap()
    }

    #[test]
    fn only_the_lines_that_differ_are_touched() {
        let original = "# top\nusers:\n  - old: 1\n    name: 'a' # mine\n    user:\n      # why\n      token: x\nz: []\n";
        let wanted = json!({"users": [{"name": "a", "user": {"token": "y"}}, {"name": "b"}], "z": [1], "k": ""});
        let expected = "# top\nusers:\n  - name: 'a' # mine\n    user:\n      # why\n      token: \"y\"\n  - name: b\nz:\n- 1\nk: \"\"\n";
        assert_eq!(revised(original, wanted.clone()), expected);
        let from_windows = |text: &str| format!("{BOM}{}", text.replace('\n', "\r\n"));
        assert_eq!(revised(&from_windows(original), wanted), from_windows(expected));
    }

    #[test]
    fn an_edit_does_not_reach_an_alias_or_a_later_document() {
        let original = "a: &x\n  k: 1\nb: *x\n---\na: 5\n";
        let wanted = json!({"a": {"k": 2}, "b": {"k": 1}});
        assert_eq!(revised(original, wanted), "a:\n  k: 2\nb:\n  k: 1\n---\na: 5\n");
    }

    #[test]
    fn comments_outlive_their_value_and_a_separator_at_the_end() {
        let original = "---\n# top\na: [] # none\nb: 'x #y' # why\n---\n# end\n";
        let expected = "---\n# top\na: # none\n- 1\nb: z # why\nc: 2\n---\n# end\n";
        assert_eq!(revised(original, json!({"a": [1], "b": "z", "c": 2})), expected);
    }

    #[test]
    fn a_block_scalar_at_the_very_end_gains_no_line_break() {
        for (file, expected) in [
            ("a: |\n  x |\n  y>", "a: |-\n  x |\n  y>"),
            ("a: >+ # c\r\n  x", "a: >- # c\r\n  x"),
            ("a: |\n  x\n", "a: |\n  x\n"),
            ("a: |\n  x\nb: y", "a: |\n  x\nb: y"),
        ] {
            assert_eq!(ended(file.as_bytes()), expected.as_bytes());
        }
    }

    #[test]
    fn any_content_replaces_any_other() {
        fn value(random: &mut fastrand::Rng, depth: usize) -> Value {
            const TEXTS: [&str; 12] =
                ["a", "b", "No", "1e3", "", "<<", "a: b", "- #", "é\u{85}\n", "x:", "~", "/a:b"];
            let text = |random: &mut fastrand::Rng| TEXTS[random.usize(..TEXTS.len())];
            let size = 0..random.usize(..4);
            match random.usize(..if depth == 0 { 2 } else { 5 }) {
                0 => text(random).into(),
                1 => [json!(null), json!(true), json!(-7), json!(0.5)][random.usize(..4)].clone(),
                2 => size.map(|_| value(random, depth - 1)).collect(),
                _ => size.map(|_| (text(random), value(random, depth - 1))).collect(),
            }
        }
        let (mut random, mut file) = (fastrand::Rng::with_seed(13), String::new());
        for _ in 0..1000 {
            let wanted = json!({"a": value(&mut random, 3), "b": value(&mut random, 2)});
            file = revised(&file, wanted.clone());
            assert_eq!(documents(file.as_bytes()).unwrap()[0].value, wanted, "{file}");
        }
    }
}
