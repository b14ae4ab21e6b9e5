//! The table of kubernetes.core's options. A hint completes "OPTION: ...", and quotes no secret.

use serde_json::Value;

use super::task::Module::{Apply, Delete, Info, Lookup, Node, Other, Patch, Wait};
use super::task::{Task, is_true, items, number, scalar};
use crate::base::object::Fields;

const REMOVE: &str = "remove it";

/// What to write in place of `option`, if it is kubernetes.core's and not the same here.
pub fn hint(task: &Task, option: &str, value: &Value) -> Option<String> {
    let own = match task.module {
        Apply => applying(task, option, value),
        Patch => patching(task, option, value),
        Delete => deleting(task, option, value),
        Node => draining_and_tainting(task, option, value),
        Info => reading(task, option, value),
        Lookup => looking_up(task, option),
        Wait => waiting(task, option),
        Other => None,
    };
    own.or_else(|| connecting(task, option)).or_else(|| shared(task, option, value))
}

fn rename(to: &str) -> String {
    format!("rename it to `{to}`")
}

fn connecting(task: &Task, option: &str) -> Option<String> {
    Some(match option {
        "host" => rename("server"),
        "api_key" => rename("token"),
        "verify_ssl" => rename("validate_certs"),
        "ssl_ca_cert" => rename("ca_cert"),
        "cert_file" => rename("client_cert"),
        "key_file" => rename("client_key"),
        "username" | "password" => {
            "write `username` and `password` in the kubeconfig's user, or use `token`".into()
        }
        "impersonate_user" => impersonating(task, "as", option),
        "impersonate_groups" => impersonating(task, "as-groups", option),
        "proxy" => "set `HTTPS_PROXY` in the environment, or `proxy-url` in the kubeconfig".into(),
        "no_proxy" => "set `NO_PROXY` in the environment".into(),
        "proxy_headers" => {
            "put `USER:PASSWORD@` in the proxy's URL. No other header can be set".into()
        }
        "persist_config" => "remove it. A kubeconfig is only ever read".into(),
        _ => return None,
    })
}

fn impersonating(task: &Task, field: &str, option: &str) -> String {
    let hint = format!("write it as `{field}` in the kubeconfig's user");
    if task.has_any(&["api_key", "token", "client_cert", "cert_file"]) {
        format!("{hint}, and move the task's credentials there too, or they replace that user")
    } else if task.has_any(&["kubeconfig", "host", "server"]) {
        hint
    } else {
        format!("{hint}, or set `K8S_AUTH_{}` in the environment", option.to_ascii_uppercase())
    }
}

/// The options that several of their modules have.
fn shared(task: &Task, option: &str, value: &Value) -> Option<String> {
    Some(match option {
        "wait_timeout" => {
            format!("write `timeout: {}`, which covers the whole task", number(value))
        }
        "wait_sleep" => "remove it. A wait watches, and ends as soon as it can".into(),
        _ if task.module == Other => return None,
        "api" | "version" => rename("api_version"),
        "wait_condition" => format!("remove it and `wait`, and follow this task with {}", wait_task(task)),
        "hidden_fields" => {
            "remove it. A diff hides Secrets' values and the server's own fields. To hide more, \
             set `diff: false` on the task"
                .into()
        }
        "continue_on_error" | "append_hash" if !is_true(value) => REMOVE.into(),
        "continue_on_error" => {
            "remove it. Nothing is written unless every object passes its check. To write the \
             others anyway, `loop` over the objects with `ignore_errors: true`"
                .into()
        }
        "validate" => "remove it. The server checks every object before any is written".into(),
        "apply" => REMOVE.into(),
        "append_hash" => "remove it, and end the name with `{{ (data | to_json(sort_keys=true) | \
             hash('sha256'))[:10] }}`, where data is its content, or use a kustomization's configMapGenerator"
            .into(),
        "generate_name" => {
            "give the object a `metadata.name`, by which the next run finds it. For a new object \
             on each run, end the name with `{{ now(true, '%s') }}`"
                .into()
        }
        _ => return None,
    })
}

