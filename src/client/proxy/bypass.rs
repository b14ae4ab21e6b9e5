//! `NO_PROXY`, as Go reads it.

use std::net::IpAddr;

use ipnet::IpNet;
use url::{Host, Url};

/// Whether `url` is reached without the environment's proxy, given the list in `NO_PROXY`.
pub fn is_direct(url: &Url, exceptions: &str) -> bool {
    let (name, address) = name_or_address(url);
    name == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || is_listed(url, exceptions)
}

/// Whether the list `exceptions`, written as for `NO_PROXY`, covers `url`.
pub fn is_listed(url: &Url, exceptions: &str) -> bool {
    let (name, address) = name_or_address(url);
    let covers = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        let (host, port) = split_port(entry);
        let same_host = match host.parse::<IpAddr>() {
            Ok(listed) => address == Some(listed.to_canonical()),
            Err(_) => is_within(name, host),
        };
        same_host && (port.is_empty() || port.parse().ok() == url.port_or_known_default())
    };
    exceptions.split(',').map(str::trim).any(|entry| entry == "*" || covers(entry))
}

fn name_or_address(url: &Url) -> (&str, Option<IpAddr>) {
    match url.host() {
        Some(Host::Ipv4(address)) => ("", Some(IpAddr::from(address))),
        Some(Host::Ipv6(address)) => ("", Some(address.to_canonical())),
        Some(Host::Domain(name)) => (name.trim_end_matches('.'), None),
        None => ("", None),
    }
}

fn split_port(entry: &str) -> (&str, &str) {
    let bracketed = entry.strip_prefix('[').and_then(|rest| rest.split_once("]:"));
    bracketed
        .or(entry.split_once(':').filter(|(_, port)| !port.contains(':')))
        .unwrap_or((entry, ""))
}

/// `example.org` covers itself and what is below it; `.example.org` only what is below.
fn is_within(name: &str, pattern: &str) -> bool {
    // Unlike Go, disregard a trailing dot, which is the cure for a search domain's capture.
    let pattern = pattern.trim_end_matches('.');
    let below = pattern.strip_prefix("*.").or(pattern.strip_prefix('.'));
    let Ok(domain) = idna::domain_to_ascii(below.unwrap_or(pattern)) else { return false };
    !domain.is_empty()
        && (name.ends_with(&format!(".{domain}")) || (below.is_none() && name == domain))
}

#[cfg(test)]
mod tests {
    #[test]
    fn entries_match_as_in_go() {
        let cases = [
            ("localhost", "", true),
            ("127.8.0.1", "", true),
            ("[::1]", "", true),
            ("master1", ",, ,", false),
            ("master1", "a, *", true),
            ("10.1.2.3", "x,10.0.0.0/8", true),
            ("11.1.2.3", "10.0.0.0/8", false),
            ("10.1.2.3", "10.1.2.3:6443", true),
            ("10.1.2.3", "10.1.2.3:443", false),
            ("10.1.2.3", "10.1.*", false),
            ("[fd00::1]", "fd00::/64", true),
            ("[fd00::1]", "FD00:0::1", true),
            ("[fd00::1]", "[fd00::1]:6443", true),
            ("example.org", "Example.ORG", true),
            ("api.example.org", "example.org:6443", true),
            ("api.example.org.", "example.org", true),
            ("badexample.org", "example.org", false),
            ("example.org", ".example.org", false),
            ("api.example.org", "*.example.org", true),
            ("api.bücher.example", "bücher.example", true),
        ];
        for (host, list, direct) in cases {
            let url = format!("https://{host}:6443").parse().unwrap();
            assert_eq!(super::is_direct(&url, list), direct, "{host} with {list}");
        }
    }
}
