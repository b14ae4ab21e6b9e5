//! File patterns as kubectl reads them, which is with Go's `filepath.Glob`.

use std::iter::Peekable;
use std::path::PathBuf;
use std::str::Chars;

use glob::Pattern;

/// The paths that match, in order of name. A malformed pattern matches none.
pub fn matches(pattern: &str) -> Vec<PathBuf> {
    // Go looks for an entry with an empty name after a last slash.
    let translated = translate(pattern).filter(|_| !pattern.ends_with('/'));
    let found = translated.and_then(|pattern| glob::glob(&pattern).ok());
    // Go, too, passes over a directory that cannot be listed.
    found.into_iter().flatten().flatten().collect()
}

/// Go's syntax in the `glob` crate's. Go has `\` and `[^a]`, and lacks `**` and `[!a]`.
fn translate(pattern: &str) -> Option<String> {
    let components = pattern.split('/').map(|component| {
        let translated = translate_component(component)?;
        // The crate would let `.*` match the directory itself and its parent.
        Some(match translated.strip_prefix('.') {
            Some(rest) if rest.contains(['*', '?', '[']) => format!("[.]{rest}"),
            _ => translated,
        })
    });
    Some(components.collect::<Option<Vec<_>>>()?.join("/"))
}

fn translate_component(component: &str) -> Option<String> {
    let (mut rest, mut translated) = (component.chars().peekable(), String::new());
    while let Some(sign) = rest.next() {
        match sign {
            '*' if rest.peek() == Some(&'*') => {}
            '[' => translated += &class(&mut rest)?,
            '\\' => translated += &Pattern::escape(&rest.next()?.to_string()),
            _ => translated.push(sign),
        }
    }
    Some(translated)
}

/// The character class whose `[` has just been read.
fn class(rest: &mut Peekable<Chars>) -> Option<String> {
    let member = |rest: &mut Peekable<Chars>| match rest.next()? {
        '-' | ']' => None,
        '\\' => rest.next(),
        plain => Some(plain),
    };
    let negation = rest.next_if_eq(&'^').map_or("", |_| "!");
    let (mut bracket, mut ranges) = ("", String::new());
    loop {
        let low = member(rest)?;
        let high = if rest.next_if_eq(&'-').is_some() { member(rest)? } else { low };
        // The crate has no escapes: `]` must come first, and cannot end a range.
        if (low..=high).contains(&']') {
            bracket = "]";
        }
        let low = if low == ']' { '^' } else { low };
        ranges.extend([low, '-', if high == ']' { '\\' } else { high }]);
        if rest.next_if_eq(&']').is_some() {
            // No name has a NUL. Its range keeps a first `!` from negating.
            return Some(format!("[{negation}{bracket}\0-\0{ranges}]"));
        }
    }
}
