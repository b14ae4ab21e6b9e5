//! DNS-1123 Node names: which are valid, and the valid one nearest to any other.

mod request;

use std::net::{Ipv4Addr, Ipv6Addr};

use idna::uts46::{AsciiDenyList, DnsLength, Hyphens, Uts46};

pub use request::{Form, INSTALLER_VARIABLES, NameRequest, Variables};

/// A Node name could have 253, but the kubelet copies it into a label's value.
pub const LONGEST: usize = 63;

/// The fix for a name that [`is_placeholder`].
pub const RENDER_IT: &str =
    "Render the template that it came from, or write the value in its place.";

/// Why a name is not a Node name. Each reads on from "because".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    /// Nothing is left of it.
    #[error("it has no letter or digit")]
    Empty,
    /// It is longer than [`LONGEST`].
    #[error("it has {0} characters, and the label kubernetes.io/hostname takes {LONGEST}")]
    TooLong(usize),
    /// It has a character outside DNS-1123.
    #[error("it has {0:?}, and only a-z, 0-9, '-' and '.' are allowed")]
    Character(char),
    /// A label is empty, or has a hyphen at one end.
    #[error("each part between dots must begin and end with a letter or digit")]
    Edge,
    /// Hyphens in place of its colons would make a name that nobody chose.
    #[error("it is an IPv6 address")]
    Ipv6,
    /// IDNA refuses it.
    #[error("it has no ASCII form under IDNA")]
    Idna,
}

/// Checks that `name` is a Node name just as it stands.
pub fn check(name: &str) -> Result<(), Invalid> {
    let allowed = |c: &char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
    if name.is_empty() {
        Err(Invalid::Empty)
    } else if let Some(stray) = name.chars().find(|c| !allowed(c)) {
        Err(Invalid::Character(stray))
    } else if name.split('.').any(|label| label.is_empty() || label.trim_matches('-') != label) {
        Err(Invalid::Edge)
    } else if name.len() > LONGEST {
        Err(Invalid::TooLong(name.len()))
    } else {
        Ok(())
    }
}

/// The Node name nearest to `given`. A valid name is its own, and none is ever cut short.
pub fn normalise(given: &str) -> Result<String, Invalid> {
    let name = respell(given)?;
    check(&name).map(|()| name)
}

/// The Node name that a kubelet makes of a hostname, valid or not.
pub fn as_kubelet_reads(hostname: &str) -> String {
    hostname.trim().to_lowercase()
}

/// The first label of a name. An address has none, and stays whole.
pub fn short(name: &str) -> &str {
    name.split('.').next().filter(|_| !is_address(name)).unwrap_or(name)
}

/// Whether `name` is an IPv4 address.
pub fn is_address(name: &str) -> bool {
    name.parse::<Ipv4Addr>().is_ok()
}

