//! This host's kubelet: its process, and the credential that it was given.

mod credential;
mod process;
pub mod rancher;

pub use credential::{Credential, is_of_another_kind};
pub use process::{Kubelet, SERVICES};