/// `k8s`, with whole manifests.
fn applying(task: &Task, option: &str, value: &Value) -> Option<String> {
    Some(match option {
        "resource_definition" | "inline" => rename("definition"),
        "kind" | "name" | "api_version" | "api" | "version" => {
            let (api_version, kind) = task.type_in_a_manifest();
            let name = task.identity("name").unwrap_or_else(|| "NAME".to_owned());
            // As a whole manifest, the name alone would empty an object that was applied before.
            let rest = if task.has_manifests() {
                ". If that is only a part of the object, use kube_patch"
            } else {
                ", with `state: created`, which leaves an object that exists as it is"
            };
            format!(
                "say it in the manifest, as in `definition: {{apiVersion: {api_version}, kind: \
                 {kind}, metadata: {{name: {name}}}}}`{rest}"
            )
        }
        "template" if items(value).iter().any(Value::is_object) => {
            "give the path alone, as in `template: PATH`. Settings such as variable_start_string \
             go in the template's first line, after `#jinja2:`"
                .into()
        }
        "apply" => "remove it. kube_apply always applies".into(),
        "force" if is_true(value) => {
            "write `recreate: true` if an immutable field must change, and else remove it".into()
        }
        "force" | "delete_all" | "all" if !is_true(value) => REMOVE.into(),
        // kubernetes.core disregards it here, so following it would delete what the task never did.
        "delete_all" | "all" if task.has_manifests() || task.has_any(&["name"]) => REMOVE.into(),
        "delete_all" | "all" => "use kube_delete with `all: true`".into(),
        "server_side_apply" => format!(
            "write `field_manager: {}` and `force_conflicts: {}`",
            scalar(&value["field_manager"]).unwrap_or_else(|| "NAME".to_owned()),
            is_true(&value["force_conflicts"]),
        ),
        "merge_type" => format!(
            "for a part of an object, use kube_patch and {}. For a whole one, remove it",
            patch_type(value)
        ),
        "label_selectors" => {
            "filter a list of manifests with `selectattr('metadata.labels.KEY', 'defined') | \
             selectattr('metadata.labels.KEY', 'eq', 'VALUE') | list`. To change or delete the \
             objects that have a label, use kube_patch or kube_delete"
                .into()
        }
        "delete_options" => match delete_options(value) {
            hint if hint == REMOVE => hint,
            _ if task.has_manifests() && task.get("state") != "absent" => REMOVE.into(),
            hint => format!("use kube_delete with {}, and {hint}", target(task)),
        },
        _ => return None,
    })
}

/// `k8s` with a part of an object, `k8s_json_patch` and `k8s_scale`.
fn patching(task: &Task, option: &str, value: &Value) -> Option<String> {
    let is_scaling = task.has_any(&["replicas"]);
    let and_name = |hint: String| {
        if task.is_named_by_options() {
            hint
        } else {
            format!("{hint}, and name the object with {}. For several, use a `loop`", target(task))
        }
    };
    Some(match option {
        "state" if value == "patched" => REMOVE.into(),
        "state" => "remove it. kube_patch never creates an object: kube_apply does".into(),
        "definition" | "resource_definition" | "inline" | "src" if is_scaling => {
            format!("name the object in its place, with {}", target(task))
        }
        "definition" | "resource_definition" | "inline" => and_name(rename("patch")),
        "src" if value.as_str().is_some_and(|src| src.contains("://")) => {
            and_name("write `patch: \"{{ lookup('url', URL, split_lines=false) }}\"`".into())
        }
        "src" => and_name("write `patch: \"{{ lookup('file', PATH) }}\"`".into()),
        "template" => and_name("write `patch: \"{{ lookup('template', PATH) }}\"`".into()),
        "merge_type" => patch_type(value),
        "force" | "server_side_apply" | "delete_options" | "delete_all" => REMOVE.into(),
        "replicas" | "current_replicas" | "resource_version" => scaling(task),
        _ => return None,
    })
}

fn target(task: &Task) -> String {
    format!("`{{{}}}`", task.selector().join(", "))
}

fn patch_type(merge_type: &Value) -> String {
    match items(merge_type) {
        [only] if only == "merge" => "write `type: merge`".into(),
        [only] if only == "strategic-merge" => "write `type: strategic`".into(),
        _ => "leave `type` out, so that it fits the kind".into(),
    }
}

