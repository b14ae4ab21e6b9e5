//! Certificates and keys: reading them, and the facts that a diagnosis needs.

mod certificate;
mod identity;
pub mod jwt;
mod key;
mod material;
mod pem;
mod request;
mod signature;
mod signer;

pub use certificate::{Certificate, certificates, date, distinguished_name};
pub use identity::Identity;
pub use key::{certified_key, public_key};
pub use material::Material;
pub use request::{HostName, SigningRequest};
pub use signature::{ALGORITHMS, provider};
