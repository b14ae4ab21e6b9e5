//! The `Warning` headers in which a server tells of deprecations and of what Pod Security will refuse.

use std::cell::{Cell, RefCell};

use http::HeaderMap;
use http::header::WARNING;

use super::request::Redactor;

/// The code of the warnings that are meant for people. The others are about caches.
const PERSISTENT: &str = "299";
const MOST_WARNINGS: usize = 100;
/// As much as an API server sends with one answer.
const MOST_CHARACTERS: usize = 4096;

/// Each text that was heard, once.
#[derive(Default)]
pub struct Warnings {
    texts: RefCell<Vec<String>>,
    overflowed: Cell<bool>,
}

impl Warnings {
    pub fn note(&self, headers: &HeaderMap, redactor: Option<&Redactor>) {
        let mut texts = self.texts.borrow_mut();
        for header in headers.get_all(WARNING) {
            for text in parse(&String::from_utf8_lossy(header.as_bytes())) {
                let text = printable(&redactor.map(|redact| redact(&text)).unwrap_or(text));
                match texts.contains(&text) {
                    true => {}
                    false if texts.len() < MOST_WARNINGS => texts.push(text),
                    false => self.overflowed.set(true),
                }
            }
        }
    }

    pub fn list(&self) -> Vec<String> {
        let rest = || format!("The server sent more than these {MOST_WARNINGS} warnings.");
        self.texts.borrow().iter().cloned().chain(self.overflowed.get().then(rest)).collect()
    }
}

fn printable(text: &str) -> String {
    text.chars().take(MOST_CHARACTERS).map(|it| if it.is_control() { ' ' } else { it }).collect()
}

/// The texts in `code agent "text" ["date"], ...`, as far as the header is well formed.
fn parse(mut header: &str) -> Vec<String> {
    let mut texts = Vec::new();
    while let Some((code, text, rest)) = first_warning(header) {
        if code == PERSISTENT && !text.trim().is_empty() {
            texts.push(text);
        }
        header = rest;
    }
    texts
}

fn first_warning(header: &str) -> Option<(&str, String, &str)> {
    let (code, rest) = header.trim_start_matches([' ', '\t', ',']).split_once(' ')?;
    let (_agent, rest) = rest.split_once(' ')?;
    let (text, rest) = quoted(rest)?;
    let after_date = quoted(rest).map_or(rest, |(_, rest)| rest);
    Some((code, text, after_date))
}

/// The quoted string with which `text` starts, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut rest = text.trim_start().strip_prefix('"')?.chars();
    let mut content = String::new();
    loop {
        match rest.next()? {
            '"' => return Some((content, rest.as_str())),
            '\\' => content.push(rest.next()?),
            other => content.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_that_a_proxy_has_joined_gives_each_text_unquoted() {
        let header = r#"299 - "a, \"b\" \\ é", 110 cache "stale" "Sat, 25 Aug 2012 23:34:45 GMT",299 x:1 "c""#;
        assert_eq!(parse(header), [r#"a, "b" \ é"#, "c"]);
        for malformed in ["", "299", "299 - bare", r#"299 - "open"#, r#"299 - "a\"#, r#"299 - """#]
        {
            assert_eq!(parse(malformed), [""; 0], "{malformed}");
        }
    }

    #[test]
    fn texts_are_kept_once_in_order_and_the_overflow_is_mentioned() {
        let warnings = Warnings::default();
        for number in [1, 0, 1].into_iter().chain(0..500) {
            let header = format!("299 - \"w{number}\"").try_into().unwrap();
            warnings.note(&HeaderMap::from_iter([(WARNING, header)]), None);
        }
        let listed = warnings.list();
        assert_eq!(listed[..3], ["w1", "w0", "w2"]);
        assert_eq!(listed[MOST_WARNINGS..], ["The server sent more than these 100 warnings."]);
    }
}
