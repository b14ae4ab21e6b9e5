//! The settings of k3s and RKE2, which erase their command lines.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::yaml;

/// The `node-name` in the configuration files of either, whether or not it is running.
pub fn node_name() -> Option<String> {
    let flags = ["k3s", "rke2"].map(configured).concat();
    flags.iter().rev().find_map(|flag| flag.strip_prefix("--node-name=")).map(String::from)
}

/// The flags with which `service` starts k3s. A later one outranks an earlier one.
pub(super) fn k3s_flags(service: &str) -> Vec<String> {
    // Both files are the install script's.
    let read = |ending| {
        fs::read_to_string(format!("/etc/systemd/system/{service}.{ending}")).unwrap_or_default()
    };
    [in_environment(&read("service.env")), configured("k3s"), in_unit(&read("service"))].concat()
}

fn configured(program: &str) -> Vec<String> {
    let main = format!("/etc/rancher/{program}/config.yaml");
    let entries = fs::read_dir(format!("{main}.d")).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
    files.retain(|file| file.extension().is_some_and(|ending| ending == "yaml" || ending == "yml"));
    files.sort();
    files.insert(0, PathBuf::from(main));
    let texts = files.iter().filter(|file| file.is_file()).filter_map(|file| fs::read(file).ok());
    texts.flat_map(|text| in_config(&text)).collect()
}

/// Each key is a flag's name. Only those that bear on the kubelet are kept, since others are secret.
fn in_config(text: &[u8]) -> Vec<String> {
    let documents = yaml::documents(text).unwrap_or_default();
    let flag = |name: &str| match documents.first()?.value.get(name)? {
        Value::Bool(true) => Some(format!("--{name}")),
        Value::String(value) => Some(format!("--{name}={value}")),
        Value::Number(value) => Some(format!("--{name}={value}")),
        _ => None,
    };
    ["node-name", "with-node-id", "disable-agent"].into_iter().filter_map(flag).collect()
}

fn in_environment(text: &str) -> Vec<String> {
    let names = text.lines().filter_map(|line| line.trim().strip_prefix("K3S_NODE_NAME="));
    names.map(|name| format!("--node-name={}", name.trim_matches(['"', '\'']))).collect()
}

fn in_unit(text: &str) -> Vec<String> {
    let text = text.replace("\\\n", " ");
    let line = text.lines().rev().find_map(|line| line.trim().strip_prefix("ExecStart="));
    let mut words = line.and_then(shlex::split).unwrap_or_default();
    // What systemd would expand is not known here.
    words.iter_mut().filter(|word| word.contains(['$', '%'])).for_each(String::clear);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_read_from_each_place_that_can_give_it() {
        let config = "\u{feff}token: s3cret\r\nnode-name: \"a\"\r\nwith-node-id: false\r\n";
        assert_eq!(in_config(config.as_bytes()), ["--node-name=a"]);
        assert_eq!(in_environment("K3S_TOKEN='s3cret'\nK3S_NODE_NAME='a'\n"), ["--node-name=a"]);
        let unit = "ExecStartPre=-/sbin/modprobe overlay\nExecStart=/usr/local/bin/k3s \\\n    \
                    server \\\n\t'--node-name' \\\n\t'a' \\\n\n";
        assert_eq!(in_unit(unit), ["/usr/local/bin/k3s", "server", "--node-name", "a"]);
        assert_eq!(in_unit("ExecStart=k3s --node-name %H"), ["k3s", "--node-name", ""]);
    }
}
