//! Exec credential plugins: programs that a kubeconfig names, which print a token or certificate.

mod cache;
mod stderr;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::{Credentials, Identity, given};
use crate::base::failure::{Cause, Evidence, Failure, Stage};
use crate::base::object::{Fields, drop_nulls};
use crate::base::process::{self, Error, Limits};
use crate::base::secret::Secret;
use crate::pki::Material;
pub use cache::Cache;

const GROUP: &str = "client.authentication.k8s.io";
const TRY_BY_HAND: &str = "Run that command on this host, as the task's user, to see what it \
                           needs. It cannot prompt, so log in beforehand.";

/// A user's `exec` entry.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    api_version: String,
    command: String,
    args: Vec<Secret>,
    env: Vec<Variable>,
    install_hint: String,
    interactive_mode: String,
    provide_cluster_info: bool,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Variable {
    name: String,
    value: Secret,
}

/// A plugin, ready to run.
#[derive(Clone, PartialEq)]
pub struct Plugin {
    settings: Settings,
    program: PathBuf,
    /// The `ExecCredential` that it is given.
    request: Value,
    /// What messages call it.
    title: String,
}

struct Issued {
    credentials: Credentials,
    expiry: Option<OffsetDateTime>,
}

impl Plugin {
    /// The plugin of `settings`, from `file` in `directory`, for the cluster described by `cluster`.
    pub fn new(
        settings: &Settings,
        file: &str,
        directory: &Path,
        cluster: Value,
    ) -> Result<Self, Failure> {
        let Settings { command, api_version, .. } = settings;
        let title = format!("the exec plugin {command:?} in {file}");
        let version = api_version.strip_prefix(GROUP).unwrap_or_default();
        if command.is_empty() || !matches!(version, "/v1" | "/v1beta1" | "/v1alpha1") {
            return Err(Failure::kubeconfig(
                format!(
                    "There is no command, or no known apiVersion ({api_version:?}), for {title}."
                ),
                format!("Give it a command, and the apiVersion {GROUP}/v1 or v1beta1."),
            ));
        }
        if settings.interactive_mode == "Always" {
            return Err(Failure::kubeconfig(
                format!("A task has no terminal, and {title} has interactiveMode: Always."),
                "Log in beforehand and set interactiveMode: IfAvailable, or give a token.",
            ));
        }
        let mut request = json!({"apiVersion": api_version, "kind": "ExecCredential", "spec": {"interactive": false}});
        if settings.provide_cluster_info {
            request["spec"]["cluster"] = cluster;
        }
        // A bare name is looked for on PATH, and any other follows the kubeconfig.
        let program = if command.contains('/') { directory.join(command) } else { command.into() };
        Ok(Self { settings: settings.clone(), program, request, title })
    }

    /// Its `exec` entry, for a kubeconfig in any directory.
    pub fn entry(&self) -> Value {
        let Settings { api_version, command, args, env, install_hint, .. } = &self.settings;
        let absolute = std::path::absolute(&self.program).ok().filter(|_| command.contains('/'));
        let env = env.iter().map(|set| json!({"name": set.name, "value": set.value.expose()}));
        let mut entry = json!({
            "apiVersion": api_version,
            "command": absolute.as_deref().unwrap_or(&self.program).to_string_lossy(),
            "args": Vec::from_iter(args.iter().map(Secret::expose)),
            "env": Vec::from_iter(env),
            "installHint": given(install_hint),
            "interactiveMode": given(&self.settings.interactive_mode).unwrap_or("IfAvailable".into()),
            "provideClusterInfo": self.settings.provide_cluster_info,
        });
        drop_nulls(&mut entry);
        entry
    }

    /// What its cluster's entry holds for it, or null.
    pub fn cluster_extension(&self) -> &Value {
        &self.request["spec"]["cluster"]["config"]
    }

    async fn run(&self, time: Duration) -> Result<Issued, Failure> {
        let Settings { args, env, install_hint, .. } = &self.settings;
        let mut command = process::command(&self.program);
        command
            .args(args.iter().map(Secret::expose))
            .envs(env.iter().map(|set| (&set.name, set.value.expose())))
            .env("KUBERNETES_EXEC_INFO", self.request.to_string());
        let output = process::run(&mut command, Limits { time, output_mib: 1 }).await;
        let Err(error) = &output.outcome else { return self.read(&output.stdout) };
        let (cause, fix) = match (error, install_hint.trim()) {
            (Error::NotRun(_), "") => (
                Cause::InvalidKubeconfig,
                "Install it on the host that runs the task, on the PATH of the task's user.",
            ),
            (Error::NotRun(_), hint) => (Cause::InvalidKubeconfig, hint),
            (Error::TooMuchOutput(_), _) => (Cause::TooLarge, TRY_BY_HAND),
            (Error::Failed(_) | Error::TimedOut(_), _) => (Cause::Unauthorized, TRY_BY_HAND),
        };
        let what = match stderr::quotable(&self.settings, &output) {
            said if said.is_empty() => error.to_string(),
            said => format!("{error}, and said: {said}"),
        };
        let failure = self.failure(cause, &what, fix);
        Err(if matches!(error, Error::TimedOut(_)) {
            failure.because(Evidence::Silence)
        } else {
            failure
        })
    }

    /// Reads what the plugin printed, which no message may quote.
    fn read(&self, output: &[u8]) -> Result<Issued, Failure> {
        let wrong = |what: &str| {
            let fix = "Make it print one ExecCredential of the kubeconfig's apiVersion, and nothing else.";
            self.failure(Cause::InvalidKubeconfig, &format!("printed {what}"), fix)
        };
        let documents = crate::yaml::documents(output).unwrap_or_default();
        let reply = documents.into_iter().next().map(|first| first.value).unwrap_or_default();
        if reply["kind"] != "ExecCredential" {
            return Err(wrong("something other than an ExecCredential"));
        } else if reply["apiVersion"] != self.request["apiVersion"] {
            return Err(wrong(&format!("another apiVersion than {}", self.settings.api_version)));
        }
        let status = |field: &str| {
            Some(reply.text(&format!("/status/{field}")).trim()).filter(|text| !text.is_empty())
        };
        let pem = |field| {
            status(field).map(|pem| Material { source: self.title.clone(), bytes: pem.into() })
        };
        let credentials = Credentials {
            identity: Identity::pair(pem("clientCertificateData"), pem("clientKeyData"))?,
            token: status("token").map(|token| token.to_owned().into()),
            token_source: Some(self.title.clone()),
            ..Credentials::default()
        };
        if credentials.identity.is_none() && credentials.token.is_none() {
            return Err(wrong("neither a token nor a certificate"));
        }
        let expiry =
            status("expirationTimestamp").map(|text| OffsetDateTime::parse(text, &Rfc3339));
        let expiry =
            expiry.transpose().map_err(|_| wrong("an expirationTimestamp that is not RFC 3339"))?;
        Ok(Issued { credentials, expiry })
    }

    fn failure(&self, cause: Cause, what: &str, fix: &str) -> Failure {
        let msg =
            format!("No credentials came from {}: it {}.", self.title, what.trim_end_matches('.'));
        Failure::new(cause, msg, fix).at(Stage::Auth)
    }
}
