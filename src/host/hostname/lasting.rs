//! The files from which a host takes its name at boot.

use std::ops::Range;
use std::path::Path;

use super::files::{self, Edit};
use crate::base::failure::Failure;

/// Where systemd and Debian keep the name.
pub const HOSTNAME: &str = "/etc/hostname";

/// Each file, and the shell variable in it if it holds more than the name. All but the first
/// (SUSE's, Red Hat's and OpenRC's) are kept right only where they already name the host.
const PLACES: [(&str, Option<&str>); 4] = [
    (HOSTNAME, None),
    ("/etc/HOSTNAME", None),
    ("/etc/sysconfig/network", Some("HOSTNAME=")),
    ("/etc/conf.d/hostname", Some("hostname=")),
];

/// The edits that make `name` last, and the names that the files had.
pub fn plan(name: &str) -> Result<(Vec<Edit>, Vec<String>), Failure> {
    let (mut edits, mut former) = (Vec::new(), Vec::new());
    for (path, variable) in PLACES {
        // SUSE links its file to the first, and makes a directory of Red Hat's.
        let linked = variable.is_none() && Path::new(path).is_symlink();
        if path != HOSTNAME && (linked || !Path::new(path).is_file()) {
            continue;
        }
        let before = files::read(path)?;
        let mut text = before.clone().unwrap_or_default();
        let found = values(&text, variable);
        if found.is_empty() && path == HOSTNAME {
            text.splice(..0, format!("{name}\n").into_bytes());
        }
        for place in found.into_iter().rev() {
            let old: Vec<u8> = text.splice(place, name.bytes()).collect();
            former.push(String::from_utf8_lossy(&old).trim_matches(['\u{feff}', ' ', '\r']).into());
        }
        edits.extend(Edit::new(path, before, text));
    }
    Ok((edits, former))
}

/// Where the name stands in `text`.
fn values(text: &[u8], variable: Option<&str>) -> Vec<Range<usize>> {
    let (mut found, mut start) = (Vec::new(), 0);
    for line in text.split(|byte| *byte == b'\n') {
        let (bare, end) = (line.trim_ascii_start(), start + line.len());
        match variable {
            None if bare.is_empty() || bare.starts_with(b"#") => {}
            // The whole line, since a BOM or a carriage return would become part of the name.
            None => return std::iter::once(start..end).collect(),
            Some(variable) => {
                let bare = bare.strip_prefix(b"export ").unwrap_or(bare);
                if let Some(value) = bare.strip_prefix(variable.as_bytes()) {
                    let quote = value.first().filter(|first| b"\"'".contains(first));
                    let value = &value[usize::from(quote.is_some())..];
                    let ends = |byte: &u8| quote.map_or(byte.is_ascii_whitespace(), |q| q == byte);
                    let length = value.iter().position(ends).unwrap_or(value.len());
                    found.push(end - value.len()..end - value.len() + length);
                }
            }
        }
        start = end + 1;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'a>(text: &'a str, variable: Option<&str>) -> Vec<&'a str> {
        values(text.as_bytes(), variable).into_iter().map(|place| &text[place]).collect()
    }

    #[test]
    fn the_name_is_found_among_comments_and_other_settings() {
        assert_eq!(found("# by hand\n\nold\r\nignored\n", None), ["old\r"]);
        let network =
            "#HOSTNAME=a\nDHCP_HOSTNAME=b\nHOSTNAME=c # why\n export HOSTNAME=\"d e\"\r\n";
        assert_eq!(found(network, Some("HOSTNAME=")), ["c", "d e"]);
    }
}
