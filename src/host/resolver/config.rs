//! The resolver's settings, as glibc reads them.

use std::net::IpAddr;
use std::path::Path;
use std::{env, fs};

use crate::host::hostname::running_name;

const RESOLV_CONF: &str = "/etc/resolv.conf";
const HOSTS: &str = "/etc/hosts";
const MOST_SERVERS: usize = 3;
const MOST_NDOTS: u32 = 15;
/// glibc has no limit and Kubernetes has this one. Each domain costs the replay a few sockets.
const MOST_DOMAINS: usize = 32;

/// How names are looked up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// Where the settings came from, for messages.
    pub source: String,
    /// The name servers, in the order in which they are asked.
    pub servers: Vec<IpAddr>,
    /// The search domains, without a trailing dot.
    pub search: Vec<String>,
    /// A name with fewer dots than this is tried under the search domains first.
    pub ndots: usize,
    /// The content of /etc/hosts, which is read before any server is asked.
    hosts: String,
}

impl Config {
    /// The settings of this process: /etc/resolv.conf, and the variables that override it.
    pub fn system() -> Self {
        let variable = |name| env::var(name).ok();
        let (domains, options) = (variable("LOCALDOMAIN"), variable("RES_OPTIONS"));
        let mut text = read(RESOLV_CONF);
        let mut source = RESOLV_CONF.to_owned();
        for (name, keyword, value) in
            [("LOCALDOMAIN", "search", domains), ("RES_OPTIONS", "options", options)]
        {
            if let Some(value) = value {
                text += &format!("\n{keyword} {}", value.lines().next().unwrap_or_default());
                source += &format!(" and {name}");
            }
        }
        Self::parse(source, &text, &running_name(), read(HOSTS))
    }

    /// The settings in another resolv.conf, such as the one that the kubelet gives to pods.
    pub fn other(source: String, content: &[u8]) -> Self {
        Self::parse(source, &String::from_utf8_lossy(content), &running_name(), read(HOSTS))
    }

    /// Like glibc, it passes over what it cannot read.
    pub(super) fn parse(source: String, text: &str, hostname: &str, hosts: String) -> Self {
        // Without a line of its own, the search list is the host's domain.
        let domain = hostname.split_once('.').unwrap_or_default().1;
        let text = format!("search {domain}\n{}", text.trim_start_matches('\u{feff}'));
        let (parsed, _) = resolv_conf::Config::parse_with_errors(text.as_bytes());
        let mut servers: Vec<IpAddr> =
            parsed.nameservers.iter().take(MOST_SERVERS).map(IpAddr::from).collect();
        if servers.is_empty() {
            servers.push([127, 0, 0, 1].into());
        }
        let search = parsed.get_last_search_or_domain().map(|domain| domain.trim_matches('.'));
        let search = search.filter(|domain| !domain.is_empty()).take(MOST_DOMAINS);
        let search = search.map(str::to_ascii_lowercase).collect();
        Self { source, servers, search, ndots: parsed.ndots.min(MOST_NDOTS) as usize, hosts }
    }

    /// Whether `host` is settled before any server is asked: it is an address, or in /etc/hosts.
    pub fn knows(&self, host: &str) -> bool {
        let lists = |line: &str| {
            let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
            words.next().is_some_and(|address| address.parse::<IpAddr>().is_ok())
                && words.any(|name| name.eq_ignore_ascii_case(host))
        };
        host.parse::<IpAddr>().is_ok() || self.hosts.lines().any(lists)
    }

    /// The domains under which `host` is tried, in order. `None` is the name as it stands.
    pub fn order(&self, host: &str) -> Vec<Option<&str>> {
        if host.ends_with('.') {
            return vec![None];
        }
        let mut order: Vec<_> = self.search.iter().map(|domain| Some(domain.as_str())).collect();
        let is_early = host.matches('.').count() >= self.ndots;
        order.insert(if is_early { 0 } else { order.len() }, None);
        order
    }
}

fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "nameserver 10.0.0.2\nsearch a.test b.test\noptions rotate ndots:5\n";

    fn parse(text: &str) -> Config {
        Config::parse(String::new(), text, "node.home.test", String::new())
    }

    #[test]
    fn the_name_itself_comes_last_until_it_has_ndots_dots() {
        let config = parse(CLEAN);
        assert_eq!(config.order("a.b.c.d.e"), [Some("a.test"), Some("b.test"), None]);
        assert_eq!(config.order("a.b.c.d.e.f"), [None, Some("a.test"), Some("b.test")]);
        assert_eq!(config.order("a.b."), [None]);
    }

    #[test]
    fn defaults_and_limits_are_glibcs() {
        let empty = parse("");
        assert_eq!((empty.ndots, &empty.search[..]), (1, &["home.test".to_owned()][..]));
        assert_eq!(empty.servers, [IpAddr::from([127, 0, 0, 1])]);
        assert_eq!(parse("search a.test\ndomain c.test.").search, ["c.test"]);
        assert!(parse("search .").search.is_empty());
        assert_eq!(parse("options ndots:2\noptions novel ndots:99").ndots, 15);
        assert_eq!(parse(&"nameserver ::1\n".repeat(5)).servers.len(), 3);
    }

    #[test]
    fn only_a_whole_name_outside_comments_counts_in_hosts() {
        let hosts = "10.0.0.1 Master1 m1 # old\n#10.0.0.2 m2\nm3 m4\r\n::1 m5\r\n";
        let config = Config::parse(String::new(), "", "node", hosts.to_owned());
        let known = ["master1", "m1", "old", "m2", "m4", "m5", "m", "::2"].map(|n| config.knows(n));
        assert_eq!(known, [true, true, false, false, false, true, false, true]);
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let mut text = random.choice(["", "\u{feff}"]).unwrap().to_owned();
            let mut lines: Vec<&str> = CLEAN.lines().collect();
            lines.extend(["", "# search c.test", "; nameserver 10.0.0.9", "novel word"]);
            random.shuffle(&mut lines);
            for line in lines {
                let line = line.replace(' ', random.choice([" ", "\t", "  "]).unwrap());
                text += &line.replace("b.test", random.choice(["b.test.", "B.Test"]).unwrap());
                text += random.choice(["\n", "\r\n", " \n"]).unwrap();
            }
            assert_eq!(parse(&text), parse(CLEAN), "{text:?}");
        }
    }

    #[test]
    fn any_bytes_give_settings_within_the_limits() {
        let words = "nameserver|search|domain|options|sortlist|ndots:|ndots:-1|99999999999|::1|\
                     fe80::1%eth0|10.0.0.1/33|.|..|a.test|#|;|:|\n|\n|\r|\0| | |\t|é|\u{feff}";
        let words: Vec<&str> = words.split('|').collect();
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let mut bytes = Vec::new();
            for _ in 0..random.usize(..60) {
                match random.u8(..10) {
                    0 => bytes.push(random.u8(..)),
                    _ => bytes.extend(random.choice(&words).unwrap().bytes()),
                }
            }
            let text = String::from_utf8_lossy(&bytes);
            let config = Config::parse(String::new(), &text, "node", text.to_string());
            assert!((1..=MOST_SERVERS).contains(&config.servers.len()) && config.ndots <= 15);
            assert!(config.search.iter().all(|domain| !domain.is_empty()), "{text:?}");
            assert_eq!(config.order("a.b").iter().filter(|domain| domain.is_none()).count(), 1);
            assert!(!config.knows("absent.test"));
        }
    }
}
