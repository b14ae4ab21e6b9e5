//! The shapes of `module_results`.

use serde_json::{Value, json};

use crate::base::object::{Id, remove};
use crate::cluster::discovery::Resource;

fn printed(mut object: Value) -> Value {
    remove(&mut object, "/metadata/managedFields");
    object
}

pub fn found(command: &str, objects: Vec<Value>) -> Value {
    json!({"cmd": command, "returncode": 0, "results": Vec::from_iter(objects.into_iter().map(printed))})
}

pub fn listed(command: &str, objects: Vec<Value>) -> Value {
    let mut list = json!({"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}});
    list["items"] = objects.into_iter().map(printed).collect();
    found(command, vec![list])
}

/// The roles take the mere presence of `stderr` to mean that the object is missing.
pub fn missing(command: &str, resource: &Resource, name: &str) -> Value {
    let plural = format!("{}.{}", resource.plural, resource.group());
    let stderr = format!(
        "Error from server (NotFound): {} \"{name}\" not found\n",
        plural.trim_end_matches('.')
    );
    json!({"cmd": command, "returncode": 0, "results": [{}], "stderr": stderr, "stdout": ""})
}

/// For a command that prints no object.
pub fn done(command: &str) -> Value {
    json!({"cmd": command, "returncode": 0, "results": {}})
}

/// Takes the secrets out of an object that a task wrote, and did not ask to read.
pub fn conceal(object: &mut Value) {
    let fields: &[&str] = match Id::of(object).group_kind() {
        ("", "Secret") => &["/data", "/stringData"],
        ("route.openshift.io", "Route") => &["/spec/tls/key"],
        ("oauth.openshift.io", "OAuthClient") => &["/secret", "/additionalSecrets"],
        _ => return,
    };
    fields.iter().for_each(|field| drop(remove(object, field)));
    // `oc apply` keeps a copy of the whole object in one, and OpenShift a token in another.
    if let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") {
        annotations.retain(|key, value| {
            !key.ends_with("token-secret.value")
                && !value.as_str().is_some_and(|text| text.starts_with('{'))
        });
    }
}
