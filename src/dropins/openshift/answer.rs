//! The shapes of `module_results`.

use serde_json::{Value, json};

use crate::base::object::remove;
use crate::cluster::discovery::Resource;

/// `object` as `oc get` prints it.
pub fn printed(mut object: Value) -> Value {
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
