//! A renamed task: which module it belongs in, and which of its values a hint may repeat.

use serde_json::{Map, Value};

use crate::base::misplaced::Form;

/// The options in which kubernetes.core takes manifests.
const SOURCES: [&str; 5] = ["definition", "resource_definition", "inline", "src", "template"];

/// The modules that take over from kubernetes.core's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Module {
    Apply,
    Delete,
    Info,
    Lookup,
    Node,
    Patch,
    Wait,
    /// One that shares only the connection options.
    Other,
}

impl Module {
    const NAMES: [(Self, &str); 7] = [
        (Self::Apply, "kube_apply"),
        (Self::Delete, "kube_delete"),
        (Self::Info, "kube_info"),
        (Self::Lookup, "lookup"),
        (Self::Node, "kube_node"),
        (Self::Patch, "kube_patch"),
        (Self::Wait, "kube_wait"),
    ];

    fn called(name: &str) -> Self {
        Self::NAMES.iter().find(|(_, own)| *own == name).map_or(Self::Other, |(module, _)| *module)
    }

    pub fn name(self) -> Option<&'static str> {
        Self::NAMES.iter().find(|(module, _)| *module == self).map(|(_, name)| *name)
    }
}

/// A task's options, and the module that does what they ask for.
pub struct Task<'a> {
    pub module: Module,
    options: &'a Map<String, Value>,
}

impl<'a> Task<'a> {
    /// `k8s` alone has become three modules, so the one that was `written` may not be the one.
    pub fn new(written: &str, options: &'a Map<String, Value>) -> Self {
        use Module::{Apply, Delete, Node, Patch};
        let task = Self { module: Module::called(written), options };
        let has_manifests = task.has_any(&SOURCES) || task.has_any(&["files", "prune"]);
        let module = match (task.module, task.get("state").as_str()) {
            (Apply | Patch, Some("drain" | "cordon" | "uncordon")) => Node,
            (Apply | Patch, _) if task.has_any(&["taints"]) => Node,
            (Apply | Patch, Some("absent")) if task.has_any(&["kind"]) && !has_manifests => Delete,
            (Patch | Delete, Some("absent")) if has_manifests => Apply,
            (Apply, Some("patched")) => Patch,
            (Apply, _) if task.has_any(&["patch", "replicas"]) => Patch,
            (module, _) => module,
        };
        Self { module, options }
    }

    pub fn has_any(&self, options: &[&str]) -> bool {
        options.iter().any(|option| self.options.contains_key(*option))
    }

    pub fn get(&self, option: &str) -> &'a Value {
        self.options.get(option).unwrap_or(&Value::Null)
    }

    /// Whether `k8s_drain` would drain, and `kube_node` would do nothing.
    pub fn is_drain_by_default(&self) -> bool {
        self.module == Module::Node && !self.has_any(&["state", "labels", "annotations", "taints"])
    }

    /// Whether `taints` is as `k8s_taint` takes it.
    pub fn has_taints_as_maps(&self) -> bool {
        items(self.get("taints")).iter().any(Value::is_object)
    }

    /// `api_version`, `kind`, `name` or `namespace`, from the options or else from the definition.
    pub fn identity(&self, option: &str) -> Option<String> {
        let (aliases, pointer): (&[&str], _) = match option {
            "api_version" => (&["api", "version"], "/apiVersion".to_owned()),
            "kind" => (&[], "/kind".to_owned()),
            _ => (&[], format!("/metadata/{option}")),
        };
        let given = [option].into_iter().chain(aliases.iter().copied()).map(|name| self.get(name));
        let defined = SOURCES.iter().filter_map(|source| self.get(source).pointer(&pointer));
        given.chain(defined).find_map(scalar)
    }

    /// The options that select the task's objects, each as `option: value`.
    pub fn selector(&self) -> Vec<String> {
        let mut entries = Vec::new();
        for option in ["api_version", "kind", "name", "namespace"] {
            entries.extend(self.identity(option).map(|value| format!("{option}: {value}")));
        }
        for option in ["label_selectors", "field_selectors"] {
            let terms: Vec<_> = items(self.get(option)).iter().filter_map(scalar).collect();
            if !terms.is_empty() {
                entries.push(format!("{option}: [{}]", terms.join(", ")));
            }
        }
        if self.identity("kind").is_none() {
            entries.splice(0..0, ["kind: KIND".to_owned()]);
        }
        if self.has_any(&SOURCES) && self.identity("name").is_none() {
            entries.push("name: NAME".to_owned());
        }
        entries
    }
}

/// A list's items. Ansible takes one item in place of a list.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// A name as YAML, unless it looks like content, which may be secret.
pub fn scalar(value: &Value) -> Option<String> {
    const KEYWORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let text = value.as_str().filter(|text| !text.is_empty() && Form::in_name(text).is_none())?;
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "./-_".contains(c))
        && !KEYWORDS.contains(&text.to_ascii_lowercase().as_str());
    Some(if is_plain { text.to_owned() } else { value.to_string() })
}

/// A whole number, which Jinja may have made text, or else a placeholder.
pub fn number(value: &Value) -> String {
    let number = value.as_i64().or_else(|| value.as_str()?.trim().parse().ok());
    number.map_or_else(|| "NUMBER".to_owned(), |number| number.to_string())
}

/// Whether Ansible reads `value` as true.
pub fn is_true(value: &Value) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
    ["true", "yes", "on", "y", "t", "1"].contains(&text.as_str())
}
