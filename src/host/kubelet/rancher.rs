//! The settings of k3s and RKE2, which erase their command lines.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::process::{SERVICES, flag};
use crate::yaml;

/// Where their install scripts and packages put units, the one that counts first.
const UNITS: [&str; 3] =
    ["/etc/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system"];
/// Where k3s's install script puts its variables, for OpenRC and for systemd.
const K3S_ENVIRONMENTS: [&str; 2] =
    ["/etc/rancher/k3s/%N.env", "/etc/systemd/system/%N.service.env"];
/// The keys of `config.yaml` that bear on the kubelet. Others may be secret.
const KEYS: [&str; 4] = ["node-name", "with-node-id", "disable-agent", "data-dir"];

/// The Node name in the settings of either, whether or not it is running.
pub fn node_name() -> Option<String> {
    let mut own = SERVICES.into_iter().filter(|it| it.starts_with("k3s") || it.starts_with("rke2"));
    own.find_map(|service| flag(&flags(service), "--node-name").map(String::from))
}

/// The flags with which `service` starts k3s or RKE2. A later one outranks an earlier one.
pub(super) fn flags(service: &str) -> Vec<String> {
    let program = service.split('-').next().unwrap_or(service);
    let unit = unit(service);
    let (words, environment) = (command(&unit), environment(service, &unit));
    let variable = |name: &str| {
        let prefix = format!("{}_{name}=", program.to_uppercase());
        environment.iter().rev().find_map(|set| set.strip_prefix(&prefix))
    };
    let usual = format!("/etc/rancher/{program}/config.yaml");
    let given = variable("CONFIG_FILE").or(flag(&words, "--config")).or(flag(&words, "-c"));
    let name = variable("NODE_NAME").map(|name| format!("--node-name={name}"));
    let main = given.unwrap_or(&usual);
    let files = [PathBuf::from(main)].into_iter().chain(drop_ins(main, &["yaml", "yml"]));
    let configured = Vec::from_iter(files.flat_map(|file| in_config(&read(file))));
    [Vec::from_iter(name), configured, words].concat()
}

fn read(file: impl Into<PathBuf>) -> String {
    let file = Some(file.into()).filter(|file| file.is_file());
    file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default()
}

/// The files in `<main>.d` that have one of `endings`, in order.
fn drop_ins(main: &str, endings: &[&str]) -> Vec<PathBuf> {
    let entries = fs::read_dir(format!("{main}.d")).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
    files.retain(|file| {
        file.extension().is_some_and(|own| endings.iter().any(|it| own.eq_ignore_ascii_case(it)))
    });
    files.sort();
    files
}

/// The text of the unit, followed by the administrator's drop-ins.
fn unit(service: &str) -> String {
    let places = UNITS.map(|directory| format!("{directory}/{service}.service"));
    let main = places.iter().map(read).find(|text| !text.is_empty());
    let more = drop_ins(&places[0], &["conf"]).into_iter().map(read);
    Vec::from_iter(main.into_iter().chain(more)).join("\n").replace("\\\n", " ")
}

fn settings<'a>(unit: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    unit.lines().filter_map(move |line| line.trim().strip_prefix(key)?.strip_prefix('='))
}

fn command(unit: &str) -> Vec<String> {
    let mut words = settings(unit, "ExecStart").last().and_then(shlex::split).unwrap_or_default();
    // What systemd would expand is not known here.
    words.iter_mut().filter(|word| word.contains(['$', '%'])).for_each(String::clear);
    words
}

/// Each `NAME=value`. A unit's files outrank its own lines.
fn environment(service: &str, unit: &str) -> Vec<String> {
    let named = Vec::from_iter(settings(unit, "EnvironmentFile"));
    let files = if named.is_empty() { &K3S_ENVIRONMENTS[..] } else { &named }.iter();
    let files = files.map(|file| read(file.trim_start_matches('-').replace("%N", service)));
    let files = Vec::from_iter(files);
    let lines = settings(unit, "Environment").chain(files.iter().flat_map(|text| text.lines()));
    lines.filter_map(shlex::split).flatten().collect()
}

/// Each key is a flag's name.
fn in_config(text: &str) -> Vec<String> {
    let documents = yaml::documents(text.as_bytes()).unwrap_or_default();
    let flag = |name: &str| match documents.first()?.value.get(name)? {
        Value::String(value) => Some(format!("--{name}={value}")),
        value @ (Value::Bool(_) | Value::Number(_)) => Some(format!("--{name}={value}")),
        _ => None,
    };
    KEYS.into_iter().filter_map(flag).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_read_from_each_place_that_can_give_it() {
        let config = "\u{feff}token: s3cret\r\nnode-name: \"a\"\r\nwith-node-id: false\r\n";
        assert_eq!(in_config(config), ["--node-name=a", "--with-node-id=false"]);
        let unit = "Environment=A=1 \"K3S_NODE_NAME=a\"\nExecStartPre=-/sbin/modprobe overlay\n\
                    ExecStart=/usr/local/bin/k3s server '--node-name' 'a'\n";
        assert_eq!(environment("k3s", unit), ["A=1", "K3S_NODE_NAME=a"]);
        assert_eq!(command(unit), ["/usr/local/bin/k3s", "server", "--node-name", "a"]);
        assert_eq!(command("ExecStart=k3s --node-name %H"), ["k3s", "--node-name", ""]);
    }
}
