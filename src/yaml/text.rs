//! From a file's bytes to the text of each of its parts.

use std::borrow::Cow;

use super::Error;

/// The text between two separators.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part<'a> {
    /// The line of the file on which `text` starts.
    pub line: usize,
    pub text: &'a str,
}

impl Part<'_> {
    /// The line of the file that holds the byte at `offset` of this part.
    pub fn line_at(&self, offset: usize) -> usize {
        self.line + newlines(&self.text.as_bytes()[..offset])
    }
}

pub(super) fn newlines(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

/// Gives the text with every line ended by LF, and the first line that could not be decoded.
pub(super) fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<usize>) {
    let (mut text, undecodable) = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => (text.into(), None),
            Err(error) => {
                (String::from_utf8_lossy(bytes), Some(1 + newlines(&bytes[..error.valid_up_to()])))
            }
        },
    };
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").into();
    }
    // kubectl ends the last line too, which shows in a block scalar at the end of a file.
    if !text.ends_with('\n') {
        text.to_mut().push('\n');
    }
    (text, undecodable)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> (Cow<'static, str>, Option<usize>) {
    let (pairs, odd) = bytes.as_chunks();
    let decoded = char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok);
    let (mut text, mut undecodable) = (String::new(), None);
    for character in decoded.chain(odd.iter().map(|_| None)) {
        text.push(character.unwrap_or_else(|| {
            undecodable.get_or_insert_with(|| 1 + newlines(text.as_bytes()));
            char::REPLACEMENT_CHARACTER
        }));
    }
    (text.into(), undecodable)
}

/// Cuts the text at its separators before any parsing, as kubectl does. So anchors end with their
/// document, and a fault in one document does not hide those in the next.
pub(super) fn parts(text: &str) -> impl Iterator<Item = Result<Part<'_>, Error>> {
    let mut rest = Part { line: 1, text };
    std::iter::from_fn(move || {
        // Files that were joined with `cat` have a byte order mark each.
        let start = Part { text: rest.text.trim_start_matches('\u{feff}'), ..rest };
        let (mut length, mut fault) = (0, None);
        for line in start.text.split_inclusive('\n') {
            rest = Part { line: rest.line + 1, text: &start.text[length + line.len()..] };
            let marked = line.trim_start_matches('\u{feff}');
            match marked.split_at_checked(3) {
                Some(("---", after)) if is_blank_or_comment(after) => break,
                // kubectl silently drops what follows `...`.
                Some(("...", after)) if !after.starts_with('#') && is_blank_or_comment(after) => {
                    break;
                }
                Some(("---", _)) => {
                    let reason = "only a comment may follow --- on its line";
                    fault.get_or_insert(Error::malformed(rest.line - 1, reason));
                }
                _ => {}
            }
            length += line.len();
        }
        let part = Part { text: &start.text[..length], ..start };
        (!start.text.is_empty()).then(|| fault.map_or(Ok(part), Err))
    })
}

fn is_blank_or_comment(text: &str) -> bool {
    text.trim_start().chars().next().is_none_or(|first| first == '#')
}
