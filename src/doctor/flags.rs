//! The flags with which this host starts a control-plane program, whether or not it is running.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::layout::{self, CONTAINERS, ETCD_ENVIRONMENTS, POD_MANIFESTS};
use crate::base::object::Fields;
use crate::yaml;

/// Flags by their names, without the dashes.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Flags(BTreeMap<String, String>);

impl Flags {
    /// Those of `kube-apiserver` or `etcd`, if the host has it.
    pub fn of(program: &str) -> Option<Self> {
        let pod = |directory: &str| {
            Self::in_pod(&layout::read(Path::new(directory).join(format!("{program}.yaml")))?)
        };
        let container = |directory: &Path| {
            Self::in_container(&layout::read(directory.join("config.v2.json"))?, program)
        };
        let service = |file: &str| layout::read(file).filter(|_| program == "etcd");
        (POD_MANIFESTS.into_iter().find_map(pod))
            .or_else(|| layout::entries(CONTAINERS).iter().find_map(|entry| container(entry)))
            .or_else(|| {
                let file = ETCD_ENVIRONMENTS.into_iter().find_map(service)?;
                Some(Self::in_environment(&String::from_utf8_lossy(&file)))
            })
    }

    /// The value of the flag `name`, or an empty string.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn in_pod(manifest: &[u8]) -> Option<Self> {
        let pod = yaml::documents(manifest).ok()?.into_iter().next()?.value;
        let words = ["command", "args"].map(|key| pod.texts(&format!("/spec/containers/0/{key}")));
        Some(Self::in_words(&words.concat()))
    }

    fn in_container(config: &[u8], name: &str) -> Option<Self> {
        let config: Value = serde_json::from_slice(config).ok()?;
        let is_it = config.text("/Name").trim_start_matches('/') == name;
        is_it.then(|| Self::in_words(&config.texts("/Args")))
    }

    fn in_words(words: &[&str]) -> Self {
        let flag = |(position, word): (usize, &&str)| {
            let flag = word.strip_prefix("--")?;
            let next = words.get(position + 1).filter(|next| !next.starts_with('-'));
            let (name, value) = flag.split_once('=').unwrap_or((flag, next.unwrap_or(&"")));
            Some((name.to_owned(), value.to_owned()))
        };
        Self(words.iter().enumerate().filter_map(flag).collect())
    }

    /// etcd reads `ETCD_CERT_FILE` as `--cert-file`.
    fn in_environment(text: &str) -> Self {
        let flag = |line: &str| {
            let line = line.trim_start_matches('\u{feff}').trim().trim_start_matches("export ");
            let (name, value) = line.strip_prefix("ETCD_")?.split_once('=')?;
            let name = name.trim().to_ascii_lowercase().replace('_', "-");
            Some((name, value.trim().trim_matches(['"', '\'']).to_owned()))
        };
        Self(text.lines().filter_map(flag).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_starting_etcd_gives_the_same_flags() {
        let expected = Flags::in_words(&["--cert-file=/a b", "--name=e=1"]);
        let pod =
            "spec:\n  containers:\n  - command: [etcd, --cert-file, /a b]\n    args: [--name=e=1]";
        assert_eq!(Flags::in_pod(pod.as_bytes()).unwrap(), expected);
        let container = br#"{"Name": "/etcd", "Args": ["--cert-file=/a b", "--name=e=1"]}"#;
        assert_eq!(Flags::in_container(container, "etcd").unwrap(), expected);
        assert_eq!(Flags::in_container(container, "kube-apiserver"), None);
        let service =
            "\u{feff}ETCD_NAME=e=1\r\n#ETCD_KEY_FILE=x\r\nexport ETCD_CERT_FILE=\"/a b\"\r\n";
        assert_eq!(Flags::in_environment(service), expected);
    }
}
