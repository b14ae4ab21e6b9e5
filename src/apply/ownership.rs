//! What an earlier apply named of a live object, and what others have set in it.

use serde_json::{Map, Value, json};

use super::compare::{altered, content};
use super::field_set::{FieldSet, union};
use super::last_applied;
use super::manager::{CREATE, DEFAULT, KUBECTL_RECORD, Manager};
use crate::base::object::{Fields, remove};

/// The maps in which a Secret or a ConfigMap has its keys.
pub const DATA: [&str; 2] = ["data", "binaryData"];

/// What the writer of a `managedFields` entry is to the manager that applies now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The manager itself, or one from which it carries on.
    Applier,
    /// It wrote the whole object once. That stays, until an apply names it and then drops it.
    Creator,
    /// It keeps what it has set.
    Other,
}

/// One live object, as one manager sees it.
pub struct Ownership<'a> {
    pub live: &'a Value,
    pub manager: &'a Manager,
}

/// What the manager said last time.
pub struct Previous {
    /// Its manifest, as far as that can be known. What has left it since is removed.
    pub manifest: Value,
    /// Whether a `create` line takes the place of the default manager, whose record then goes.
    pub takes_over: bool,
}

impl<'a> Ownership<'a> {
    fn entries(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.live.list("/metadata/managedFields").iter()
    }

    fn role(&self, entry: &Value) -> Role {
        let carries_on = !matches!(self.manager, Manager::Named(_));
        match entry.text("/manager") {
            // `kubectl scale` is "kubectl" too, on a subresource.
            _ if !entry["subresource"].is_null() => Role::Other,
            name if name == self.manager.name() => Role::Applier,
            DEFAULT | "kubectl-client-side-apply" | "kubectl-last-applied" if carries_on => {
                Role::Applier
            }
            "kubectl" if is_apply(entry) && carries_on => Role::Applier,
            CREATE | "kubectl-create" | "kubectl-expose" | "kubectl-replace" | "kubectl-run" => {
                Role::Creator
            }
            // The server's name for whoever wrote the object before it tracked fields.
            "before-first-apply" => Role::Creator,
            // Every command of an old client has the plain name, and so has today's `cordon`.
            "kubectl" | "oc" if !is_apply(entry) && self.live["kind"] != "Node" => Role::Creator,
            _ => Role::Other,
        }
    }

    /// The fields of every manager.
    pub fn all(&self) -> Value {
        union(self.entries())
    }

    /// The fields that others have set, and that stay even if they leave the manifest.
    pub fn foreign(&self) -> Value {
        union(self.entries().filter(|entry| self.role(entry) == Role::Other))
    }

    /// The fields that were set by anything but an apply of this manager's.
    pub fn not_applied(&self) -> Value {
        union(self.entries().filter(|entry| self.role(entry) != Role::Applier))
    }

    /// The last manifests of the other managers that keep a record.
    pub fn claims(&self, previous: &Previous) -> Vec<Value> {
        let own = self.manager.record_key();
        // One of several managers adds its taints to the others, and does not replace them.
        let is_own = |taint: &&Value| {
            let mut named = previous.manifest.list("/spec/taints").iter();
            named.any(|it| it["key"] == taint["key"] && it["effect"] == taint["effect"])
        };
        let taints = Vec::from_iter(self.live.list("/spec/taints").iter().filter(|it| !is_own(it)));
        let shares_taints = matches!(self.manager, Manager::Named(_)) && !taints.is_empty();
        last_applied::keys(self.live)
            .filter(|&key| key != own && !(previous.takes_over && key == KUBECTL_RECORD))
            .filter_map(|key| last_applied::read(self.live, key))
            .chain(shares_taints.then(|| json!({"spec": {"taints": taints}})))
            .collect()
    }

    /// Whether fields are tracked, and only this manager's applies have set any outside
    /// `metadata` and `status`.
    pub fn is_undisturbed(&self) -> bool {
        let (own, others): (Vec<_>, Vec<_>) =
            self.entries().partition(|entry| is_apply_by(entry, self.manager.name()));
        let touched = others.iter().filter_map(|entry| entry["fieldsV1"].as_object());
        !own.is_empty()
            && touched.flat_map(Map::keys).all(|key| key == "f:metadata" || key == "f:status")
    }

    /// What the manager said last time, less what is no longer its to remove.
    pub fn previous(&self) -> Previous {
        let own = last_applied::read(self.live, &self.manager.record_key());
        let (manifest, takes_over) = match self.manager {
            Manager::Default => (own.or_else(|| self.applied_without_record()), false),
            Manager::Named(name) => (own.or_else(|| self.applied_by(&[name])), false),
            Manager::Create => self.previous_line(own),
        };
        let mut manifest = manifest.unwrap_or_else(|| json!({}));
        if self.was_scaled(&manifest) {
            remove(&mut manifest, "/spec/replicas");
        }
        Previous { manifest, takes_over }
    }

    /// What a server-side apply named, by kubectl or of a manifest too big to record.
    fn applied_without_record(&self) -> Option<Value> {
        let applied = self.applied_by(&[DEFAULT, "kubectl"])?;
        // `kubectl replace` drops the record, and what it wrote stays.
        let was_replaced = self.entries().any(|entry| entry["manager"] == "kubectl-replace");
        let mut recorded = applied.clone();
        last_applied::record(&mut recorded, KUBECTL_RECORD, None);
        let had_record = last_applied::text(&recorded, KUBECTL_RECORD).is_some();
        (!(was_replaced && had_record)).then_some(applied)
    }

