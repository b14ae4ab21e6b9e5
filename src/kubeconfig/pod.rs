//! The service account of the Pod that the task runs in, found as client-go finds it.

use std::path::Path;
use std::{env, fs};

use super::file::{Cluster, Defined, Selection, User};

/// What messages call it.
pub const TITLE: &str = "the Pod's service account";
const MOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The Pod's cluster, account and namespace, if this is a Pod that has a token.
pub fn selection() -> Option<Selection> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let (host, port) = (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let mount = Path::new(MOUNT);
    let mounted = |name: &str| mount.join(name).is_file().then(|| name.to_owned());
    // The token is named as a file, since the kubelet replaces it while the Pod runs.
    let user = User { token_file: mounted("token")?, ..User::default() };
    let cluster = Cluster {
        server: format!("https://{host}:{port}"),
        certificate_authority: mounted("ca.crt").unwrap_or_default(),
        ..Cluster::default()
    };
    let namespace =
        variable("POD_NAMESPACE").or_else(|| fs::read_to_string(mount.join("namespace")).ok());
    Some(Selection {
        name: String::new(),
        namespace: namespace.unwrap_or_default().trim().to_owned(),
        cluster: Defined { entry: cluster, file: TITLE.into(), directory: mount.into() },
        user: Defined { entry: user, file: TITLE.into(), directory: mount.into() },
    })
}
