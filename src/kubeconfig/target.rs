//! One server, and how to trust it and be known to it.

use std::net::Ipv6Addr;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use url::{Host, Position, Url};

use super::exec::Plugin;
use super::file::{Cluster, Selection, User};
use super::{Credentials, Impersonation, Observed, Options, given};
use crate::base::failure::Failure;
use crate::base::misplaced::Form;
use crate::base::secret::Secret;
use crate::pki::Material;

const PROXY_FIELD: &str = "the kubeconfig's proxy-url";

/// What kind of server a target is, so that a fix names options and programs that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// A Kubernetes API server.
    ApiServer,
    /// Any other, such as an etcd member.
    Other,
}

/// A server and everything needed to talk to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Its URL, which holds no credentials.
    pub server: Url,
    /// The certificates to trust. Without them, the system's.
    pub ca: Option<Material>,
    /// Accept any certificate.
    pub insecure: bool,
    /// The name to expect in the certificate, if not the URL's.
    pub server_name: Option<String>,
    /// The proxy to use, instead of the one that the environment names.
    pub proxy: Option<Secret>,
    /// The setting that names that proxy, for messages.
    pub proxy_source: &'static str,
    /// The servers that are reached directly, whichever proxy is named. It reads as `NO_PROXY`.
    pub no_proxy: Option<String>,
    /// How to be known.
    pub credentials: Credentials,
    /// The kubeconfigs that were read, joined by colons.
    pub kubeconfig: Option<String>,
    /// What gave the settings if no kubeconfig did, for messages.
    pub given_by: &'static str,
    /// The context that was used.
    pub context: Option<String>,
    /// The namespace of that context.
    pub namespace: Option<String>,
    /// What kind of server it is.
    pub service: Service,
    /// What a client has seen of it.
    pub observed: Observed,
}

impl Target {
    /// A server that the system's CAs vouch for, and that is sent no credentials.
    pub fn anonymous(server: Url) -> Self {
        Self {
            server,
            ca: None,
            insecure: false,
            server_name: None,
            proxy: None,
            proxy_source: PROXY_FIELD,
            no_proxy: None,
            credentials: Credentials::default(),
            kubeconfig: None,
            given_by: "the task's options",
            context: None,
            namespace: None,
            service: Service::Other,
            observed: Observed::default(),
        }
    }

    /// The target of `selected` and `options`, and the plugin to ask if it has no credentials yet.
    pub(super) fn new(
        options: &Options,
        selected: Selection,
        kubeconfig: Option<String>,
        given_by: &'static str,
    ) -> Result<(Self, Option<Plugin>), Failure> {
        let environment = &options.environment;
        let cluster = &selected.cluster.entry;
        let ca = match Material::given(environment.source("ca_cert"), &options.ca_cert)? {
            None => selected.cluster.material(
                "certificate-authority",
                &cluster.certificate_authority_data,
                &cluster.certificate_authority,
            )?,
            given => given,
        };
        let server = match given(&options.server) {
            Some(server) => parse_server(&server).map_err(|why| {
                Failure::arguments(format!("The value of {} {why}.", environment.source("server")))
            })?,
            None => parse_server(&with_scheme(cluster, &selected.user.entry, options)).map_err(
                |why| {
                    let msg = format!(
                        "The server of context {:?} in {} {why}.",
                        selected.name, selected.cluster.file
                    );
                    Failure::kubeconfig(msg, "Write it as https://HOST:PORT.")
                },
            )?,
        };
        let user = &selected.user;
        // Credentials in the options replace the kubeconfig's whole, so that two users never mix.
        let replaced = options.has_credentials() || !options.client_key.expose().is_empty();
        // Like kubectl, never send a kubeconfig's credentials in the clear.
        let stored = !replaced && server.scheme() == "https";
        let mut credentials =
            if stored { Credentials::stored(user)? } else { Credentials::from_options(options)? };
        if !options.impersonation.user.is_empty() {
            credentials.impersonation = options.impersonation.clone();
        } else if !replaced {
            credentials.impersonation = Impersonation::stored(user)?;
        }
        let target = Self {
            server,
            ca,
            insecure: options.validate_certs.map_or(
                cluster.insecure_skip_tls_verify && options.ca_cert.is_empty(),
                |validate| !validate,
            ),
            server_name: given(&options.tls_server_name)
                .or_else(|| given(&cluster.tls_server_name)),
            proxy: environment
                .proxy()
                .or_else(|| given(cluster.proxy_url.expose()).map(Secret::from)),
            proxy_source: environment.proxy().map_or(PROXY_FIELD, |_| "K8S_AUTH_PROXY"),
            no_proxy: environment.no_proxy(),
            credentials,
            kubeconfig,
            given_by,
            context: given(&selected.name),
            namespace: given(&selected.namespace),
            service: Service::ApiServer,
            observed: Observed::default(),
        };
        let exec = user.entry.exec.as_ref().filter(|_| stored && target.credentials.is_empty());
        let plugin = exec
            .map(|exec| Plugin::new(exec, &user.file, &user.directory, target.for_plugin(cluster)));
        Ok((target, plugin.transpose()?))
    }

