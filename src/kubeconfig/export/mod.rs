//! A task's connection as a context of another kubeconfig. `docs/access.md` has the rules.

mod diff;
mod document;
mod mark;
mod merge;
mod soundness;
mod succession;

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use super::exec::Plugin;
use super::{Credentials, Options, Target, given};
use crate::base::failure::Failure;
use crate::base::object::drop_nulls;
use crate::base::secret::Secret;
use crate::pki::{Certificate, Material};
pub use diff::diff;
pub use document::Document;
pub use mark::Subject;

/// A context with its cluster and user, which need no other file. It holds secrets.
#[derive(Serialize, Deserialize)]
pub struct Export {
    /// The context's name.
    name: String,
    /// If that is only the default, the name to use when it stands for something else.
    fallback: Option<String>,
    /// Whom and what it is for.
    subject: Subject,
    /// The server's URL.
    pub endpoint: String,
    /// The cluster's entry.
    cluster: Map<String, Value>,
    /// The user's entry.
    pub user: Value,
    /// When an account's new token ends, in Unix time. In check mode the token cannot say.
    pub token_end: Option<i64>,
    /// The namespace, if the task names one.
    namespace: Option<String>,
    /// That of a context which is new, if the task names none.
    default_namespace: Option<String>,
    source: Source,
    /// What the user should hear when the context is written.
    pub warnings: Vec<String>,
}

/// The context by which the task itself is connected.
#[derive(Serialize, Deserialize)]
struct Source {
    context: Option<String>,
    files: Vec<FileId>,
    /// Whether its user is the one to be written.
    is_same_user: bool,
}

/// Tells a file from a namesake on another machine: its device, inode and time of last change.
type FileId = (u64, u64, Option<SystemTime>);

fn file_id(status: &Metadata) -> FileId {
    (status.dev(), status.ino(), status.modified().ok())
}

/// What a task says of the context to write.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    /// The context's name.
    pub name: Option<&'a str>,
    /// Its namespace.
    pub namespace: Option<&'a str>,
    /// The service account that it is for, instead of the task's user.
    pub account: Option<&'a str>,
}

impl Export {
    /// The context for `endpoint` of the server that `options` have led to, as `target`.
    ///
    /// For an account, the caller fills in [`Self::user`].
    pub fn new(
        options: &Options,
        target: &Target,
        endpoint: &Url,
        wanted: Wanted<'_>,
        subject: Subject,
    ) -> Result<Self, Failure> {
        let name = wanted.name.map_or_else(|| default_name(target, wanted), String::from);
        let place = endpoint[url::Position::BeforeHost..].trim_end_matches('/');
        let files =
            target.kubeconfig.iter().flat_map(|list| list.split(':').chain([list.as_str()]));
        let mut export = Self {
            fallback: wanted.name.is_none().then(|| format!("{name}@{place}")),
            name,
            subject,
            endpoint: endpoint.as_str().trim_end_matches('/').to_owned(),
            cluster: Map::new(),
            user: json!({}),
            token_end: None,
            namespace: wanted.namespace.map(String::from),
            default_namespace: target.namespace.clone(),
            source: Source {
                context: target.context.clone(),
                files: files.flat_map(fs::metadata).map(|status| file_id(&status)).collect(),
                is_same_user: wanted.account.is_none() && !options.has_credentials(),
            },
            warnings: Vec::new(),
        };
        export.describe_cluster(target, endpoint);
        if wanted.account.is_none() {
            let (stored, plugin) = options.read(SystemTime::now())?;
            export.describe_user(&stored.credentials, plugin.as_ref());
        }
        Ok(export)
    }

    fn describe_cluster(&mut self, target: &Target, endpoint: &Url) {
        let is_own = *endpoint == target.server;
        let mut set = |key: &str, value: Value| self.cluster.insert(key.to_owned(), value);
        set("server", self.endpoint.as_str().into());
        if let Some(proxy) = target.proxy.as_ref().filter(|_| is_own) {
            set("proxy-url", proxy.expose().into());
        }
        if target.insecure {
            // kubectl refuses a CA beside this.
            set("insecure-skip-tls-verify", true.into());
            let warning = "Like the task, the new context does not check the server's certificate.";
            return self.warnings.push(warning.to_owned());
        }
        if let Some(ca) = &target.ca {
            set("certificate-authority-data", embed(ca).into());
        }
        if is_own {
            target.server_name.as_deref().and_then(|name| set("tls-server-name", name.into()));
        } else if !target.is_certified_for(endpoint) {
            let (host, name) = (endpoint.host_str().unwrap_or_default(), target.expected_name());
            set("tls-server-name", name.into());
            self.warnings.push(format!(
                "The server's certificate is not valid for {host}, so the new context expects the \
                 name {name} there (tls-server-name). Add {host} to the certificate for clients \
                 that ignore that field."
            ));
        }
    }

    /// A plugin is written itself, since what it prints soon expires.
    fn describe_user(&mut self, credentials: &Credentials, plugin: Option<&Plugin>) {
        let Credentials { identity, token, basic, impersonation: acting, .. } = credentials;
        self.user = json!({
            "client-certificate-data": identity.as_ref().map(|own| embed(&own.certificate)),
            "client-key-data": identity.as_ref().map(|own| embed(&own.key)),
            "token": token.as_ref().map(Secret::expose),
            "username": basic.as_ref().map(|(name, _)| name),
            "password": basic.as_ref().map(|(_, password)| password.expose()),
            "exec": plugin.map(Plugin::entry),
            "as": given(&acting.user),
            "as-uid": given(&acting.uid),
            "as-groups": Some(&acting.groups).filter(|groups| !groups.is_empty()),
            "as-user-extra": Some(&acting.extra).filter(|extra| !extra.is_empty()),
        });
        drop_nulls(&mut self.user);
        if let Some(own) = plugin.map(Plugin::cluster_extension).filter(|own| !own.is_null()) {
            let extension = json!({"name": "client.authentication.k8s.io/exec", "extension": own});
            self.cluster.insert("extensions".to_owned(), json!([extension]));
        }
    }
}

fn default_name(target: &Target, wanted: Wanted<'_>) -> String {
    let own = target.context.as_deref().unwrap_or("kubernetes");
    let Some(account) = wanted.account else { return own.to_owned() };
    // kubeadm calls a context USER@CLUSTER.
    let cluster = own.rsplit('@').next().unwrap_or(own);
    format!("{}/{account}@{cluster}", wanted.namespace.unwrap_or(target.default_namespace()))
}

/// The client certificate that a kubeconfig's `user` holds.
pub fn certificate(user: &Value) -> Option<Certificate> {
    succession::certificates(user, "client-certificate", Path::new("")).into_iter().next()
}

fn embed(material: &Material) -> String {
    BASE64_STANDARD.encode(material.as_pem())
}
