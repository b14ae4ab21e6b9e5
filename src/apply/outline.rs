//! Notices a task that undoes an earlier task of the same run.
//!
//! In check mode the earlier task has written nothing, so the object cannot show it. Each task
//! therefore gives the controller an outline of its manifests: their fields, without the values.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::compare::content;
use super::removal::{item_name, removed};
use super::{Manager, Verb};
use crate::base::journal;
use crate::base::object::{Id, Key, without};
use crate::base::words::listed;

/// Deep enough for a variable of a CronJob's container, and too shallow for most of a CRD's schema.
const DEEPEST: usize = 9;
/// How many paths a warning names.
const MOST_SHOWN: usize = 3;

/// What one task said of one object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    id: Id,
    manager: String,
    /// As JSON text, which is parsed only if the object comes up again. A deletion has none.
    fields: Option<String>,
    /// The paths of the fields that the write took from the object.
    removed: Vec<String>,
    /// Whether it was deleted for having left a set.
    is_pruned: bool,
}

impl Outline {
    /// The outline of `manifest`, if `verb` can undo an apply.
    pub(super) fn of(id: &Id, verb: Verb, manager: &Manager, manifest: &Value) -> Option<Self> {
        let fields = match verb {
            Verb::Apply => {
                // These stay as they are, whether or not a manifest gives them.
                let fixed = (id.group_kind() == ("", "Secret")).then_some("type");
                let fields = without(&content(manifest, false), fixed.as_slice(), &["namespace"]);
                Some(without_values(&fields, 0).to_string())
            }
            Verb::Delete => None,
            _ => return None,
        };
        Some(Self {
            id: id.clone(),
            manager: manager.name().to_owned(),
            fields,
            removed: Vec::new(),
            is_pruned: false,
        })
    }

    pub(super) fn pruned_if(self, is_pruned: bool) -> Self {
        Self { is_pruned, ..self }
    }

    /// The outline of an object that has lost the fields `removed`, or `is_deleted`.
    pub(super) fn with_outcome(self, removed: Vec<String>, is_deleted: bool) -> Self {
        Self { removed, is_pruned: self.is_pruned && is_deleted, ..self }
    }
}

fn without_values(value: &Value, depth: usize) -> Value {
    match value {
        Value::Object(map) if depth < DEEPEST => {
            let field =
                |(key, value): (&String, _)| (key.clone(), without_values(value, depth + 1));
            map.iter().map(field).collect::<Map<_, _>>().into()
        }
        Value::Array(items) if depth < DEEPEST => {
            let item = |item: &Value| {
                let mut outline = without_values(item, depth + 1);
                if let (Some((key, name)), true) = (item_name(item), outline.is_object()) {
                    outline[key] = name.clone();
                }
                outline
            };
            items.iter().map(item).collect()
        }
        _ => true.into(),
    }
}

/// The outlines of one task.
#[derive(Serialize, Deserialize)]
pub struct Outlines {
    /// What tells its cluster from the others of the run.
    pub cluster: String,
    /// Whether the task wrote nothing.
    pub check_mode: bool,
    /// One for each object.
    pub objects: Vec<Outline>,
}

/// One task of a playbook. The items of a loop, and the hosts of a play, are one task.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    name: String,
    /// Its file and line, since names need not differ.
    place: String,
}

/// The last apply of one object by one manager.
#[derive(Serialize, Deserialize)]
struct Applied {
    task: Task,
    check_mode: bool,
    fields: String,
}

/// What a run has applied so far, by cluster, object and manager.
type Run = BTreeMap<(String, Key), BTreeMap<String, Applied>>;

impl Outlines {
    /// Adds these of `task` to the run in `file`, and warns of each that undoes an earlier one.
    pub fn record(self, task: &Task, file: &Path) -> io::Result<Vec<String>> {
        let keys =
            Vec::from_iter(self.objects.iter().map(|it| (self.cluster.clone(), it.id.key())));
        journal::revise(file, keys, |run| self.add_to(run, task))
    }

    fn add_to(self, run: &mut Run, task: &Task) -> Vec<String> {
        let (Self { cluster, check_mode, objects }, mut warnings) = (self, Vec::new());
        let applies = objects.iter().any(|it| it.fields.is_some());
        let counts = |earlier: &&Applied| check_mode || !earlier.check_mode;
        let mut pruned = BTreeMap::<_, Vec<_>>::new();
        for Outline { id, manager, fields, removed, is_pruned } in objects {
            let key = (cluster.clone(), id.key());
            let Some(fields) = fields else {
                let managers = run.remove(&key).unwrap_or_default();
                if let Some(earlier) =
                    managers.values().find(counts).filter(|_| is_pruned && applies)
                {
                    pruned.entry(earlier.task.as_seen_by(task)).or_default().push(id);
                }
                continue;
            };
            let managers = run.entry(key).or_default();
            let earlier = managers.remove(&manager);
            if let Some(earlier) = earlier.as_ref().filter(counts) {
                let kept = managers.values().map(|other| other.fields.as_str());
                let lost = earlier.lost(kept.chain([fields.as_str()]), removed);
                warnings.extend((!lost.is_empty()).then(|| {
                    format!(
                        "{id}: the manifest undoes {}, by removing {}. If each is meant to own a \
                         part of the object, give each its own field_manager.",
                        earlier.task.as_seen_by(task),
                        listed(&lost, MOST_SHOWN)
                    )
                }));
            }
            // A task in check mode leaves the object as one that wrote has left it.
            let written = earlier.filter(|it| check_mode && !it.check_mode);
            let own = || Applied { task: task.clone(), check_mode, fields };
            managers.insert(manager, written.unwrap_or_else(own));
        }
        warnings.extend(pruned.iter().map(|(earlier, ids)| {
            format!(
                "{}: pruned, which undoes {earlier}. Give all objects of a set in one call, or \
                 give each call a set of its own.",
                listed(ids, MOST_SHOWN)
            )
        }));
        warnings
    }
}

