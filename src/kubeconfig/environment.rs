//! The `K8S_AUTH_*` variables, which AWX sets and kubernetes.core reads.

use std::collections::BTreeMap;
use std::env;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::Options;
use crate::base::failure::{Cause, Failure};
use crate::base::secret::Secret;

const PREFIX: &str = "K8S_AUTH_";

/// Each setting, by its option's name if it has one, and its variables. The first one set wins.
const SETTINGS: [(&str, &[&str]); 15] = [
    ("kubeconfig", &["KUBECONFIG"]),
    ("context", &["CONTEXT"]),
    ("server", &["HOST", "SERVER"]),
    ("token", &["API_KEY", "TOKEN"]),
    ("validate_certs", &["VALIDATE_CERTS", "VERIFY_SSL"]),
    ("ca_cert", &["CA_CERT", "SSL_CA_CERT"]),
    ("client_cert", &["CLIENT_CERT", "CERT_FILE"]),
    ("client_key", &["CLIENT_KEY", "KEY_FILE"]),
    ("username", &["USERNAME"]),
    ("password", &["PASSWORD"]),
    ("as", &["IMPERSONATE_USER"]),
    ("as_groups", &["IMPERSONATE_GROUPS"]),
    ("proxy", &["PROXY"]),
    ("proxy_login", &["PROXY_HEADERS_PROXY_BASIC_AUTH"]),
    ("no_proxy", &["NO_PROXY"]),
];

/// Variables that say nothing about the cluster or the user. Most are the kubectl connection's.
const IRRELEVANT: [&str; 6] =
    ["PERSIST_CONFIG", "PROXY_HEADERS_USER_AGENT", "NAMESPACE", "POD", "CONTAINER", "EXTRA_ARGS"];

/// The variables that are in use: the name and the value for each setting.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<&'static str, (String, Secret)>);

/// This process's variables, without the prefix. An empty one counts as not set.
pub(super) fn variables() -> BTreeMap<String, String> {
    let own = env::vars_os().filter_map(|(name, value)| {
        Some((
            name.to_str()?.strip_prefix(PREFIX)?.to_owned(),
            value.to_string_lossy().into_owned(),
        ))
    });
    own.filter(|(name, value)| !value.trim().is_empty() && !IRRELEVANT.contains(&name.as_str()))
        .collect()
}

/// `options`, with what they leave unsaid taken from `variables`.
///
/// A set that does not say clearly who the user is fails, since the default is often an admin.
pub(super) fn complete(
    options: &Options,
    mut variables: BTreeMap<String, String>,
) -> Result<Options, Failure> {
    let mut set = Environment::default();
    for (setting, names) in SETTINGS {
        for name in names {
            if let Some(value) = variables.remove(*name) {
                set.0.entry(setting).or_insert((format!("{PREFIX}{name}"), value.into()));
            }
        }
    }
    // Other programs use the prefix too, so an unknown name matters only if the user is in doubt.
    let is_in_doubt = |name: &&String| !set.names_a_user() || name.starts_with("IMPERSONATE");
    if let Some(unknown) = variables.keys().find(is_in_doubt) {
        let msg = format!("{PREFIX}{unknown} is set, and Muster has no such setting.");
        return Err(refusal(msg, "Correct its name or unset it"));
    }
    set.check(options)?;
    Ok(set.fill(options.clone()))
}

fn refusal(msg: String, fix: &str) -> Failure {
    let fix = format!("{fix}. A task that names a kubeconfig reads no {PREFIX}* variable.");
    Failure::new(Cause::InvalidArguments, msg, fix)
}

impl Environment {
    fn get(&self, setting: &str) -> Option<&str> {
        self.0.get(setting).map(|(_, value)| value.expose())
    }

    fn has(&self, settings: &[&str]) -> bool {
        settings.iter().any(|setting| self.0.contains_key(setting))
    }

    fn has_credentials(&self) -> bool {
        self.has(&["token", "client_cert", "username"])
    }

    fn names_a_user(&self) -> bool {
        self.has_credentials() || self.has(&["kubeconfig", "context", "as"])
    }

    /// Whether the server and the credentials are given, so that no kubeconfig will be read.
    fn is_whole(&self) -> bool {
        self.has(&["server"]) && self.has_credentials() && !self.has(&["kubeconfig"])
    }

