//! A renamed task: which module it belongs in, and which of its values a hint may repeat.

use serde_json::{Map, Value};

use crate::base::misplaced::Form;

/// The options in which kubernetes.core takes manifests.
const SOURCES: [&str; 5] = ["definition", "resource_definition", "inline", "src", "template"];

/// The common kinds, which kubernetes.core finds in any letter case and with no group.
const KINDS: [(&str, &str); 7] = [
    (
        "v1",
        "ConfigMap Endpoints LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod \
         ReplicationController ResourceQuota Secret Service ServiceAccount",
    ),
    ("apps/v1", "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("batch/v1", "CronJob Job"),
    ("networking.k8s.io/v1", "Ingress IngressClass NetworkPolicy"),
    ("policy/v1", "PodDisruptionBudget"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole ClusterRoleBinding Role RoleBinding"),
    ("storage.k8s.io/v1", "StorageClass"),
];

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
        let has_manifests = task.has_manifests();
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

    pub fn has_manifests(&self) -> bool {
        self.has_any(&SOURCES) || self.has_any(&["files", "prune"])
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

    /// `api_version`, `kind`, `name` or `namespace`. As in kubernetes.core, a definition's wins.
    pub fn identity(&self, option: &str) -> Option<String> {
        self.defined(option).or_else(|| self.given(option))
    }

    fn defined(&self, option: &str) -> Option<String> {
        let pointer = match option {
            "api_version" => "/apiVersion".to_owned(),
            "kind" => "/kind".to_owned(),
            _ => format!("/metadata/{option}"),
        };
        SOURCES.iter().filter_map(|source| self.get(source).pointer(&pointer)).find_map(scalar)
    }

    fn given(&self, option: &str) -> Option<String> {
        let aliases: &[&str] = if option == "api_version" { &["api", "version"] } else { &[] };
        [option].iter().chain(aliases).find_map(|name| scalar(self.get(name)))
    }

    /// Whether the options name the same object without the definition as with it.
    pub fn is_named_by_options(&self) -> bool {
        self.has_any(&["kind"])
            && ["kind", "name", "namespace"].iter().all(|it| self.identity(it) == self.given(it))
    }

    /// The `apiVersion` and `kind` that a manifest of the task's object must have.
    pub fn type_in_a_manifest(&self) -> (String, String) {
        let kind = self.identity("kind").unwrap_or_else(|| "KIND".to_owned());
        let (usual, kind) = KINDS
            .iter()
            .flat_map(|(version, kinds)| kinds.split(' ').map(move |kind| (*version, kind)))
            .find(|(_, own)| own.eq_ignore_ascii_case(&kind))
            .unwrap_or(("GROUP/VERSION", &kind));
        let stated = self.identity("api_version").filter(|version| version != "v1");
        (stated.unwrap_or_else(|| usual.to_owned()), kind.to_owned())
    }

    /// The options that select the task's objects, each as `option: value`.
    pub fn selector(&self) -> Vec<String> {
        let mut entries = Vec::new();
        for option in ["api_version", "kind", "name", "namespace"] {
            // To kubernetes.core, v1 is that version of any group.
            let value = self.identity(option).filter(|it| option != "api_version" || it != "v1");
            entries.extend(value.map(|value| format!("{option}: {value}")));
        }
        for option in ["label_selectors", "field_selectors"] {
            let terms: Vec<_> = (items(self.get(option)).iter())
                .map(|terms| scalar(terms).unwrap_or_else(|| "SELECTOR".to_owned()))
                .collect();
            if !terms.is_empty() {
                entries.push(format!("{option}: [{}]", terms.join(", ")));
            }
        }
        if self.identity("kind").is_none() {
            entries.splice(0..0, ["kind: KIND".to_owned()]);
        }
        if (self.has_any(&SOURCES) || self.has_any(&["name"])) && self.identity("name").is_none() {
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