    /// A line follows its own last run or else the last whole manifest, which is how 0.1.0 stored
    /// a line. It also stands for the `kubectl create` that made the object's keys.
    fn previous_line(&self, own: Option<Value>) -> (Option<Value>, bool) {
        let own = own.or_else(|| self.applied_by(&[self.manager.name()]));
        let is_first = own.is_none();
        let inherited = last_applied::read(self.live, KUBECTL_RECORD)
            .filter(|manifest| is_first && !is_bare(manifest));
        let takes_over = inherited.is_some();
        let mut manifest = own.or(inherited).unwrap_or_else(|| json!({}));
        // No line has labels that could leave it, so these are from a manifest.
        remove(&mut manifest, "/metadata/labels");
        let made = self.set_by(|entry| {
            entry["manager"] == "kubectl-create" || (is_first && is_apply_by(entry, DEFAULT))
        });
        for map in DATA {
            for key in made[map].as_object().into_iter().flat_map(Map::keys) {
                if manifest[map].is_null() || manifest[map].is_object() {
                    manifest[map][key] = "".into();
                }
            }
        }
        (Some(manifest), takes_over)
    }

    /// Whether it is a Secret that 0.1.0 wrote, in the same way for `kube_create` as for an apply.
    pub fn may_be_of_old_line(&self) -> bool {
        *self.manager == Manager::Default
            && last_applied::is_of_older_secret(self.live, KUBECTL_RECORD)
            && self.entries().any(|entry| entry["manager"] == DEFAULT)
    }

    /// Whether something else has set `replicas`. Scaling leaves no entry before 1.22, nor ever
    /// when it is to zero.
    fn was_scaled(&self, previous: &Value) -> bool {
        let replicas = |object: &Value| object["spec"]["replicas"].as_i64();
        let is_scaler = |entry: &Value| {
            !FieldSet(&entry["fieldsV1"]).field("spec").field("replicas").is_empty()
                && self.role(entry) == Role::Other
        };
        replicas(previous).is_some()
            && (replicas(self.live) != replicas(previous) || self.entries().any(is_scaler))
    }

    fn applied_by(&self, names: &[&str]) -> Option<Value> {
        let is_theirs = |entry: &Value| names.iter().any(|name| is_apply_by(entry, name));
        self.entries().any(is_theirs).then(|| self.set_by(is_theirs))
    }

    fn set_by(&self, is_chosen: impl Fn(&Value) -> bool) -> Value {
        let fields = union(self.entries().filter(|entry| is_chosen(entry)));
        content(&FieldSet(&fields).extract(self.live, FieldSet(&self.all())), true)
    }

    /// The fields of others that are different in `after`, each with its manager.
    pub fn conflicts(&self, after: &Value) -> Vec<String> {
        let (before, after, all) = (content(self.live, false), content(after, false), self.all());
        let of_one = |entry: &'a Value| {
            let part = |object| FieldSet(&entry["fieldsV1"]).extract(object, FieldSet(&all));
            let (paths, manager) = (altered(&part(&before), &part(&after)), entry.text("/manager"));
            paths.into_iter().map(move |path| format!("{path} (set by {manager})"))
        };
        self.entries().filter(|entry| self.role(entry) == Role::Other).flat_map(of_one).collect()
    }
}

/// Whether a manifest has nothing but its metadata.
pub fn is_bare(manifest: &Value) -> bool {
    let mut fields = manifest.as_object().into_iter().flat_map(Map::keys);
    fields.all(|field| matches!(field.as_str(), "apiVersion" | "kind" | "metadata"))
}

fn is_apply(entry: &Value) -> bool {
    entry["operation"] == "Apply"
}

fn is_apply_by(entry: &Value, name: &str) -> bool {
    is_apply(entry) && entry["manager"] == name && entry["subresource"].is_null()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scaled(manager: &str, operation: &str) -> Value {
        json!({
            "metadata": {"managedFields": [
                {"manager": manager, "operation": operation, "fieldsV1": {"f:spec": {
                    "f:replicas": {},
                    "f:containers": {"k:{\"name\":\"a\"}": {".": {}, "f:image": {}}},
                }}},
                {"manager": "kubectl", "subresource": "scale", "fieldsV1": {"f:spec": {"f:replicas": {}}}},
            ]},
            "spec": {"replicas": 5, "containers": [{"name": "a", "image": "x", "tty": true}, {"name": "b"}]},
        })
    }

    fn previous(live: &Value) -> Value {
        Ownership { live, manager: &Manager::Default }.previous().manifest
    }

    #[test]
    fn only_an_apply_names_fields_and_never_replicas_that_were_scaled() {
        let named = json!({"spec": {"containers": [{"name": "a", "image": "x"}]}});
        for manager in ["muster", "kubectl"] {
            assert_eq!(previous(&scaled(manager, "Apply")), named);
        }
        for manager in ["muster", "kubectl", "oc", "kubectl-create", "kubectl-replace"] {
            assert_eq!(previous(&scaled(manager, "Update")), json!({}), "{manager}");
        }
        assert_eq!(previous(&scaled("muster-create", "Apply")), json!({}));
    }

    #[test]
    fn only_a_change_to_anothers_field_conflicts() {
        let live = scaled("kubectl-create", "Update");
        let (ownership, mut after) =
            (Ownership { live: &live, manager: &Manager::Default }, live.clone());
        after["spec"]["containers"][0]["image"] = "y".into();
        assert!(ownership.conflicts(&after).is_empty());
        after["spec"]["replicas"] = 2.into();
        assert_eq!(ownership.conflicts(&after), [".spec.replicas (set by kubectl)"]);
    }
}
