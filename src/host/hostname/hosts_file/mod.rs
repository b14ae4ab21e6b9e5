//! The host's own lines in /etc/hosts. Every other byte stays as it is.

use std::net::{IpAddr, Ipv4Addr};

use crate::host::names::{self, is_localhost, short};

/// Debian's address for a host's own name. It is loopback everywhere.
const OWN: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 1, 1));

/// A hosts file, line by line.
pub struct HostsFile(Vec<Line>);

/// One line: `head`, the names with the space before each, then `tail`.
struct Line {
    head: Vec<u8>,
    address: Option<IpAddr>,
    names: Vec<(String, String)>,
    tail: Vec<u8>,
}

fn same(a: &str, b: &str) -> bool {
    a.trim_end_matches('.').eq_ignore_ascii_case(b.trim_end_matches('.'))
}

impl Line {
    fn parse(bytes: &[u8]) -> Self {
        let code = bytes.split(|byte| *byte == b'#').next().unwrap_or_default().trim_ascii_end();
        let code = str::from_utf8(code).unwrap_or_default();
        let (mut words, mut rest) = (Vec::new(), code);
        while !rest.is_empty() {
            let (space, from_word) = rest.split_at(rest.len() - rest.trim_ascii_start().len());
            let length = from_word.find(|c: char| c.is_ascii_whitespace());
            let (word, after) = from_word.split_at(length.unwrap_or(from_word.len()));
            words.push((space.to_owned(), word.to_owned()));
            rest = after;
        }
        let (indent, first) = if words.is_empty() { Default::default() } else { words.remove(0) };
        let address = first.trim_start_matches('\u{feff}').split('%').next().unwrap_or_default();
        Self {
            address: address.parse().ok(),
            head: (indent + &first).into_bytes(),
            names: words,
            tail: bytes[code.len()..].to_vec(),
        }
    }

    fn has(&self, wanted: &str) -> bool {
        self.address.is_some() && self.names.iter().any(|(_, name)| same(name, wanted))
    }

    /// Puts `new` for `old` in its short and its dotted spellings.
    fn rename(&mut self, old: &str, new: &str) {
        if !self.names.iter().any(|(_, name)| same(short(name), short(old))) {
            return;
        }
        let (mut first, mut kept) = (None, Vec::<(String, String)>::new());
        for (space, name) in std::mem::take(&mut self.names) {
            let ours = same(short(&name), short(old));
            let name = match name.trim_end_matches('.').split_once('.') {
                _ if !ours => name,
                None => short(new).to_owned(),
                Some((_, domain)) if !new.contains('.') && !names::is_address(&name) => {
                    format!("{new}.{}", domain.to_ascii_lowercase())
                }
                Some(_) => new.to_owned(),
            };
            if ours {
                first.get_or_insert(kept.len());
            }
            let repeated = kept.iter().any(|(_, earlier)| same(earlier, &name));
            if !(repeated && same(short(&name), short(new))) {
                kept.push((space, name));
            }
        }
        self.names = kept;
        if let Some(first) = first.filter(|_| !self.has(new)) {
            self.insert(if new.contains('.') { first } else { first + 1 }, new);
        }
    }

    fn insert(&mut self, at: usize, name: &str) {
        let at = at.min(self.names.len());
        let space = match self.names.get_mut(at) {
            Some((space, _)) => std::mem::replace(space, " ".into()),
            None => " ".into(),
        };
        self.names.insert(at, (space, name.to_owned()));
    }
}

impl HostsFile {
    pub fn parse(text: &[u8]) -> Self {
        Self(text.split_inclusive(|byte| *byte == b'\n').map(Line::parse).collect())
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for line in &self.0 {
            text.extend(&line.head);
            text.extend(line.names.iter().flat_map(|(gap, name)| gap.bytes().chain(name.bytes())));
            text.extend(&line.tail);
        }
        text
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|line| line.has(name))
    }

    /// Puts `new` for `old` on the host's own lines.
    pub fn rename(&mut self, old: &str, new: &str, is_local: impl Fn(IpAddr) -> bool) {
        if old == new || old.is_empty() || is_localhost(old) {
            return;
        }
        // An address that no interface has may be ours behind NAT, or that of the machine from
        // which this one was cloned. It is not ours if a better line says where we are.
        let placed = |line: &Line| {
            line.address
                .filter(|address| !address.is_loopback())
                .filter(|address| if line.has(old) { is_local(*address) } else { line.has(new) })
        };
        let mut placed: Vec<IpAddr> = self.0.iter().filter_map(placed).collect();
        for line in &mut self.0 {
            let Some(address) = line.address.filter(|address| !address.is_unspecified()) else {
                continue;
            };
            let own = if address == OWN || (line.has(short(old)) && is_local(address)) {
                true
            } else if line.has(old) && !is_local(address) {
                let family = |other: &IpAddr| other.is_ipv4() == address.is_ipv4();
                let own = placed.contains(&address) || !placed.iter().any(family);
                placed.extend(own.then_some(address));
                own
            } else {
                line.has(old)
            };
            if own {
                line.rename(old, new);
            }
        }
    }

    /// Gives `name` a loopback address.
    pub fn add(&mut self, name: &str) {
        if !self.0.iter().any(|line| line.address == Some(OWN)) {
            let crlf = self.0.first().is_some_and(|line| line.tail.ends_with(b"\r\n"));
            let ending = if crlf { "\r\n" } else { "\n" };
            if let Some(last) = self.0.last_mut().filter(|last| !last.tail.ends_with(b"\n")) {
                last.tail.extend(ending.bytes());
            }
            self.0.push(Line::parse(format!("{OWN}{ending}").as_bytes()));
        }
        for line in self.0.iter_mut().filter(|line| line.address == Some(OWN)).take(1) {
            // The first name is the one that `hostname -f` prints.
            let is_fqdn = |(_, first): &(String, String)| first.starts_with(&format!("{name}."));
            let at = usize::from(line.names.first().is_some_and(is_fqdn));
            for name in [short(name), name] {
                if !line.has(name) {
                    line.insert(at, name);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