/// All of `k8s_scale`'s own options, as one patch.
fn scaling(task: &Task) -> String {
    let is_job = task.identity("kind").is_some_and(|kind| kind.eq_ignore_ascii_case("job"));
    let (field, replicas) =
        (if is_job { "parallelism" } else { "replicas" }, number(task.get("replicas")));
    let mut tests = String::new();
    if task.has_any(&["resource_version"]) {
        let version = number(task.get("resource_version"));
        tests += &format!("{{op: test, path: /metadata/resourceVersion, value: \"{version}\"}}, ");
    }
    if task.has_any(&["current_replicas"]) {
        let current = number(task.get("current_replicas"));
        tests += &format!("{{op: test, path: /spec/{field}, value: {current}}}, ");
    }
    let patch = if tests.is_empty() {
        format!("{{spec: {{{field}: {replicas}}}}}")
    } else {
        format!("[{tests}{{op: replace, path: /spec/{field}, value: {replicas}}}]")
    };
    // A Scale leaves out a count of 0, which could then be neither tested nor replaced.
    let subresource = if is_job || !tests.is_empty() { "" } else { " and `subresource: scale`" };
    let waits = !is_job && !task.has_any(&["wait"]);
    let wait = if waits { ". To wait, as k8s_scale does, add `wait: true`" } else { "" };
    format!("write `patch: {patch}`{subresource}{wait}")
}

/// `k8s` with `state: absent` and no manifest.
fn deleting(task: &Task, option: &str, value: &Value) -> Option<String> {
    Some(match option {
        "state" if value == "absent" => REMOVE.into(),
        "state" => "kube_delete only deletes. Use kube_apply or kube_patch".into(),
        "delete_all" if task.has_any(&["name", "label_selectors"]) => REMOVE.into(),
        "delete_all" => rename("all"),
        "delete_options" => delete_options(value),
        "definition" | "resource_definition" | "inline" | "src" | "template" => {
            "use kube_apply with `state: absent` to delete what manifests name".into()
        }
        "force" | "merge_type" | "server_side_apply" => REMOVE.into(),
        _ => return None,
    })
}

fn delete_options(given: &Value) -> String {
    each_of(given, |option, value| {
        Some(match (option, value.as_str()) {
            ("gracePeriodSeconds", _) => format!("write `grace_period: {}`", number(value)),
            ("propagationPolicy", Some("Foreground")) => "write `cascade: foreground`".into(),
            ("propagationPolicy", Some("Orphan")) => "write `cascade: orphan`".into(),
            ("preconditions", _) => {
                "for preconditions, read the object with kube_info and compare in `when`".into()
            }
            _ => return None,
        })
    })
}

/// `k8s_drain` and `k8s_taint`.
fn draining_and_tainting(task: &Task, option: &str, value: &Value) -> Option<String> {
    // The list may have come out empty, and the task is still not about deleting the Node.
    let removes_taints = task.get("state") == "absent" && task.has_any(&["taints", "replace"]);
    Some(match (option, value.as_str()) {
        ("state", Some("drain")) => "write `state: drained`".into(),
        ("state", Some("cordon")) => "write `state: cordoned`".into(),
        ("state", Some("uncordon")) => "write `state: uncordoned`".into(),
        ("state", _) if removes_taints => "remove it, because here it deletes the Node".into(),
        ("taints", _) if task.has_taints_as_maps() => {
            let taints: Vec<_> = items(value).iter().map(|it| taint(it, removes_taints)).collect();
            format!("write `taints: [{}]`", taints.join(", "))
        }
        ("replace", _) if is_true(value) => {
            "remove it, and list each taint that must go as `KEY-`. All others stay".into()
        }
        ("replace", _) => REMOVE.into(),
        ("label_selectors", _) if task.has_any(&["name"]) => {
            format!(
                "{}. Here label_selectors chooses Nodes, in place of name",
                rename("pod_selectors")
            )
        }
        ("delete_options", _) => drain_options(value),
        _ => return None,
    })
}

/// A taint's map as kubectl spells it.
fn taint(given: &Value, is_removal: bool) -> String {
    if !given.is_object() {
        return scalar(given).unwrap_or_else(|| "TAINT".to_owned());
    }
    let mut text = given.text("/key").to_owned();
    match &given["value"] {
        _ if is_removal => {}
        Value::String(value) if !value.is_empty() => text += &format!("={value}"),
        value @ (Value::Number(_) | Value::Bool(_)) => text += &format!("={value}"),
        _ => {}
    }
    match given.text("/effect") {
        "" if is_removal => {}
        "" => text += ":EFFECT",
        effect => text += &format!(":{effect}"),
    }
    if is_removal {
        text.push('-');
    }
    let is_shown = ["key", "value", "effect"].iter().all(|part| {
        given[part].as_str().is_none_or(str::is_empty) || scalar(&given[part]).is_some()
    });
    scalar(&text.into()).filter(|_| is_shown).unwrap_or_else(|| "KEY=VALUE:EFFECT".to_owned())
}

