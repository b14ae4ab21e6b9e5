//! The kubeconfig format, and how several merge.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::exec;
use super::locate::Source;
use crate::base::failure::{Cause, Failure};
use crate::base::misplaced::Form;
use crate::base::secret::Secret;
use crate::pki::Material;
use crate::yaml;

const INLINE: &str = "the kubeconfig option";
const REPAIR: &str = "Correct the kubeconfig, or copy it again from the cluster.";

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cluster {
    pub server: String,
    pub certificate_authority: String,
    pub certificate_authority_data: String,
    pub insecure_skip_tls_verify: bool,
    pub tls_server_name: String,
    pub proxy_url: Secret,
    pub disable_compression: bool,
    pub extensions: Vec<Value>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct User {
    pub client_certificate: String,
    pub client_certificate_data: String,
    pub client_key: String,
    pub client_key_data: Secret,
    pub token: Secret,
    #[serde(rename = "tokenFile")]
    pub token_file: String,
    pub username: String,
    pub password: Secret,
    #[serde(rename = "as")]
    pub as_user: String,
    pub as_uid: String,
    pub as_groups: Vec<String>,
    pub as_user_extra: BTreeMap<String, Vec<String>>,
    pub auth_provider: Option<AuthProvider>,
    pub exec: Option<exec::Settings>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct AuthProvider {
    pub name: String,
    pub config: BTreeMap<String, Secret>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Context {
    pub cluster: String,
    pub user: String,
    pub namespace: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named<T> {
    name: String,
    #[serde(rename = "cluster", alias = "user", alias = "context")]
    content: T,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Content {
    clusters: Vec<Named<Cluster>>,
    users: Vec<Named<User>>,
    contexts: Vec<Named<Context>>,
    current_context: String,
}

/// An entry, and the file that defined it: relative paths follow that file.
#[derive(Clone, Default)]
pub struct Defined<T> {
    pub entry: T,
    pub file: String,
    pub directory: PathBuf,
}

impl<T> Defined<T> {
    /// What the entry gives as `<field>-data` or, failing that, as a path in `<field>`.
    pub fn material(
        &self,
        field: &str,
        data: &str,
        path: &str,
    ) -> Result<Option<Material>, Failure> {
        if !data.is_empty() {
            return Material::decode(format!("{field}-data in {}", self.file), data).map(Some);
        }
        let read = || {
            let whole = self.directory.join(path);
            if let Some(form) = Form::in_path(path).filter(|_| !whole.exists()) {
                let msg = form.instead_of("a path", &format!("{field} in {}", self.file));
                let fix =
                    "Content belongs in token or, as base64, in the field that ends in -data.";
                return Err(Failure::new(Cause::InvalidKubeconfig, msg, fix));
            }
            Material::read(&whole).map_err(|mut failure| {
                failure.msg += &format!(" {} names it as {field}.", self.file);
                failure
            })
        };
        (!path.is_empty()).then(read).transpose()
    }
}

/// Several kubeconfigs as one, the first definition of each name winning.
#[derive(Default)]
pub struct Config {
    pub files: Vec<String>,
    clusters: BTreeMap<String, Defined<Cluster>>,
    users: BTreeMap<String, Defined<User>>,
    contexts: BTreeMap<String, Defined<Context>>,
    current_context: String,
}

/// One context of a [`Config`], with the entries that it names.
#[derive(Default)]
pub struct Selection {
    pub name: String,
    pub namespace: String,
    pub cluster: Defined<Cluster>,
    pub user: Defined<User>,
}

impl Config {
    pub fn merge(sources: &[Source]) -> Result<Self, Failure> {
        let mut config = Self::default();
        for source in sources {
            let (file, directory, value) = match source {
                Source::Inline(value) => (INLINE.to_owned(), PathBuf::new(), value.clone()),
                Source::Text(text) => {
                    (INLINE.to_owned(), PathBuf::new(), parse(INLINE, text.as_bytes())?)
                }
                Source::File(path) => {
                    let Material { source, bytes } = Material::read(path)?;
                    let value = parse(&source, &bytes)?;
                    (source, path.parent().map(PathBuf::from).unwrap_or_default(), value)
                }
            };
            let content = typed(&file, value)?;
            let origin = Defined { entry: (), file, directory };
            add(&mut config.clusters, content.clusters, &origin);
            add(&mut config.users, content.users, &origin);
            add(&mut config.contexts, content.contexts, &origin);
            if config.current_context.is_empty() {
                config.current_context = content.current_context;
            }
            config.files.push(origin.file);
        }
        Ok(config)
    }

    /// The context `wanted`, or the current one. There need be none if the options name a server.
    pub fn select(&self, wanted: &str, has_server: bool) -> Result<Selection, Failure> {
        let name = if wanted.is_empty() { &self.current_context } else { wanted };
        if name.is_empty() && has_server {
            return Ok(Selection::default());
        }
        let files = self.files.join(", ");
        let Some(Defined { entry: context, .. }) = self.contexts.get(name) else {
            let lack = match name {
                "" => "sets no current-context".to_owned(),
                _ => format!("has no context {name:?}"),
            };
            let known: Vec<&String> = self.contexts.keys().collect();
            return Err(Failure::kubeconfig(
                format!("The kubeconfig ({files}) {lack}. Its contexts are {known:?}."),
                "Name one of them in the context option, or correct the kubeconfig.",
            ));
        };
        let undefined = |what: &str, entry: &str| {
            let msg = format!(
                "Context {name:?} in {files} names the {what} {entry:?}, which is not defined."
            );
            Failure::kubeconfig(msg, REPAIR)
        };
        let cluster = self.clusters.get(&context.cluster).cloned();
        Ok(Selection {
            name: name.to_owned(),
            namespace: context.namespace.clone(),
            cluster: cluster
                .or_else(|| has_server.then(Defined::default))
                .ok_or_else(|| undefined("cluster", &context.cluster))?,
            // kubectl goes on without credentials when the user is not defined.
            user: self.users.get(&context.user).cloned().unwrap_or_default(),
        })
    }
}

/// The content of the kubeconfig `file`, with all that [`Config`] does not know.
pub fn content(file: &str, bytes: &[u8]) -> Result<Value, Failure> {
    let value = parse(file, bytes)?;
    typed(file, value.clone()).map(|_| value)
}

fn add<T>(into: &mut BTreeMap<String, Defined<T>>, entries: Vec<Named<T>>, origin: &Defined<()>) {
    for Named { name, content } in entries {
        let (file, directory) = (origin.file.clone(), origin.directory.clone());
        into.entry(name).or_insert(Defined { entry: content, file, directory });
    }
}

fn parse(file: &str, bytes: &[u8]) -> Result<Value, Failure> {
    let documents = yaml::documents(bytes).map_err(|error| {
        Failure::kubeconfig(format!("{file} is not valid YAML: {error}."), REPAIR)
    })?;
    Ok(documents
        .into_iter()
        .next()
        .map_or_else(|| Value::Object(Default::default()), |first| first.value))
}

fn typed(file: &str, mut value: Value) -> Result<Content, Failure> {
    let kind = value["kind"].as_str().unwrap_or("Config");
    if !value.is_object() || !matches!(kind, "Config" | "") {
        return Err(Failure::kubeconfig(format!("{file} is not a kubeconfig."), REPAIR));
    }
    crate::base::object::drop_nulls(&mut value);
    // serde's own message would quote the value, which may be a token.
    serde_path_to_error::deserialize(value).map_err(|error| {
        Failure::kubeconfig(
            format!("In {file}, {} has a value of the wrong type.", error.path()),
            REPAIR,
        )
    })
}
