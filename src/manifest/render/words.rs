//! Splits a command line as Ansible's `command` module does, so that a line keeps its meaning.
//!
//! That is Python's `shlex`, where `#` is text and `"\$"` keeps its backslash. The `shlex` crate
//! differs on both, and cannot tell a quoted `|` from a pipe.

use crate::base::failure::Failure;

/// The words of `line`. No error quotes it, since it may hold a secret.
pub fn split(line: &str) -> Result<Vec<String>, Failure> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<String>, None);
    let mut rest = line.chars();
    while let Some(character) = rest.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (Some('"'), '\\') if rest.as_str().starts_with(['"', '\\']) => {
                word.get_or_insert_default().extend(rest.next());
            }
            (None, '\'' | '"') => (word, quote) = (Some(word.unwrap_or_default()), Some(character)),
            (None, ' ' | '\t' | '\r' | '\n') => words.extend(word.take()),
            // A line that is continued for a shell, whether YAML has folded it or not.
            (None, '\\') if rest.as_str().starts_with('\n') => _ = rest.next(),
            (None, '\\') if word.is_none() && rest.as_str().starts_with(' ') => {}
            (None, '\\') => word.get_or_insert_default().extend(rest.next()),
            (None, '|' | '&' | ';' | '<' | '>') if word.as_deref().is_none_or(|fd| fd == "2") => {
                return Err(needs_shell(character));
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    if let Some(open) = quote {
        return Err(Failure::arguments(format!("cmd has a {open} that is never closed.")));
    }
    words.extend(word);
    Ok(words)
}

fn needs_shell(operator: char) -> Failure {
    let mut failure =
        Failure::arguments(format!("cmd has a shell's {operator}, and runs without a shell."));
    failure.fix =
        "Give one create command. `update: true` does the work of `| kubectl apply -f -`, \
                   and `stdin` that of `<`. An object that exists is no error, so `|| true` can go."
            .into();
    failure
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_and_nothing_is_expanded() {
        let line = r##"a "b c"'d"' '' "\$e\"\\" #f $(g) h|i '|' j\ k \ l"##;
        let words = ["a", "b cd\"", "", r#"\$e"\"#, "#f", "$(g)", "h|i", "|", "j k", "l"];
        assert_eq!(split(line).unwrap(), words);
        assert_eq!(split("a \\\n  b\n").unwrap(), ["a", "b"]);
    }

    #[test]
    fn shell_syntax_and_open_quotes_are_refused() {
        for line in ["a | b", "a || true", "a && b", "a ; b", "a <b", "a 2>/dev/null", "a 'b"] {
            assert!(split(line).is_err(), "{line}");
        }
    }
}
