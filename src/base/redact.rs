//! Quoting what another program wrote, in which anything may be a secret.

use regex_lite::Regex;

use super::words::shortened;

/// What stands in a secret's place.
pub const HIDDEN: &str = "********";
/// Text that may be secret. What the group `label` matches is kept.
const SUSPECT: [&str; 11] = [
    r"(?s)-+ ?BEGIN.*?(END[^-\n]*-+|$)",
    // A password may hold any sign, so everything up to the last @ goes.
    r"(?<label>://)\S*@",
    r"(?<label>(^|\s)\w+:)[^\s/]\S*@",
    r"(?<label>\s(-u|--user) +[^\s:]+:)\S+",
    r"(?i)(?<label><\w*(password|secret|token)>)[^<]*",
    r"(?i)(?<label>(authorization|cookie)\W?\s*[:=]\s*).+",
    // Nothing says where a password ends, unless it is quoted.
    r#"(?i)(?<label>(pass(word|wd|phrase|code)?|pwd|secret)\w*\\?["']?\s*[:=]\s*)("(\\.|[^"\\\n])*"|.+)"#,
    r#"(?i)(?<label>(token|key(-data)?|credential|\bpin|\botp)\w*\\?["']?\s*[:=]\s*)("[^"\n]*"|'[^'\n]*'|\S+)"#,
    r"(?i)(?<label>\b(bearer|basic) +|--[\w-]*(token|secret|password|key) +)\S+",
    // The join token of k3s and RKE2 ends in a password.
    r"\bK10[0-9a-f]*::\S+",
    r"eyJ[\w.=-]+|\b[a-z0-9]{6}\.[a-z0-9]{16}\b|[\w+=~-]{32,}([./][\w+=-]+)*",
];

/// `text` on one line, without anything that looks like a secret.
pub fn one_line(text: &str) -> String {
    let Ok(colour) = Regex::new(r"\x1b\[[0-9;]*m") else { return String::new() };
    let mut text = colour.replace_all(text, "").into_owned();
    for pattern in SUSPECT {
        let Ok(suspect) = Regex::new(pattern) else { return String::new() };
        text = suspect.replace_all(&text, format!("${{label}}{HIDDEN}")).into_owned();
    }
    let words = text.split(|sign: char| sign.is_whitespace() || sign.is_control());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}

/// As [`one_line`], with the middle left out if there are more than `most` characters.
pub fn excerpt(text: &str, most: usize) -> String {
    shortened(&one_line(text), most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_before_the_text_is_cut() {
        let text = format!("start token={} {} end", "s3cret".repeat(5), "é ".repeat(50));
        assert_eq!(excerpt(&text, 40), "start token=******** é [...] é é é é end");
    }

    #[test]
    fn the_credentials_of_a_kubelet_are_hidden() {
        for text in ["with K10ab12::server:s3cret", "client-key-data: s3cret/x"] {
            assert!(!one_line(text).contains("s3cret"), "{text}");
        }
    }
}