/// Whether `text` has what a template leaves unfilled, as `${ADDR}`, `$ADDR` or `<host>`.
pub fn is_placeholder(text: &str) -> bool {
    let pairs = [("${", "}"), ("$(", ")"), ("{{", "}}"), ("{%", "%}"), ("%{", "}"), ("<", ">")];
    let encloses = |(open, close): (&str, &str)| {
        text.split_once(open).is_some_and(|(_, rest)| rest.contains(close))
    };
    let mut after_dollars = text.split('$').skip(1);
    pairs.into_iter().any(encloses)
        || after_dollars.any(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// Whether every machine answers to `name`.
pub fn is_localhost(name: &str) -> bool {
    let names = ["localhost", "localhost4", "localhost6", "ip6-localhost", "ip6-loopback"];
    names.iter().any(|local| short(name).eq_ignore_ascii_case(local))
        || name.parse::<Ipv4Addr>().is_ok_and(|address| address.is_loopback())
}

/// `given` in the characters of DNS-1123, however long.
fn respell(given: &str) -> Result<String, Invalid> {
    let given = given.trim();
    let without_zone = given.trim_matches(['[', ']']).split('%').next().unwrap_or_default();
    if without_zone.parse::<Ipv6Addr>().is_ok() {
        return Err(Invalid::Ipv6);
    }
    let labels = given.split(['.', '。', '．', '｡']).map(respell_label);
    let mut labels = labels.collect::<Result<Vec<_>, _>>()?;
    labels.retain(|label| !label.is_empty());
    if labels.is_empty() { Err(Invalid::Empty) } else { Ok(labels.join(".")) }
}

fn respell_label(label: &str) -> Result<String, Invalid> {
    // IDNA never sees ASCII: it would refuse `xn--a`, which Kubernetes takes.
    if label.is_ascii() {
        return Ok(hyphenate(&label.to_ascii_lowercase()));
    }
    let (idna, any) = (Uts46::new(), AsciiDenyList::EMPTY);
    let (folded, _) = idna.to_unicode(label.as_bytes(), any, Hyphens::Allow);
    let label = hyphenate(&folded);
    if label.is_ascii() {
        return Ok(label);
    }
    let encoded = idna.to_ascii(label.as_bytes(), any, Hyphens::Allow, DnsLength::Ignore);
    encoded.map(String::from).map_err(|_| Invalid::Idna)
}

/// Puts one hyphen for each run of characters that cannot be in a name, and none at the ends.
fn hyphenate(label: &str) -> String {
    let separates = |c: char| match c {
        '-' => false,
        // Typographic dashes, quotes and spaces, which IDNA would encode as if they were letters.
        '\u{2000}'..='\u{206f}' => true,
        _ => c.is_ascii() && !c.is_ascii_alphanumeric(),
    };
    let words: Vec<_> = label.split(separates).filter(|word| !word.is_empty()).collect();
    words.join("-").trim_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_listed_names_are_normalised_as_listed() {
        let cases = include_str!("../../../tests/cases/hostnames.json");
        for case in serde_json::from_str::<Vec<Value>>(cases).unwrap() {
            let given = case["given"].as_str().unwrap();
            assert_eq!(normalise(given).ok().as_deref(), case["node_name"].as_str(), "{case}");
            assert_eq!(check(given).is_ok(), case["given"] == case["node_name"], "{case}");
        }
    }

    #[test]
    fn names_from_documents_and_other_scripts_are_mended_or_refused() {
        assert_eq!(normalise("node–1").unwrap(), "node-1");
        assert_eq!(normalise("ａ＿ｂ。ｃ").unwrap(), "a-b.c");
        assert_eq!(normalise("München_01").unwrap(), "xn--mnchen-01-q9a");
        assert_eq!(normalise("\u{feff}a..b\r\n").unwrap(), "a.b");
        assert_eq!(normalise("xn--a").unwrap(), "xn--a");
        assert_eq!(normalise("[fe80::1%eth0]"), Err(Invalid::Ipv6));
        assert_eq!(normalise("a\u{fffd}"), Err(Invalid::Idna));
    }

    #[test]
    fn a_placeholder_is_told_from_a_name_that_is_merely_odd() {
        for text in ["${ADDR}", "m-${n}.lab", "$ADDR", "$(hostname)", "{{ host }}", "<node-ip>"] {
            assert!(is_placeholder(text), "{text}");
        }
        for text in ["WIN01$", "a$b", "node_{1}", "fe80::1%eth0", "a>b<c"] {
            assert!(!is_placeholder(text), "{text}");
        }
    }

    #[test]
    fn any_text_gives_a_name_that_kubernetes_takes_and_that_stays() {
        let kubernetes = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
        let kubernetes = regex_lite::Regex::new(kubernetes).unwrap();
        let pieces =
            ["a", "Z", "7", "-", "_", ".", " ", ":", "xn--", "ü", "\u{308}", "ß", "ש", "。"];
        let mut random = fastrand::Rng::with_seed(1123);
        let mut fixed = 0;
        for _ in 0..5000 {
            let mut given: String =
                (0..random.usize(..12)).map(|_| random.choice(pieces).unwrap()).collect();
            given.extend((random.u8(..8) == 0).then(|| random.char(..)));
            assert_eq!(check(&given).is_ok(), kubernetes.is_match(&given), "{given:?}");
            if let Ok(name) = normalise(&given) {
                assert!(kubernetes.is_match(&name), "{given:?} gave {name:?}");
                assert_eq!(name == given, kubernetes.is_match(&given), "{given:?}");
                assert_eq!(normalise(&name).as_ref(), Ok(&name));
                fixed += 1;
            }
        }
        assert!(fixed > 1500, "only {fixed} could be fixed");
    }
}
