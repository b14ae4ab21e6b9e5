//! What kustomize says, less what it quotes of its input: generators and patches hold secrets.

use regex_lite::Regex;

const MOST_CHARACTERS: usize = 600;
const MOST_WARNINGS: usize = 20;

/// Each pattern with what takes its place, in order. Nothing marks the end of a quotation that a
/// secret could not hold too, so each match runs as far as it can.
const REWRITES: [(&str, &str); 15] = [
    (r"^(?i:error): |NewResMapFrom\w+: ", ""),
    (r"(?s)literal sources? .*", "a literal of a generator is not KEY=VALUE"),
    (r"(?s)file sources: .*contains? '='", "a file of a generator is not PATH or KEY=PATH"),
    // A literal that was put under `files` is taken for a path.
    (r"(?s)file sources: \[([\w.-]+ )*([\w.-]+)=.*", "the file for the key $2 cannot be read"),
    (
        r#"(?s)(env source files?: \[?[^\]:]*\]?): (line |"|invalid).*"#,
        "$1: a line is not KEY=VALUE in UTF-8",
    ),
    (r#"(?s)(from generator )&\{.*\}: (id resid)"#, "$1$2"),
    (r#"resid\.ResId\{.*?Kind:"(\w*)".*?[Nn]ame:"([^"]*)"[^}]*\}"#, "$1 $2"),
    (r"(?s)(patch from|node contents:|unknown anchor|invalid map key:|value:) .*", "$1 ********"),
    (r"(?s)(repeats the key) `([\w.-]+)`", "$1 $2"),
    (r"(?s)`.*`", "********"),
    (r"(?s)(map\[|\{).*[\]}]", "********"),
    (r#"(?s)(parsing|decode|value) ["'].*["']"#, "$1 ********"),
    // An address that cannot be fetched is tried as a path, with one slash.
    (r"(:/+)\S*@", "$1"),
    (r#"(:/[^\s?]*\?)[^\s'"]*"#, "$1********"),
    // Further lines are a copy of a document, unless they list the parser's faults.
    (r"\n +(line \d+:)", " $1"),
];

/// Why the program failed, on one line.
pub(super) fn error(said: &str) -> String {
    let start =
        said.lines().position(|line| line.starts_with("error:") || line.starts_with("Error:"));
    let lines = said.lines().skip(start.unwrap_or(0)).filter(|line| !line.starts_with("# Warning"));
    scrub(&Vec::from_iter(lines).join("\n"))
}

/// What a program that succeeded had to say.
pub(super) fn warnings(said: &str) -> Vec<String> {
    // With the time of day, two masters would not be making the same call.
    let Ok(opening) = Regex::new(r"^(\d{4}/\d\d/\d\d [\d:]{8} )?(# )?((?i)warning: )?") else {
        return Vec::new();
    };
    let lines = said.lines().map(|line| scrub(&opening.replace(line, "")));
    lines.filter(|line| !line.is_empty()).take(MOST_WARNINGS).collect()
}

fn scrub(said: &str) -> String {
    let mut text = said.trim().to_owned();
    for (pattern, replacement) in REWRITES {
        let Ok(quotation) = Regex::new(pattern) else { return String::new() };
        text = quotation.replace_all(&text, replacement).into_owned();
    }
    text.lines().next().unwrap_or_default().chars().take(MOST_CHARACTERS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_base_is_named_without_its_credentials() {
        let said = "# Warning: old\nError: Load from path https://ann:pw@example.org/a?token=pw \
                    failed: on '/srv/https:/ann:pw@example.org/a?token=pw'\n\nUsage:";
        let shown = "Load from path https://example.org/a?******** failed: on \
                     '/srv/https:/example.org/a?********'";
        assert_eq!(error(said), shown);
    }

    #[test]
    fn a_literal_that_is_given_as_a_file_is_not_shown() {
        let said = "error: loading KV pairs: file sources: [pw=s3cret]: no file '/a/s3cret'";
        assert_eq!(error(said), "loading KV pairs: the file for the key pw cannot be read");
    }

    #[test]
    fn a_warning_is_the_same_at_any_time_of_day() {
        let said = "# Warning: 'vars' is deprecated.\n\n2026/01/02 03:04:05 unused vars: A\n";
        assert_eq!(warnings(said), ["'vars' is deprecated.", "unused vars: A"]);
    }
}