impl Task {
    fn as_seen_by(&self, later: &Self) -> String {
        if self == later {
            "what this same task applied for another item or host".to_owned()
        } else {
            format!("the task {:?} of this run", self.name)
        }
    }
}

impl Applied {
    /// The paths that this named and none of the outlines `now` has.
    ///
    /// If it has written, the object knows better: they are then those that it has lost, `gone`.
    fn lost<'a>(&self, now: impl Iterator<Item = &'a str>, gone: Vec<String>) -> Vec<String> {
        if !self.check_mode && gone.is_empty() {
            return gone;
        }
        let parse = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!({}));
        let before = parse(&self.fields);
        let lost =
            now.map(|fields| removed(&before, &parse(fields))).reduce(|mut lost, by_another| {
                lost.retain(|path| by_another.iter().any(|own| path.starts_with(own)));
                lost
            });
        let lost = lost.unwrap_or_default();
        if self.check_mode || lost.is_empty() {
            lost.iter().map(|path| vague(path)).collect()
        } else {
            gone
        }
    }
}

/// `path` without a last position, since items with no names and no values all look alike.
fn vague(path: &str) -> String {
    match path.strip_suffix(']').and_then(|path| path.rsplit_once('[')) {
        Some((list, step)) if step.parse::<usize>().is_ok() => format!("an item of {list}"),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outlines(cluster: &str, verb: Verb, manager: &Manager, data: Value) -> Outlines {
        let manifest =
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "data": data});
        let objects = Vec::from_iter(Outline::of(&Id::of(&manifest), verb, manager, &manifest));
        Outlines { cluster: cluster.to_owned(), check_mode: true, objects }
    }

    fn task(name: &str) -> Task {
        Task { name: name.to_owned(), place: String::new() }
    }

    fn apply(data: Value) -> Outlines {
        outlines("one", Verb::Apply, &Manager::Default, data)
    }

    #[test]
    fn only_a_field_that_is_lost_on_the_same_cluster_counts() {
        let named = Manager::Named("other".into());
        let deletion = || outlines("one", Verb::Delete, &named, Value::Null);
        let cases = [
            (vec![apply(json!({"b": "1"}))], 1),
            (vec![apply(json!({"a": "2", "b": "1"}))], 0),
            (vec![outlines("another", Verb::Apply, &Manager::Default, json!({"b": "1"}))], 0),
            (vec![outlines("one", Verb::Apply, &named, json!({"b": "1"}))], 0),
            (vec![outlines("one", Verb::Apply, &named, json!({"a": "1"})), apply(json!({}))], 0),
            (vec![deletion(), apply(json!({"b": "1"}))], 0),
            (vec![Outlines { check_mode: false, ..apply(json!({"b": "1"})) }], 0),
        ];
        for (number, (later, expected)) in cases.into_iter().enumerate() {
            let run = tempfile::NamedTempFile::new().unwrap();
            let record =
                |name, outlines: Outlines| outlines.record(&task(name), run.path()).unwrap();
            record("first", apply(json!({"a": "1"})));
            let warnings = later.into_iter().flat_map(|outlines| record("later", outlines));
            assert_eq!(warnings.count(), expected, "case {number}");
        }
    }

    #[test]
    fn only_the_object_tells_which_unnamed_item_is_lost() {
        let lost = |check_mode| {
            let fields = r#"{"rules": [true, true]}"#.to_owned();
            let earlier = Applied { task: task(""), check_mode, fields };
            earlier.lost([r#"{"rules": [true]}"#].into_iter(), vec![".rules[0]".into()])
        };
        assert_eq!([lost(false), lost(true)], [[".rules[0]"], ["an item of .rules"]]);
    }

    #[test]
    fn an_outline_has_names_and_no_values() {
        let pod = json!({"args": ["hunter2"], "env": [{"name": "A", "value": "hunter2"}]});
        let expected = json!({"args": [true], "env": [{"name": "A", "value": true}]});
        assert_eq!(without_values(&pod, 0), expected);
    }
}
