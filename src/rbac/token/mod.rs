//! Tokens by which others get into a cluster. `docs/access.md` has the rules.

pub mod account;
pub mod bootstrap;
mod claims;
mod ttl;

pub use claims::{Claims, Standard};
pub use ttl::Ttl;

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

/// A moment as Kubernetes writes it.
pub fn timestamp(moment: OffsetDateTime) -> String {
    moment.truncate_to_second().format(&Rfc3339).unwrap_or_default()
}