    fn check(&self, options: &Options) -> Result<(), Failure> {
        let needs = [
            ("client_cert", "client_key", "KEY_FILE"),
            ("client_key", "client_cert", "CERT_FILE"),
            ("username", "password", "PASSWORD"),
            ("password", "username", "USERNAME"),
            ("as_groups", "as", "IMPERSONATE_USER"),
            ("proxy_login", "proxy", "PROXY"),
        ];
        for (setting, other, name) in needs {
            if self.has(&[setting]) && !self.has(&[other]) {
                let msg = format!("{} is set without {PREFIX}{name}.", self.source(setting));
                return Err(refusal(msg, "Set both or neither"));
            }
        }
        // Plain HTTP, as to `kubectl proxy`, is sent no kubeconfig's credentials.
        let is_secure = self.get("server").is_some_and(|url| !url.starts_with("http://"));
        if is_secure && !self.names_a_user() && options.context.is_empty() {
            let server = self.source("server");
            let msg = format!("{server} is set, but no variable says who the user is.");
            let fix = format!(
                "Set {PREFIX}API_KEY, {PREFIX}CERT_FILE and {PREFIX}KEY_FILE, or {PREFIX}KUBECONFIG"
            );
            return Err(refusal(msg, &fix));
        }
        if self.is_whole() && !options.context.is_empty() {
            let msg = format!(
                "The task names a context, but {} names a server, which may be another cluster's.",
                self.source("server")
            );
            return Err(refusal(msg, "Leave the context out, or name its kubeconfig"));
        }
        Ok(())
    }

    fn fill(mut self, mut options: Options) -> Options {
        // As in kubernetes.core. There is no kubeconfig to look it up in.
        if self.is_whole() {
            self.0.remove("context");
        }
        // The login from which a token was made often stays set beside it.
        if self.has(&["token"]) {
            self.0.remove("username");
        }
        let Options { context, server, ca_cert, client_cert, .. } = &mut options;
        for (setting, option) in [
            ("context", context),
            ("server", server),
            ("ca_cert", ca_cert),
            ("client_cert", client_cert),
        ] {
            if option.is_empty() {
                self.get(setting).unwrap_or_default().clone_into(option);
            } else {
                self.0.remove(setting);
            }
        }
        let text = |setting| self.get(setting).unwrap_or_default().to_owned();
        options.kubeconfig = self.get("kubeconfig").map(Into::into);
        (options.token, options.client_key) = (text("token").into(), text("client_key").into());
        let is_on = |word: &str| !matches!(&*word.to_lowercase(), "0" | "false" | "no");
        options.validate_certs = options.validate_certs.or(self.get("validate_certs").map(is_on));
        if options.impersonation.user.is_empty() {
            let groups = text("as_groups");
            let groups = groups.split(',').map(str::trim).filter(|group| !group.is_empty());
            options.impersonation.user = text("as");
            options.impersonation.groups.extend(groups.map(String::from));
        }
        Options { environment: self, ..options }
    }

    /// What messages call the variable or option that gave `setting`.
    pub(super) fn source(&self, setting: &str) -> String {
        self.0.get(setting).map_or_else(|| format!("the {setting} option"), |set| set.0.clone())
    }

    /// What messages call the settings as a whole, when no kubeconfig is read.
    pub(super) fn title(&self) -> &'static str {
        if self.0.is_empty() { "the task's options" } else { "the K8S_AUTH_* variables" }
    }

    /// A user name and password.
    pub(super) fn basic(&self) -> Option<(String, Secret)> {
        Some((self.get("username")?.to_owned(), self.get("password")?.to_owned().into()))
    }

    /// The proxy's URL, with any login.
    pub(super) fn proxy(&self) -> Option<Secret> {
        let url = self.get("proxy")?;
        let Some(login) = self.get("proxy_login") else { return Some(url.to_owned().into()) };
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let [user, password] = [user, password].map(|it| utf8_percent_encode(it, NON_ALPHANUMERIC));
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        let address = rest.rsplit('@').next().unwrap_or(rest);
        Some(format!("{scheme}://{user}:{password}@{address}").into())
    }

    /// The servers that no proxy is used for.
    pub(super) fn no_proxy(&self) -> Option<String> {
        self.get("no_proxy").map(String::from)
    }
}
