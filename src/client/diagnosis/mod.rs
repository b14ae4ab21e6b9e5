//! From what was seen to a cause and a fix.

pub mod answer;
pub mod credentials;
pub mod dates;
pub mod network;
pub mod readiness;
pub mod server_certificate;
