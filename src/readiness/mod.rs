//! Waiting, in order, for a cluster and for the things in it.

mod checks;
pub mod health;
mod log;
pub mod objects;
mod peer;
pub mod servers;
mod session;

pub use checks::{Check, Goal, namespace_missing, namespace_terminating, service_account_missing};
pub use log::{Log, Passed};
pub use peer::{Peer, names_a_cluster};
pub use session::Session;
