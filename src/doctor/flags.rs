//! The flags with which this host starts a control-plane program, whether or not it is running.

use std::collections::BTreeMap;
use std::path::Path;

use super::layout::{self, ETCD_CONFIGS, ETCD_ENVIRONMENTS, POD_MANIFESTS};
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
        let container = || Some(Self::in_words(&layout::container(program)?.1.texts("/Args")));
        let started = POD_MANIFESTS.into_iter().find_map(pod).or_else(container);
        if program != "etcd" {
            return started;
        }
        let config = |file: &str| Self::in_config(&layout::read(file)?);
        let service =
            |file| Some(Self::in_environment(&String::from_utf8_lossy(&layout::read(file)?)));
        // etcd ignores its flags if it is given a file.
        started
            .map(|flags| config(flags.get("config-file")).unwrap_or(flags))
            .or_else(|| ETCD_ENVIRONMENTS.into_iter().find_map(service))
            .or_else(|| ETCD_CONFIGS.into_iter().find_map(config))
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

    /// etcd's file has the flags' names, except that those for TLS are in two maps.
    fn in_config(text: &[u8]) -> Option<Self> {
        let config = yaml::documents(text).ok()?.into_iter().next()?.value;
        let maps =
            [("", ""), ("/client-transport-security", ""), ("/peer-transport-security", "peer-")];
        let flags = maps.into_iter().flat_map(|(pointer, prefix)| {
            let entries = config.pointer(pointer).and_then(|map| map.as_object()).into_iter();
            entries.flatten().filter_map(move |(name, value)| {
                Some((format!("{prefix}{name}"), value.as_str()?.to_owned()))
            })
        });
        Some(Self(flags.collect()))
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
        let config = "name: e=1\nclient-transport-security:\n  cert-file: /a b\n";
        assert_eq!(Flags::in_config(config.as_bytes()).unwrap(), expected);
        let service =
            "\u{feff}ETCD_NAME=e=1\r\n#ETCD_KEY_FILE=x\r\nexport ETCD_CERT_FILE=\"/a b\"\r\n";
        assert_eq!(Flags::in_environment(service), expected);
    }
}
