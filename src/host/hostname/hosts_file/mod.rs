//! The host's own lines in /etc/hosts. Every other byte stays as it is.

use std::net::{IpAddr, Ipv4Addr};

use crate::host::names::{self, is_localhost, short};

/// Debian's address for a host's own name. It is loopback everywhere.
const OWN: IpAddr = IpAddr::V4(Ipv4Addr::new(127, 0, 1, 1));

/// Domains that installers make up for hosts.
const LOCAL_DOMAINS: [&str; 3] = ["localdomain", "local", "cluster.local"];
/// Domains that no host is in, although a mirror may put such a name first on its line.
const MIRRORED_DOMAINS: [&str; 5] = ["k8s.io", "docker.io", "gcr.io", "quay.io", "redhat.io"];

/// What the host knows of itself, apart from the file.
pub struct Facts<'a> {
    /// Whether an address is loopback or on one of its interfaces.
    pub is_local: fn(IpAddr) -> bool,
    /// Its resolver's search domains.
    pub search: &'a [String],
}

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

/// What follows the first label of a name.
fn domain(name: &str) -> Option<&str> {
    let (_, domain) = name.trim_end_matches('.').split_once('.')?;
    (!names::is_address(name)).then_some(domain)
}

/// Whether there is a rename to make, from a name that is this host's alone.
fn is_rename(old: &str, new: &str) -> bool {
    old != new && !old.is_empty() && !is_localhost(old)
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

    /// The names whose first label is that of `old`.
    fn namesakes(&self, old: &str) -> impl Iterator<Item = &str> {
        let names = self.names.iter().map(|(_, name)| name.as_str());
        names.filter(move |name| same(short(name), short(old)))
    }

    /// The domain that the line puts `host` in, if it has hosts(5)'s form `ADDRESS FQDN HOST`.
    fn domain_of(&self, host: &str) -> Option<&str> {
        let (_, first) = self.names.first().filter(|(_, first)| same(short(first), host))?;
        let is_mirrored = |domain: &&str| MIRRORED_DOMAINS.iter().any(|it| same(it, domain));
        domain(first).filter(|domain| self.has(host) && !is_mirrored(domain))
    }

    /// Puts `new` for each name that `is_old`, in its short or its dotted spelling.
    fn rename(&mut self, is_old: impl Fn(&str) -> bool, new: &str) {
        if !self.names.iter().any(|(_, name)| is_old(name)) {
            return;
        }
        let (mut first, mut kept) = (None, Vec::<(String, String)>::new());
        for (space, name) in std::mem::take(&mut self.names) {
            let ours = is_old(&name);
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

    /// Puts `new` for `old` wherever both the line and the name are certainly this host's.
    ///
    /// An address that no interface has may be ours behind NAT, or that of the machine from which
    /// this one was cloned. Nothing here tells which, so its line stays.
    pub fn rename(&mut self, old: &str, new: &str, facts: &Facts) {
        if !is_rename(old, new) {
            return;
        }
        let is_own = |line: &Line| line.address.is_some_and(facts.is_local);
        let lines =
            self.0.iter().filter(|line| line.namesakes(old).next().is_some() && is_own(line));
        let domains: Vec<String> = (lines.filter_map(|line| line.domain_of(old)))
            .chain([old, new].into_iter().filter_map(domain))
            .chain(facts.search.iter().map(String::as_str))
            .chain(LOCAL_DOMAINS)
            .map(String::from)
            .collect();
        // A name in any other domain only begins alike, as registry.k8s.io does on `registry`.
        let is_old = |name: &str| {
            same(short(name), short(old))
                && domain(name).is_none_or(|domain| domains.iter().any(|own| same(own, domain)))
        };
        for line in &mut self.0 {
            if line.namesakes(old).next().is_some() && is_own(line) {
                line.rename(is_old, new);
            }
        }
    }

    /// A warning for each line on which [`Self::rename`] left what may be the old name.
    pub fn doubts(&self, old: &str, new: &str, facts: &Facts) -> Vec<String> {
        let doubt = |(line, number): (&Line, usize)| {
            let address = line.address.filter(|address| !address.is_unspecified())?;
            let mut left = line.namesakes(old).filter(|name| !same(short(name), short(new)));
            let first = left.next()?;
            let why = if (facts.is_local)(address) {
                "that name is not in a domain known to be this host's".to_owned()
            } else if line.has(old) || line.has(short(old)) {
                format!("this host does not have {address}, which may be another machine's")
            } else {
                return None;
            };
            Some(format!(
                "Line {number} of /etc/hosts keeps {first}, because {why}. If it does mean this host, \
                 change the line by hand."
            ))
        };
        self.0.iter().zip(1..).filter(|_| is_rename(old, new)).filter_map(doubt).collect()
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
