//! Reads a path in kubectl's dialect of JSONPath.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::path::{Operand, Path, Step};

/// What ends a bare key, unless a backslash comes before it.
const ENDS_A_KEY: &str = ".,[]{}()$@=!<>'\"";
/// Each with the orderings that pass it. `<=` must be tried before `<`.
const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

/// The path that `text` starts with, and the rest. The braces and the first dot are optional.
pub fn path(text: &str) -> Result<(Path, &str), String> {
    let mut reader = Reader { text, rest: text, in_filter: false };
    let braced = reader.eat("{");
    reader.eat("$");
    let first = reader.key();
    let mut steps = Vec::from_iter(first);
    steps.extend(reader.steps()?);
    if steps.is_empty() {
        return Err(reader.expected("a path"));
    }
    if braced {
        reader.expect("}")?;
    }
    Ok((Path(steps), reader.rest.trim_start()))
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
    in_filter: bool,
}

impl Reader<'_> {
    fn steps(&mut self) -> Result<Vec<Step>, String> {
        let mut steps = Vec::new();
        loop {
            if self.eat("..") {
                steps.push(Step::Descendants);
                steps.push(self.step_after_dot()?);
            } else if self.eat(".") {
                steps.push(self.step_after_dot()?);
            } else if self.eat("[") {
                steps.push(self.brackets()?);
            } else {
                return Ok(steps);
            }
        }
    }

    fn step_after_dot(&mut self) -> Result<Step, String> {
        if self.eat("[") {
            self.brackets()
        } else {
            self.key().ok_or_else(|| self.expected("a key"))
        }
    }

    fn key(&mut self) -> Option<Step> {
        match self.until(|next| next.is_whitespace() || ENDS_A_KEY.contains(next)) {
            key if key.is_empty() => None,
            key if key == "*" => Some(Step::Children),
            key => Some(Step::Key(key)),
        }
    }

    /// What follows `[`, up to and with the `]`.
    fn brackets(&mut self) -> Result<Step, String> {
        let step = if !self.in_filter && self.eat("?(") {
            self.filter()?
        } else {
            let mut choices = vec![self.choice()?];
            while self.eat(",") {
                choices.push(self.choice()?);
            }
            Step::Union(choices)
        };
        self.expect("]")?;
        Ok(step)
    }

    fn choice(&mut self) -> Result<Step, String> {
        if self.eat("*") {
            return Ok(Step::Children);
        }
        if let Some(key) = self.quoted()? {
            return Ok(Step::Key(key));
        }
        let start = self.integer();
        if !self.eat(":") {
            return start.map(Step::Index).ok_or_else(|| self.expected("an index or a quoted key"));
        }
        let end = self.integer();
        let stride = if self.eat(":") { self.integer() } else { None };
        match usize::try_from(stride.unwrap_or(1)) {
            Ok(stride @ 1..) => Ok(Step::Slice(start, end, stride)),
            _ => Err(self.expected("a step of at least 1")),
        }
    }

    fn filter(&mut self) -> Result<Step, String> {
        self.in_filter = true;
        let left = self.operand()?;
        let step = match OPERATORS.iter().find(|(operator, _)| self.eat(operator)) {
            Some((_, passing)) => Step::Where(left, passing, self.operand()?),
            None if self.rest.starts_with(')') => Step::Having(left),
            None => return Err(self.expected("==, !=, <, <=, > or >=")),
        };
        self.expect(")")?;
        self.in_filter = false;
        Ok(step)
    }

    fn operand(&mut self) -> Result<Operand, String> {
        if self.eat("@") || self.rest.starts_with('.') {
            return Ok(Operand::Path(Path(self.steps()?)));
        }
        if let Some(text) = self.quoted()? {
            return Ok(Operand::Literal(text.into()));
        }
        let missing = self.expected("@.key, a number, true, false or text in quotes");
        let word = self.until(|next| !next.is_ascii_alphanumeric() && !"-.".contains(next));
        serde_json::from_str(&word).map(Operand::Literal).or(Err(missing))
    }

    fn quoted(&mut self) -> Result<Option<String>, String> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else {
            return Ok(None);
        };
        let text = self.until(|next| quote.contains(next));
        self.expect(quote)?;
        Ok(Some(text))
    }

    fn integer(&mut self) -> Option<i64> {
        let text = self.rest.trim_start();
        let rest = text.trim_start_matches(|next: char| next == '-' || next.is_ascii_digit());
        let number = text[..text.len() - rest.len()].parse().ok()?;
        self.rest = rest;
        Some(number)
    }

    /// The text before the first character that `ends` it and is not escaped.
    fn until(&mut self, ends: impl Fn(char) -> bool) -> String {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        while let Some(next) = chars.next().filter(|&next| !ends(next)) {
            text.extend(if next == '\\' { chars.next() } else { Some(next) });
            self.rest = chars.as_str();
        }
        text
    }

    /// Passes over any spaces, and then over `token` if it comes next.
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(token)) }
    }

    fn expected(&self, what: &str) -> String {
        let position = self.text.chars().count() - self.rest.chars().count() + 1;
        format!("{what} is missing at character {position}")
    }
}
