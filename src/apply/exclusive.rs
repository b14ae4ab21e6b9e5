//! What a manifest replaces without naming it: fields that cannot stand beside its own.

use serde_json::{Map, Value};

use super::merge::Place;

const HANDLERS: &[&str] = &["exec", "grpc", "httpGet", "sleep", "tcpSocket"];
const SOURCES: &[&str] =
    &["configMapKeyRef", "fieldRef", "fileKeyRef", "resourceFieldRef", "secretKeyRef"];
/// A pod's account has two names, and the server fills in either from the other.
const ACCOUNT: [&str; 2] = ["serviceAccountName", "serviceAccount"];

/// The fields of the map, or of an item of the list, `name` of which only one may be set.
fn one_of(name: &str) -> &'static [&'static str] {
    match name {
        "env" => &["value", "valueFrom"],
        "valueFrom" => SOURCES,
        "livenessProbe" | "readinessProbe" | "startupProbe" | "postStart" | "preStop" => HANDLERS,
        "volumeMounts" => &["subPath", "subPathExpr"],
        "resourceClaims" => &["resourceClaimName", "resourceClaimTemplateName"],
        "clientConfig" => &["service", "url"],
        "defaultBackend" => &["resource", "service"],
        "port" => &["name", "number"],
        "spec" => &["maxUnavailable", "minAvailable"],
        _ => &[],
    }
}

/// The field of the map `name` that chooses among its other fields.
fn selector(name: &str) -> Option<&'static str> {
    match name {
        "strategy" | "updateStrategy" | "seccompProfile" | "appArmorProfile" => Some("type"),
        "conversion" => Some("strategy"),
        _ => None,
    }
}

/// Takes from the `merged` map what is left of a choice other than the one that is `wanted`.
pub fn displace(merged: &mut Map<String, Value>, place: Place<'_>, live: &Value, wanted: &Value) {
    let is_wanted = |key: &str| wanted.get(key).is_some();
    if place.name == "spec" && live["containers"].is_array() {
        name_account_twice(merged, live, wanted);
    }
    if !place.built_in {
        return;
    }
    let rivals = one_of(place.name);
    if rivals.iter().any(|rival| is_wanted(rival)) {
        merged.retain(|key, _| is_wanted(key) || !rivals.contains(&key.as_str()));
    }
    let chooses_anew = match selector(place.name) {
        Some(key) => is_wanted(key) && wanted[key] != live[key],
        None => place.name == "volumes" && wanted.as_object().is_some_and(|map| map.len() > 1),
    };
    if chooses_anew {
        merged.retain(|key, _| is_wanted(key));
    }
}

fn name_account_twice(merged: &mut Map<String, Value>, live: &Value, wanted: &Value) {
    if live[ACCOUNT[0]].is_null() || live[ACCOUNT[0]] != live[ACCOUNT[1]] {
        return;
    }
    let named = ACCOUNT.into_iter().filter_map(|key| wanted.get(key)).find(|name| *name != "");
    let has_left = |key: &str| merged.get(key).is_none_or(|name| *name == "");
    match named {
        Some(name) => merged.extend(ACCOUNT.map(|key| (key.to_owned(), name.clone()))),
        None if ACCOUNT.into_iter().any(has_left) => {
            merged.retain(|key, _| !ACCOUNT.contains(&key.as_str()));
        }
        None => {}
    }
}

/// Whether the live `port` has the name of one that is `wanted`, under another number.
///
/// No two ports may have one name. In a Service, no name is a name too.
pub fn is_displaced_port(port: &Value, list: Place<'_>, wanted: &Value) -> bool {
    let name = |port: &Value| port["name"].as_str().unwrap_or_default().to_owned();
    list.built_in
        && list.name == "ports"
        && (port.get("port").is_some() || !name(port).is_empty())
        && wanted.as_array().into_iter().flatten().any(|own| name(own) == name(port))
}