    /// The cluster as an exec plugin is told of it.
    fn for_plugin(&self, cluster: &Cluster) -> Value {
        let mut described = json!({
            "server": self.address(),
            "tls-server-name": self.server_name,
            "insecure-skip-tls-verify": self.insecure.then_some(true),
            "certificate-authority-data": self.ca.as_ref().map(|ca| BASE64_STANDARD.encode(&ca.bytes)),
            "proxy-url": self.proxy.as_ref().map(Secret::expose),
            "disable-compression": cluster.disable_compression.then_some(true),
        });
        crate::base::object::drop_nulls(&mut described);
        let mut extensions = cluster.extensions.iter();
        let own = extensions.find(|entry| entry["name"] == "client.authentication.k8s.io/exec");
        described["config"] = own.map(|entry| entry["extension"].clone()).unwrap_or_default();
        described
    }

    /// The name or address in the server's URL.
    pub fn host(&self) -> &str {
        self.server.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    /// The server's port.
    pub fn port(&self) -> u16 {
        self.server.port_or_known_default().unwrap_or(443)
    }

    /// The name that the server's certificate must be valid for.
    pub fn expected_name(&self) -> &str {
        self.server_name.as_deref().unwrap_or(self.host())
    }

    /// Whether the certificate that the server has shown is valid for the host of `url` too.
    pub fn is_certified_for(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        self.observed.shown().first().is_some_and(|own| own.covers(host))
    }

    /// The server's URL as messages show it.
    pub fn address(&self) -> &str {
        self.server.as_str().trim_end_matches('/')
    }

    /// The namespace of objects that name none.
    pub fn default_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// Where the settings came from, for messages.
    pub fn source(&self) -> &str {
        self.kubeconfig.as_deref().unwrap_or(self.given_by)
    }

    /// Where the token or password came from, for messages.
    pub fn secret_source(&self) -> &str {
        self.credentials.token_source.as_deref().unwrap_or(self.source())
    }

    /// The same for all targets that trust the same CA, and so for one cluster's masters.
    pub fn fingerprint(&self) -> Option<String> {
        let digest =
            ring::digest::digest(&ring::digest::SHA256, self.ca.as_ref()?.bytes.trim_ascii());
        Some(BASE64_STANDARD.encode(digest))
    }

    /// What every result says about the connection.
    pub fn summary(&self) -> Map<String, Value> {
        Map::from_iter([
            ("server".to_owned(), self.address().into()),
            ("kubeconfig".to_owned(), self.kubeconfig.clone().into()),
            ("context".to_owned(), self.context.clone().into()),
        ])
    }
}

/// Whether `url` means another machine on each host.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name.split('.').any(|label| label.starts_with("localhost")),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => {
            address.to_canonical().is_loopback() || address.is_unspecified()
        }
        None => true,
    }
}

/// A kubeconfig's server. As for kubectl, one with no scheme, no TLS settings and no user is plain.
fn with_scheme(cluster: &Cluster, user: &User, options: &Options) -> String {
    let ca =
        [&cluster.certificate_authority, &cluster.certificate_authority_data, &options.ca_cert];
    let secure = cluster.insecure_skip_tls_verify
        || ca.iter().any(|ca| !ca.is_empty())
        || options.has_credentials()
        || *user != User::default();
    let plain = !secure && !cluster.server.contains("://");
    format!("{}{}", if plain { "http://" } else { "" }, cluster.server.trim())
}

/// Reads a server's URL, a bare `host:port` or an address. The error completes "The server ...".
pub fn parse_server(text: &str) -> Result<Url, String> {
    let text = text.trim();
    if let Some(form) = Form::in_name(text).filter(|form| *form != Form::Login) {
        return Err(format!("looks like {form}, not a URL"));
    }
    let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
    let full = match rest.parse::<Ipv6Addr>() {
        Ok(address) => format!("{scheme}://[{address}]"),
        Err(_) => format!("{scheme}://{rest}"),
    };
    let mut url = Url::parse(&full).map_err(|error| format!("is not a URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("has the scheme {}, not https or http", url.scheme()));
    }
    // An unescaped / or # in a password makes its start look like the host and port.
    if url.port().is_some()
        && url.username().is_empty()
        && url[Position::BeforePath..].contains('@')
    {
        return Err("has an @ after its host. Leave any user and password out".to_owned());
    }
    url.set_username("").and_then(|()| url.set_password(None)).map_err(|()| "has no host")?;
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}
