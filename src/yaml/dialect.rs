//! The two spellings that kubectl's port of libyaml takes and libyaml refuses, and libyaml's errors.
//!
//! They are `\'` in double quotes, and a colon at the end of a plain scalar in flow style, as in
//! `[localhost:, x]`. Only the parser knows which style a character is in, so each suspect is
//! swapped for a Unicode noncharacter, and put back once its scalar's style is known.

use libyaml_safer::ScalarStyle;

use super::Error;
use super::text::{Part, newlines};

const BACKSLASH: char = '\u{fdd0}';
const COLON: char = '\u{fdd1}';

/// The text to try again with, if `reason` may be one of the two spellings.
pub(super) fn disguise(text: &str, reason: &str) -> Option<String> {
    let suspect = ["found unknown escape character", "found unexpected ':'"];
    if !suspect.iter().any(|start| reason.starts_with(start))
        || text.contains([BACKSLASH, COLON])
        || ["fdd0", "fdd1"].iter().any(|escape| text.to_ascii_lowercase().contains(escape))
    {
        return None;
    }
    let (mut previous, mut escaping) = (' ', false);
    let swapped = text.char_indices().map(|(at, character)| {
        let after = &text[at + character.len_utf8()..];
        let in_word = !previous.is_whitespace() && !"\"'[]{},".contains(previous);
        escaping = character == '\\' && !escaping;
        previous = character;
        match character {
            '\\' if escaping && after.starts_with('\'') => BACKSLASH,
            ':' if in_word && after.starts_with([',', ']', '}']) => COLON,
            other => other,
        }
    });
    Some(swapped.collect())
}

/// Undoes [`disguise`] in one scalar.
pub(super) fn reveal(value: &str, style: ScalarStyle) -> String {
    let backslash = if style == ScalarStyle::DoubleQuoted { "" } else { "\\" };
    value.replace(BACKSLASH, backslash).replace(COLON, ":")
}

/// libyaml's words are all fixed strings, so nothing of the text gets into the error.
pub(super) fn explain(error: &libyaml_safer::Error, part: Part<'_>) -> Error {
    let last = newlines(part.text.as_bytes()).saturating_sub(1);
    let line_of = |mark: libyaml_safer::Mark| part.line + last.min(mark.line as usize);
    let mut line = error.problem_mark().map_or(part.line, line_of);
    let mut reason = error.problem().to_owned();
    let at = error.problem_mark().and_then(|mark| part.text.get(mark.index as usize..));
    if at.is_some_and(|rest| rest.starts_with('\t')) {
        reason = "a tab is used for indentation, where YAML takes only spaces".into();
    } else if reason.contains("<document start>") {
        reason = if part.text.lines().any(|line| line.starts_with('%')) {
            "kubectl takes no % directives".into()
        } else {
            "text follows the end of the document; is a --- missing, or the indentation off?".into()
        };
    } else if let (Some(context), Some(start)) =
        (error.context(), error.context_mark().map(line_of))
    {
        // A key without its colon is noticed only at the next token.
        if context.ends_with("simple key") {
            line = start;
        }
        reason += &format!(" {context}");
        if start != line {
            reason += &format!(" that starts on line {start}");
        }
    }
    Error::malformed(line, reason + hint(part, line).unwrap_or_default())
}

/// What pasting leaves behind. The parser stumbles on it at once, or one line later.
fn hint(part: Part<'_>, line: usize) -> Option<&'static str> {
    let mut near =
        part.text.lines().take(line - part.line + 1).skip((line - part.line).saturating_sub(1));
    near.find_map(|text| match text.trim_start() {
        _ if text.contains('\u{a0}') => Some(" (there is a no-break space, U+00A0, here)"),
        text if text.starts_with("```") => Some(" (remove the Markdown fence)"),
        text if text.starts_with("//") => Some(" (// does not start a comment)"),
        _ => None,
    })
}
