//! From a task's connection options to one server and one set of credentials.

mod credentials;
mod environment;
mod exec;
pub mod export;
mod file;
mod locate;
mod observed;
mod pod;
mod target;

use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::Value;

use crate::base::failure::{Cause, Failure};
use crate::base::misplaced;
use crate::base::secret::Secret;
pub use crate::pki::Identity;
pub use credentials::{Credentials, Impersonation};
pub use environment::Environment;
pub use exec::Cache as PluginCache;
pub use locate::default_paths;
pub use observed::Observed;
pub use target::{Service, Target, is_local, parse_server};

/// The least and the most seconds that an exec plugin gets, whatever time the task has left.
const PLUGIN_SECONDS: (f64, f64) = (2.5, 15.0);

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
    /// Who to act as, if it names a user, instead of whoever the kubeconfig says.
    #[serde(skip)]
    pub impersonation: Impersonation,
    /// Read neither `K8S_AUTH_*` nor a Pod's service account, as the drop-ins' originals do not.
    #[serde(skip)]
    pub kubeconfig_only: bool,
    /// The variables that the other fields were filled from. Resolving sets it, on a copy.
    #[serde(skip)]
    pub environment: Environment,
    /// What the exec plugin gave, so that it is not run at every try.
    #[serde(skip)]
    pub plugin_cache: PluginCache,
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
            impersonation: Impersonation::default(),
            kubeconfig_only: false,
            environment: Environment::default(),
            plugin_cache: PluginCache::default(),
        }
    }
}

impl Options {
    /// Reads what the options name, as it is on disk now, and asks any exec plugin.
    ///
    /// A kubeconfig that changed after `waiting_since` may be half written, so its faults pass.
    pub async fn resolve(&self, waiting_since: SystemTime) -> Result<Target, Failure> {
        let (mut target, plugin) = self.read(waiting_since)?;
        if let Some(plugin) = plugin {
            let left = self.timeout - waiting_since.elapsed().unwrap_or_default().as_secs_f64();
            let limit = Duration::from_secs_f64(left.clamp(PLUGIN_SECONDS.0, PLUGIN_SECONDS.1));
            target.credentials = Credentials {
                impersonation: target.credentials.impersonation,
                ..self.plugin_cache.credentials(plugin, limit).await?
            };
        }
        Ok(target)
    }

    /// Whether resolving again is worth it at once: `failure` says that `target` refused an exec
    /// plugin's credentials, and the plugin will be asked for new ones.
    pub async fn renew_credentials(&self, target: &Target, failure: &Failure) -> bool {
        let is_refusal = matches!(
            failure.cause,
            Cause::Unauthorized | Cause::ClientCertExpired | Cause::ClientCertUntrusted
        );
        is_refusal && self.plugin_cache.refuse(&target.credentials).await
    }

    /// As [`Self::resolve`], but it runs no exec plugin, and so may lack credentials.
    pub fn resolve_stored(&self, waiting_since: SystemTime) -> Result<Target, Failure> {
        self.read(waiting_since).map(|(target, _)| target)
    }

    fn read(&self, waiting_since: SystemTime) -> Result<(Target, Option<exec::Plugin>), Failure> {
        if !self.leaves_it_to_the_host() {
            return self.read_kubeconfigs(waiting_since);
        }
        let options = environment::complete(self, environment::variables())?;
        match pod::selection().filter(|_| locate::finds_nothing(&options)) {
            Some(account) => Target::new(&options, account, None, pod::TITLE),
            None => options.read_kubeconfigs(waiting_since),
        }
    }

    fn read_kubeconfigs(
        &self,
        waiting_since: SystemTime,
    ) -> Result<(Target, Option<exec::Plugin>), Failure> {
        misplaced::refuse_as_name(&self.environment.source("context"), &self.context)?;
        let sources = locate::sources(self)?;
        let target = |config: file::Config| {
            let selected = config.select(&self.context, !self.server.is_empty())?;
            Target::new(self, selected, given(&config.files.join(":")), self.environment.title())
        };
        file::Config::merge(&sources).and_then(target).map_err(|failure| {
            match sources.iter().any(|source| source.changed_since(waiting_since)) {
                true if failure.cause == Cause::InvalidKubeconfig => failure.retry_until_deadline(),
                _ => failure,
            }
        })
    }

    /// Whether the options themselves say who the user is.
    pub fn has_credentials(&self) -> bool {
        !self.token.expose().is_empty()
            || !self.client_cert.is_empty()
            || self.environment.basic().is_some()
    }

    /// Whether the options name a kubeconfig.
    pub fn has_kubeconfig(&self) -> bool {
        match &self.kubeconfig {
            None => false,
            Some(Value::String(text)) => !text.trim().is_empty(),
            Some(Value::Array(paths)) => !paths.is_empty(),
            Some(_) => true,
        }
    }

    /// Whether the host's `K8S_AUTH_*` variables and its Pod have a say.
    fn leaves_it_to_the_host(&self) -> bool {
        let has_key = !self.client_key.expose().is_empty();
        let has_server = !self.server.is_empty();
        !(self.kubeconfig_only
            || self.has_kubeconfig()
            || has_server
            || self.has_credentials()
            || has_key)
    }
}

/// Whether `KUBECONFIG` or any `K8S_AUTH_*` variable is set.
pub fn is_in_environment() -> bool {
    !locate::variable().is_empty() || !environment::variables().is_empty()
}

fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

#[cfg(test)]
mod tests;
