//! What to write in place of kubernetes.core's options, for a task that has only been renamed.
//!
//! `docs/kubernetes-core.md` has the same advice, and a test holds the two together.

mod hints;
mod task;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use task::{Module, Task};

/// The options by which a task says which cluster it is for, or who it is there.
const DESTINATIONS: [&str; 6] =
    ["kubeconfig", "context", "server", "token", "client_cert", "client_key"];
const THEIR_DESTINATIONS: [&str; 5] = ["kubeconfig", "context", "host", "api_key", "client_cert"];

/// A task as it was written, before its options are checked.
#[derive(Deserialize)]
pub struct Request {
    /// The module's short name, or `lookup`.
    module: String,
    options: Map<String, Value>,
    /// The options that `module_defaults` sets for kubernetes.core, which no longer reach the task.
    #[serde(default)]
    their_defaults: Vec<String>,
}

/// What a task has kept from kubernetes.core.
#[derive(Debug, Serialize)]
pub struct Review {
    /// The module that does what the task asks for.
    module: String,
    /// The options that must change.
    options: Vec<String>,
    /// `None` if the task may run.
    msg: Option<String>,
    fix: String,
    warnings: Vec<&'static str>,
}

/// Finds every option that means something in kubernetes.core and not here.
pub fn review(Request { module: written, options, their_defaults }: Request) -> Review {
    let task = Task::new(&written, &options);
    let mut advice: IndexMap<String, Vec<&str>> = IndexMap::new();
    let mut found = Vec::new();
    for (option, value) in &options {
        if let Some(hint) = hints::hint(&task, option, value) {
            advice.entry(hint).or_default().push(option);
            found.push(option.clone());
        }
    }
    let module = task.module.name().unwrap_or(&written).to_owned();
    let mut lines = Vec::new();
    if module != written {
        lines.push(format!("Use muster.cluster.{module} for this task."));
    }
    lines.extend(advice.iter().map(|(hint, names)| format!("{}: {hint}.", names.join(", "))));

    let mut warnings = Vec::new();
    if task.is_drain_by_default() {
        let hint = "kube_node changes nothing here. k8s_drain drains by default: for that, add \
                    `state: drained`.";
        if lines.is_empty() { warnings.push(hint) } else { lines.push(hint.to_owned()) }
    }
    if their_defaults.iter().any(|option| THEIR_DESTINATIONS.contains(&option.as_str()))
        && !task.has_any(&DESTINATIONS)
    {
        warnings.push(
            "module_defaults names a cluster for kubernetes.core only, so this task uses the \
             host's default one. Give the same options under group/muster.cluster.kube.",
        );
    }
    if their_defaults.iter().any(|option| option == "namespace")
        && matches!(task.module, Module::Apply | Module::Delete | Module::Info | Module::Patch)
        && !task.has_any(&["namespace"])
    {
        warnings.push(
            "module_defaults names a namespace for kubernetes.core only, so this task has none. \
             Give it under the names of Muster's modules too.",
        );
    }
    let subject = if task.module == Module::Lookup { "lookup" } else { "task" };
    let msg = match found.join(", ") {
        _ if lines.is_empty() => None,
        list if list.is_empty() => Some(format!("These are options of {module}, not {written}.")),
        list => Some(format!("The {subject} is written for kubernetes.core, in: {list}.")),
    };
    Review { module, options: found, msg, fix: lines.join("\n"), warnings }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reviewed(module: &str, options: Value) -> Review {
        review(Request::deserialize(json!({"module": module, "options": options})).unwrap())
    }

    #[test]
    fn options_are_judged_by_the_module_that_the_task_belongs_in() {
        let options = json!({"state": "absent", "kind": "Pod", "name": "a", "wait_timeout": "30"});
        let review = reviewed("kube_apply", options);
        assert_eq!(review.options, ["state", "wait_timeout"]);
        assert_eq!(
            review.fix,
            "Use muster.cluster.kube_delete for this task.\n\
             state: remove it.\n\
             wait_timeout: write `timeout: 30`, which covers the whole task."
        );
    }

    #[test]
    fn a_hint_never_widens_what_the_task_is_for() {
        let scaled = reviewed("kube_patch", json!({"src": "web.yml", "replicas": 3})).fix;
        assert!(scaled.contains("`{kind: KIND, name: NAME}`"), "{scaled}");
        let deleted = reviewed("kube_delete", json!({"delete_all": true, "name": "web"})).fix;
        assert_eq!(deleted, "delete_all: remove it.");
    }

    #[test]
    fn a_value_is_repeated_only_if_it_reads_back_the_same_and_cannot_be_a_secret() {
        for (name, written) in [("web", "web"), ("no", "\"no\""), ("7", "\"7\""), ("a\nb", "NAME")]
        {
            let fix = reviewed("kube_apply", json!({"name": name})).fix;
            assert!(fix.contains(&format!("{{name: {written}}}")), "{fix}");
        }
    }
}
