//! From a task's connection options to one server and one set of credentials.

mod file;
mod locate;
mod material;
mod observed;
mod target;

use std::time::SystemTime;

use serde::Deserialize;
use serde_json::Value;

use crate::failure::{Cause, Failure};
use crate::secret::Secret;
pub use locate::default_paths;
pub use material::Material;
pub use observed::Observed;
pub use target::{Credentials, Identity, Impersonation, Service, Target, parse_server};

/// The connection options that every module takes. An empty string counts as not given.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Options {
    /// A path, a list of paths, or the content.
    pub kubeconfig: Option<Value>,
    /// The context to use instead of the current one.
    pub context: String,
    /// The server to use instead of the kubeconfig's.
    pub server: String,
    /// Trusted certificates: a path or PEM.
    pub ca_cert: String,
    /// The client's certificate: a path or PEM.
    pub client_cert: String,
    /// The client's key: a path or PEM.
    pub client_key: Secret,
    /// A bearer token.
    pub token: Secret,
    /// Whether to check the server's certificate, if not as the kubeconfig says.
    pub validate_certs: Option<bool>,
    /// The name to expect in the server's certificate.
    pub tls_server_name: String,
    /// Seconds for the whole task.
    pub timeout: f64,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            kubeconfig: None,
            context: String::new(),
            server: String::new(),
            ca_cert: String::new(),
            client_cert: String::new(),
            client_key: Secret::default(),
            token: Secret::default(),
            validate_certs: None,
            tls_server_name: String::new(),
            timeout: 180.0,
        }
    }
}

impl Options {
    /// Reads what the options name, as it is on disk now.
    ///
    /// A kubeconfig that changed after `waiting_since` may be half written, so its faults pass.
    pub fn resolve(&self, waiting_since: SystemTime) -> Result<Target, Failure> {
        let sources = locate::sources(self)?;
        file::Config::merge(&sources).and_then(|config| Target::new(self, &config)).map_err(
            |failure| match sources.iter().any(|source| source.changed_since(waiting_since)) {
                true if failure.cause == Cause::InvalidKubeconfig => failure.passing(),
                _ => failure,
            },
        )
    }

    /// Whether the options themselves say who the user is.
    pub fn has_credentials(&self) -> bool {
        !self.token.expose().is_empty() || !self.client_cert.is_empty()
    }
}

/// A kubeconfig, or a file that one names, cannot be used as it is.
pub fn invalid(msg: impl Into<String>, fix: impl Into<String>) -> Failure {
    Failure::new(Cause::InvalidKubeconfig, msg, fix).doubtful()
}

#[cfg(test)]
mod tests;
