//! Keeps cloud-init from naming the host again at boot.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::files::{self, Edit};
use crate::base::failure::Failure;
use crate::yaml;

/// Of these files the last by name wins, and `99_` sorts after `99-`.
const DROP_IN: &str = "/etc/cloud/cloud.cfg.d/zz-muster-hostname.cfg";
const SETTINGS: &str = "\
# Written by muster.cluster.kube_hostname, so that the Node's name outlasts a reboot.
preserve_hostname: true
manage_etc_hosts: false
";

/// The instance's user data and vendor data, which outrank every file in /etc.
const INSTANCE: [&str; 2] =
    ["/var/lib/cloud/instance/cloud-config.txt", "/var/lib/cloud/instance/vendor-cloud-config.txt"];

/// The edit that cloud-init needs, if it is installed.
pub fn plan() -> Result<Option<Edit>, Failure> {
    if !Path::new("/etc/cloud").is_dir() {
        return Ok(None);
    }
    Ok(Edit::new(DROP_IN, files::read(DROP_IN)?, SETTINGS.into()))
}

/// A warning for each setting of the instance's own that undoes ours.
pub fn overruled() -> Vec<String> {
    let mut warnings = Vec::new();
    for path in INSTANCE {
        let documents = fs::read(path).ok().and_then(|text| yaml::documents(&text).ok());
        for settings in documents.iter().flatten().map(|document| &document.value) {
            warnings.extend(undoing(settings).map(|(key, file)| {
                format!(
                    "{path} sets {key}, which no file on the host can overrule, so cloud-init may \
                     put the old name back in {file}. Take it out of the instance's data."
                )
            }));
        }
    }
    warnings
}

fn undoing(settings: &Value) -> impl Iterator<Item = (&str, &str)> {
    [("preserve_hostname", true, "/etc/hostname"), ("manage_etc_hosts", false, "/etc/hosts")]
        .into_iter()
        .filter(|(key, ours, _)| settings.get(key).is_some_and(|theirs| theirs != ours))
        .map(|(key, _, file)| (key, file))
}
