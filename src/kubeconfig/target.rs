//! One server, and how to trust it and be known to it.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};
use url::Url;

use super::file::{Config, Defined, User};
use super::{Material, Observed, Options, invalid};
use crate::failure::Failure;
use crate::secret::Secret;

/// A client certificate and its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The certificate, then any chain.
    pub certificate: Material,
    /// The private key.
    pub key: Material,
}

impl Identity {
    /// Pairs a certificate with its key. One without the other is an error.
    pub fn pair(
        certificate: Option<Material>,
        key: Option<Material>,
    ) -> Result<Option<Self>, Failure> {
        let fix = "Give both a client certificate and its key.";
        match (certificate, key) {
            (Some(certificate), Some(key)) => Ok(Some(Self { certificate, key })),
            (None, None) => Ok(None),
            (Some(lone), None) => Err(invalid(
                format!("The client certificate from {} has no key.", lone.source),
                fix,
            )),
            (None, Some(lone)) => Err(invalid(
                format!("The client key from {} has no certificate.", lone.source),
                fix,
            )),
        }
    }
}

/// Who to act as, instead of the user that the credentials prove.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Impersonation {
    /// The user's name.
    pub user: String,
    /// The user's id.
    pub uid: String,
    /// The user's groups.
    pub groups: Vec<String>,
    /// Further attributes.
    pub extra: BTreeMap<String, Vec<String>>,
}

/// How the client proves who it is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    /// For mutual TLS.
    pub identity: Option<Identity>,
    /// A bearer token.
    pub token: Option<Secret>,
    /// Where the token came from, if not from the kubeconfig itself.
    pub token_source: Option<String>,
    /// A user name and password.
    pub basic: Option<(String, Secret)>,
    /// Who to act as.
    pub impersonation: Impersonation,
}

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
    /// How to be known.
    pub credentials: Credentials,
    /// The kubeconfigs that were read, joined by colons.
    pub kubeconfig: Option<String>,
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
            credentials: Credentials::default(),
            kubeconfig: None,
            context: None,
            namespace: None,
            service: Service::Other,
            observed: Observed::default(),
        }
    }

    pub(super) fn new(options: &Options, config: &Config) -> Result<Self, Failure> {
        let selected = config.select(&options.context, !options.server.is_empty())?;
        let cluster = &selected.cluster.entry;
        let ca = match Material::from_option("ca_cert", &options.ca_cert)? {
            None => selected.cluster.material(
                "certificate-authority",
                &cluster.certificate_authority_data,
                &cluster.certificate_authority,
            )?,
            given => given,
        };
        let server = match given(&options.server) {
            Some(server) => parse_server(&server)
                .map_err(|why| Failure::arguments(format!("The server option {why}.")))?,
            None => parse_server(&cluster.server).map_err(|why| {
                let msg = format!(
                    "The server of context {:?} in {} {why}.",
                    selected.name, selected.cluster.file
                );
                invalid(msg, "Write it as https://HOST:PORT.")
            })?,
        };
        // Like kubectl, never send a kubeconfig's credentials in the clear.
        let stored = if server.scheme() == "https" { selected.user } else { Defined::default() };
        Ok(Self {
            server,
            ca,
            insecure: options.validate_certs.map_or(
                cluster.insecure_skip_tls_verify && options.ca_cert.is_empty(),
                |validate| !validate,
            ),
            server_name: given(&options.tls_server_name)
                .or_else(|| given(&cluster.tls_server_name)),
            proxy: given(cluster.proxy_url.expose()).map(Secret::from),
            credentials: credentials(options, &stored)?,
            kubeconfig: given(&config.files.join(":")),
            context: given(&selected.name),
            namespace: given(&selected.namespace),
            service: Service::ApiServer,
            observed: Observed::default(),
        })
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
        self.kubeconfig.as_deref().unwrap_or("the task's options")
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

fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// Reads a server's URL, or a bare `host:port`. The error completes "The server ...".
pub fn parse_server(text: &str) -> Result<Url, String> {
    let text = text.trim();
    let full = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    let mut url = Url::parse(&full).map_err(|error| format!("is not a URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(format!("has the scheme {}, not https or http", url.scheme()));
    }
    url.set_username("").and_then(|()| url.set_password(None)).map_err(|()| "has no host")?;
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

/// Credentials in the options replace the kubeconfig's whole, so that two users never mix.
fn credentials(options: &Options, stored: &Defined<User>) -> Result<Credentials, Failure> {
    if options.has_credentials() || !options.client_key.expose().is_empty() {
        return Ok(Credentials {
            identity: Identity::pair(
                Material::from_option("client_cert", &options.client_cert)?,
                Material::from_option("client_key", options.client_key.expose())?,
            )?,
            token: given(options.token.expose().trim()).map(Secret::from),
            token_source: Some("the token option".to_owned()),
            ..Credentials::default()
        });
    }
    let user = &stored.entry;
    let token = match stored.material("tokenFile", "", &user.token_file) {
        Ok(Some(file)) => String::from_utf8_lossy(&file.bytes).into_owned(),
        Err(failure) if user.token.expose().is_empty() => return Err(failure),
        _ => user.token.expose().to_owned(),
    };
    Ok(Credentials {
        identity: Identity::pair(
            stored.material(
                "client-certificate",
                &user.client_certificate_data,
                &user.client_certificate,
            )?,
            stored.material("client-key", user.client_key_data.expose(), &user.client_key)?,
        )?,
        token: given(token.trim()).map(Secret::from),
        token_source: None,
        basic: given(&user.username).map(|name| (name, user.password.clone())),
        impersonation: Impersonation {
            user: user.as_user.clone(),
            uid: user.as_uid.clone(),
            groups: user.as_groups.clone(),
            extra: user.as_user_extra.clone(),
        },
    })
}
