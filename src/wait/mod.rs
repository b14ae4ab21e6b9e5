//! Waiting, in order, for a cluster and for the things in it.

pub mod objects;
pub mod servers;
mod stages;

pub use stages::{Check, Goal, namespace_missing, namespace_terminating, service_account_missing};
