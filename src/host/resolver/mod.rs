//! What the resolver's search list does to a name.
//!
//! Connections use the system's resolver, which gives addresses and no account of how it got them.
//! So the search is replayed here, one candidate at a time, only to explain.

mod config;
mod query;
mod search;
mod shadow;

use std::net::IpAddr;
use std::time::Duration;

pub use config::Config;
pub use search::Search;
pub use shadow::{Shadow, wildcards};

/// How long a question may go unanswered. A working resolver takes milliseconds.
pub const TIMEOUT: Duration = Duration::from_millis(1500);

/// What the system's resolver makes of `host`: none if it is slow, and no address if it fails.
pub async fn system_addresses(host: &str) -> Option<Vec<IpAddr>> {
    let found = tokio::time::timeout(TIMEOUT, tokio::net::lookup_host((host, 0))).await.ok()?;
    Some(found.into_iter().flatten().map(|address| address.ip()).collect())
}
