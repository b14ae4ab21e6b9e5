//! Whether a search domain gets between a name and its record.

use std::net::IpAddr;

use futures_util::future::join_all;

use super::search::{Candidate, ask_made_up};
use super::{Config, Search};
use crate::base::failure::{Cause, Failure, Stage};

/// A search domain that captures a name, or holds it up.
#[derive(Clone, Debug)]
pub struct Shadow {
    /// What the operator is told.
    pub failure: Failure,
    /// A wildcard hides a record that exists, which nobody can have meant.
    pub is_certain: bool,
}

impl Search {
    /// The candidate that answers in the name's place, if one does.
    ///
    /// Finding `master1` as `master1.corp.example` is what a search list is for, and is no fault.
    pub fn capture(&self) -> Option<Shadow> {
        let position = self.candidates.iter().position(Candidate::answers)?;
        let (captor, later) = self.candidates[position..].split_first()?;
        let domain = captor.domain.as_ref()?;
        let is_dotted = self.host.contains('.');
        let mut sound = later.iter().filter(|other| other.answers() && !other.is_wildcard);
        let own = sound.clone().find(|other| is_dotted && other.domain.is_none());
        let meant = own.or_else(|| sound.next().filter(|_| captor.is_wildcard));
        let instead = match meant {
            Some(meant) if meant.reply.shares_an_address_with(&captor.reply.addresses) => {
                return None;
            }
            Some(meant) => format!("{}. is {}", meant.name, listed(&meant.reply.addresses)),
            None if captor.is_wildcard && is_dotted => format!("{}. has no record", self.host),
            None => return None,
        };
        let record = match captor.is_wildcard {
            true => format!("the wildcard *.{domain}"),
            false => format!("a record in {domain}"),
        };
        let msg = format!(
            "{} is looked up as {}, which {record} answers with {}, while {instead}.",
            self.host,
            captor.name,
            listed(&captor.reply.addresses)
        );
        let failure = self.failure(msg, captor, meant);
        Some(Shadow { failure, is_certain: captor.is_wildcard && meant.is_some() })
    }

    /// The candidate that keeps a name waiting, though its own record comes at once.
    pub fn delay(&self) -> Option<Shadow> {
        let is_prompt = |tried: &Candidate| tried.reply.slow_server.is_none();
        let is_meant =
            |tried: &Candidate| tried.answers() && is_prompt(tried) && !tried.is_wildcard;
        let position = self.candidates.iter().position(is_meant)?;
        let meant = &self.candidates[position];
        let ahead = &self.candidates[..position];
        let slow = ahead.iter().find(|tried| tried.domain.is_some() && !is_prompt(tried))?;
        let msg = format!(
            "{} is first looked up as {}, which the name server {} is slow to answer, while {}. is {} at once.",
            self.host,
            slow.name,
            slow.reply.slow_server?,
            meant.name,
            listed(&meant.reply.addresses)
        );
        Some(Shadow { failure: self.failure(msg, slow, Some(meant)), is_certain: false })
    }

    fn failure(&self, mut msg: String, culprit: &Candidate, meant: Option<&Candidate>) -> Failure {
        let (host, Config { source, ndots, .. }) = (&self.host, &self.config);
        let dots = host.matches('.').count();
        if dots < *ndots {
            msg += &format!(
                " With ndots:{ndots} in {source}, a name with {dots} dots is tried under each search domain first."
            );
        }
        let domain = culprit.domain.as_deref().unwrap_or_default();
        let drop_it = format!("take {domain} off the search list");
        let fix = match meant {
            Some(Candidate { domain: None, .. }) if dots > 0 => format!(
                "Write the name with a trailing dot, as \"{host}.\", or set \"options ndots:{dots}\" or lower in {source}, or {drop_it}."
            ),
            Some(Candidate { name, .. }) => format!(
                "Write the name in full with a trailing dot, as \"{name}.\" (set tls_server_name to {host} if the certificate has only that), or {drop_it}."
            ),
            None => format!(
                "Check the name's spelling and add its record, then write it with a trailing dot, as \"{host}.\", or {drop_it}."
            ),
        };
        Failure::new(Cause::DnsSearchShadow, msg, fix)
            .at(Stage::Dns)
            .with("candidate", &culprit.name)
    }
}

/// The search domains that answer for any name. Pods inherit them, and have `ndots:5`.
pub async fn wildcards(config: &Config) -> Vec<Failure> {
    let examine = async |domain: &String| {
        let addresses = ask_made_up(config, domain).await.addresses;
        let msg = format!(
            "The search domain {domain} in {} has a wildcard record ({}). Pods inherit the search list with ndots:5, so it captures most outside names that they look up.",
            config.source,
            listed(&addresses)
        );
        let fix = format!(
            "Take {domain} off the search list, or give the kubelet a resolvConf without it."
        );
        (!addresses.is_empty()).then(|| Failure::new(Cause::DnsSearchShadow, msg, fix))
    };
    join_all(config.search.iter().map(examine)).await.into_iter().flatten().collect()
}

fn listed(addresses: &[IpAddr]) -> String {
    addresses.iter().map(IpAddr::to_string).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::super::query::Reply;
    use super::*;

    /// `replies` are for a.test, b.test and the name itself: a digit is an address, `*` a wildcard
    /// and `~` a slow server.
    fn search(host: &str, replies: [&str; 3]) -> Search {
        let text = "search a.test b.test\noptions ndots:5";
        let config = Config::parse("resolv.conf".into(), text, "node", String::new());
        let candidate = |(domain, reply): (Option<&str>, &str)| Candidate {
            name: domain.map_or(host.to_owned(), |domain| format!("{host}.{domain}")),
            domain: domain.map(String::from),
            reply: Reply {
                addresses: (reply.bytes().filter(u8::is_ascii_digit))
                    .map(|digit| [10, 0, 0, digit - b'0'].into())
                    .collect(),
                slow_server: reply.contains('~').then_some([10, 0, 0, 53].into()),
            },
            is_wildcard: reply.contains('*'),
        };
        let candidates = config.order(host).into_iter().zip(replies).map(candidate).collect();
        Search { host: host.to_owned(), config, candidates }
    }

    #[test]
    fn a_capture_is_an_answer_that_is_not_the_names_own() {
        for (host, replies, certain) in [
            ("api.x", ["", "*1", "2"], Some(true)),
            ("api", ["*1", "2", ""], Some(true)),
            ("api.x", ["1", "", "2"], Some(false)),
            ("api.x", ["*1", "*3", ""], Some(false)),
            ("api.x", ["*12", "", "2"], None),
            ("api.x", ["1", "2", ""], None),
            ("api.x", ["", "", "2"], None),
            ("api", ["1", "", "2"], None),
            ("api", ["*1", "", ""], None),
        ] {
            let found = search(host, replies).capture().map(|shadow| shadow.is_certain);
            assert_eq!(found, certain, "{host} {replies:?}");
        }
    }

    #[test]
    fn a_delay_is_the_search_lists_only_if_the_name_itself_is_prompt() {
        let slow = search("api.x", ["", "~", "2"]).delay().unwrap().failure;
        assert_eq!(slow.details["candidate"], "api.x.b.test");
        assert!(slow.fix.contains("\"api.x.\"") && slow.fix.contains("ndots:1"));
        for replies in [["~", "~", "~2"], ["~", "", ""], ["1", "~", "2"]] {
            assert!(search("api.x", replies).delay().is_none(), "{replies:?}");
        }
    }
}
