//! Keeping text for people short.

use std::fmt::Display;

/// Such as `a, b and 7 more`, with at most `most` of `items` named.
pub fn listed(items: &[impl Display], most: usize) -> String {
    let named = Vec::from_iter(items.iter().take(most).map(ToString::to_string)).join(", ");
    match items.len().saturating_sub(most) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// `text`, with its middle cut out if it has over `most` characters. A reason often comes last.
pub fn shortened(text: &str, most: usize) -> String {
    const GAP: &str = " [...] ";
    let length = text.chars().count();
    if length <= most {
        return text.to_owned();
    }
    let kept = most.saturating_sub(GAP.len());
    let (head, tail) = (kept - kept / 3, kept / 3);
    text.chars().take(head).chain(GAP.chars()).chain(text.chars().skip(length - tail)).collect()
}