fn drain_options(given: &Value) -> String {
    each_of(given, |option, value| {
        Some(match option {
            "force" | "delete_emptydir_data" | "disable_eviction" => {
                format!("write `{option}: {}`", is_true(value))
            }
            "terminate_grace_period" => format!("write `grace_period: {}`", number(value)),
            // Their 0 is "for ever", and ours is "try once".
            "wait_timeout" if number(value) == "0" => {
                "write `timeout: 86400`, since 0 would not wait at all".into()
            }
            "wait_timeout" => format!("write `timeout: {}`", number(value)),
            "ignore_daemonsets" => "drop ignore_daemonsets, which always holds".into(),
            _ => return None,
        })
    })
}

/// The hints for the options in the map `given`, which itself must go.
fn each_of(given: &Value, hint: impl Fn(&str, &Value) -> Option<String>) -> String {
    let inner = given.as_object().into_iter().flatten();
    let hints = inner.filter_map(|(option, value)| hint(option, value));
    [REMOVE.to_owned()].into_iter().chain(hints).collect::<Vec<_>>().join("; ")
}

/// `k8s_info`.
fn reading(task: &Task, option: &str, value: &Value) -> Option<String> {
    Some(match option {
        "wait" if !is_true(value) => REMOVE.into(),
        "wait" | "wait_condition" => format!("precede this task with {}", wait_task(task)),
        "metadata_only" | "hidden_fields" => {
            "remove it, and take what you need from `resources`, as with map(attribute='metadata')"
                .into()
        }
        _ => return None,
    })
}

/// `k8s_info` with `wait`, renamed to `kube_wait`.
fn waiting(task: &Task, option: &str) -> Option<String> {
    Some(match option {
        "kind" | "name" | "api_version" | "api" | "version" | "label_selectors"
        | "field_selectors" | "wait_condition" => format!("write `{}`", awaited(task)),
        "wait" | "metadata_only" => REMOVE.into(),
        _ => return None,
    })
}

fn wait_task(task: &Task) -> String {
    let timeout = task.has_any(&["wait_timeout"]).then(|| number(task.get("wait_timeout")));
    let timeout = timeout.map(|seconds| format!(", timeout: {seconds}")).unwrap_or_default();
    // A wait first checks its own namespace, and the user may have rights in no other.
    let namespace = task.identity("namespace").map(|name| format!("namespace: {name}, "));
    let namespace = namespace.unwrap_or_default();
    format!("`kube_wait: {{{namespace}{}{timeout}}}`, on the same connection", awaited(task))
}

/// `kube_wait`'s option `objects`, for the task's objects and its `wait_condition`.
fn awaited(task: &Task) -> String {
    let mut entries = task.selector();
    entries.retain(|entry| !entry.starts_with("namespace: "));
    if matches!(task.module, Info | Wait) && !task.has_any(&["name", "namespace"]) {
        entries.push("all_namespaces: true".to_owned());
    }
    let condition = task.get("wait_condition");
    if let Some(kind) = scalar(&condition["type"]) {
        let status = match &condition["status"] {
            Value::Null => "True",
            status if status == "Unknown" => "Unknown",
            status if is_true(status) => "True",
            _ => "False",
        };
        let reason = scalar(&condition["reason"]).map(|reason| format!(", reason: {reason}"));
        let reason = reason.unwrap_or_default();
        entries.push(format!("condition: {{type: {kind}, status: \"{status}\"{reason}}}"));
    }
    format!("objects: [{{{}}}]", entries.join(", "))
}

/// The lookup `k8s`.
fn looking_up(task: &Task, option: &str) -> Option<String> {
    Some(match option {
        "resource_name" => rename("name"),
        "label_selector" | "field_selector" if task.has_any(&["resource_name"]) => {
            "remove it. Beside a name it was disregarded, and here both must match".into()
        }
        "label_selector" => rename("label_selectors"),
        "field_selector" => rename("field_selectors"),
        "include_uninitialized" => REMOVE.into(),
        "resource_definition" | "src" => {
            format!("give the object's `kind` and the rest in its place: {}", target(task))
        }
        _ => return None,
    })
}
