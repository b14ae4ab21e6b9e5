//! Files for the program's eyes only, which last as long as it runs.

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use tempfile::TempDir;

use crate::base::failure::{Cause, Failure};
use crate::base::object::drop_nulls;
use crate::base::secret::Secret;
use crate::client::proxy;
use crate::kubeconfig::Target;
use crate::pki::Material;

/// A directory that only its owner can enter. Dropping it removes it.
pub struct Scratch {
    directory: TempDir,
    files: Cell<usize>,
}

impl Scratch {
    /// Makes the directory, in memory where the host allows.
    pub fn new() -> Result<Self, Failure> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("muster-").permissions(fs::Permissions::from_mode(0o700));
        let directory = builder.tempdir_in("/dev/shm").or_else(|_| builder.tempdir());
        Ok(Self { directory: directory.map_err(|error| unwritable(&error))?, files: Cell::new(0) })
    }

    /// The path of a new file that holds `content`.
    pub fn write(&self, content: &[u8]) -> Result<String, Failure> {
        let path = self.directory.path().join(self.files.replace(self.files.get() + 1).to_string());
        fs::write(&path, content).map_err(|error| unwritable(&error))?;
        Ok(path.to_string_lossy().into_owned())
    }

    /// The path of a kubeconfig for `target`. Some subcommands ask the server even in a client
    /// dry run, and they must ask the task's server as the task's user.
    pub fn kubeconfig(&self, target: &Target, namespace: &str) -> Result<String, Failure> {
        let embed = |material: &Material| BASE64_STANDARD.encode(&material.bytes);
        let (credentials, acting) = (&target.credentials, &target.credentials.impersonation);
        let is_proxied = !matches!(proxy::for_target(target), Ok(None));
        let cluster = json!({
            "server": target.address(),
            "certificate-authority-data": target.ca.as_ref().filter(|_| !target.insecure).map(embed),
            "insecure-skip-tls-verify": target.insecure,
            "tls-server-name": target.server_name,
            "proxy-url": target.proxy.as_ref().filter(|_| is_proxied).map(Secret::expose),
        });
        let user = json!({
            "client-certificate-data": credentials.identity.as_ref().map(|it| embed(&it.certificate)),
            "client-key-data": credentials.identity.as_ref().map(|it| embed(&it.key)),
            "token": credentials.token.as_ref().map(Secret::expose),
            "username": credentials.basic.as_ref().map(|(name, _)| name),
            "password": credentials.basic.as_ref().map(|(_, password)| password.expose()),
            "as": acting.user,
            "as-uid": acting.uid,
            "as-groups": acting.groups,
            "as-user-extra": acting.extra,
        });
        let context = json!({"cluster": "task", "user": "task", "namespace": namespace});
        let mut config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "task", "cluster": cluster}],
            "users": [{"name": "task", "user": user}],
            "contexts": [{"name": "task", "context": context}],
            "current-context": "task",
        });
        drop_nulls(&mut config);
        self.write(config.to_string().as_bytes())
    }
}

fn unwritable(error: &std::io::Error) -> Failure {
    let msg = format!("No temporary file can be written on this host: {error}.");
    Failure::new(
        Cause::InvalidArguments,
        msg,
        "Point TMPDIR at a directory that this user may write to.",
    )
}
