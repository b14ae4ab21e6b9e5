//! The search for one name, replayed.

use std::net::IpAddr;

use futures_util::future::join_all;

use super::Config;
use super::query::{Reply, ask, nonce};

/// One full name that the resolver tries.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub name: String,
    /// The search domain that was appended, if any.
    pub domain: Option<String>,
    pub reply: Reply,
    /// A name made up under the same domain gets the same address.
    pub is_wildcard: bool,
}

impl Candidate {
    pub fn answers(&self) -> bool {
        !self.reply.addresses.is_empty()
    }
}

/// Every candidate for a name, in the resolver's order, with what it got.
#[derive(Clone, Debug)]
pub struct Search {
    pub(super) host: String,
    pub(super) config: Config,
    pub(super) candidates: Vec<Candidate>,
}

impl Search {
    /// Asks for all candidates at once. There is no search for a name that `config` knows.
    pub async fn replay(config: &Config, host: &str) -> Option<Self> {
        if config.knows(host) {
            return None;
        }
        let try_under = async |domain: Option<&str>| {
            let name = domain.map_or(host.to_owned(), |domain| format!("{host}.{domain}"));
            let (reply, made_up) = tokio::join!(ask(&config.servers, &name), async {
                Some(ask_made_up(config, domain?).await)
            });
            let is_wildcard =
                made_up.is_some_and(|any| any.shares_an_address_with(&reply.addresses));
            Candidate { name, domain: domain.map(String::from), reply, is_wildcard }
        };
        let candidates = join_all(config.order(host).into_iter().map(try_under)).await;
        Some(Self { host: host.to_owned(), config: config.clone(), candidates })
    }

    /// The addresses at which the search ends.
    pub fn addresses(&self) -> &[IpAddr] {
        let first = self.candidates.iter().find(|candidate| candidate.answers());
        first.map_or(&[], |candidate| &candidate.reply.addresses)
    }

    /// What was tried, as a sentence.
    pub fn account(&self) -> String {
        let names: Vec<&str> = self.candidates.iter().map(|tried| tried.name.as_str()).collect();
        let (names, source) = (names.join(", "), &self.config.source);
        match self.candidates.iter().find_map(|tried| tried.reply.slow_server) {
            Some(server) => {
                format!("Tried {names}; the name server {server} in {source} is slow or silent.")
            }
            None => format!("Tried {names}, as {source} says to."),
        }
    }
}

/// Asks for a name under `domain` that only a wildcard would have.
pub(super) async fn ask_made_up(config: &Config, domain: &str) -> Reply {
    ask(&config.servers, &format!("muster-probe-{:04x}.{domain}", nonce())).await
}
