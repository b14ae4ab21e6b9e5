//! Certificates and keys: reading them, and the facts that a diagnosis needs.

mod certificate;
mod key;

pub use certificate::{Certificate, certificates, date, distinguished_name};
pub use key::certified_key;
