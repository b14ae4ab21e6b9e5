//! Edits by path, such as `spec.ports[0].name`, in the notation of openshift-ansible's `yedit`.
//!
//! No message quotes a value, which may be secret.

use serde_json::{Map, Value, json};

use super::args::as_text;
use crate::base::failure::Failure;
use crate::base::misplaced::Form;
use crate::base::object::Id;
use crate::yaml;

/// Edits that are made one after another.
pub struct Edits(Vec<Edit>);

struct Edit {
    key: String,
    path: Vec<Step>,
    action: Action,
    value: Value,
}

enum Step {
    Field(String),
    /// A negative one counts from the end.
    Index(i64),
}

enum Action {
    Put,
    Append,
    /// Merges into a map. In a list, replaces the item that is `current` or at `index`, or appends.
    Update {
        current: Value,
        index: Option<i64>,
    },
}

impl Edits {
    /// The option `content`: a value for each path.
    pub fn of_content(content: Map<String, Value>, separator: &str) -> Result<Self, String> {
        let put = |(key, value)| Edit::new(key, separator, Action::Put, value);
        let edits = content.into_iter().map(put).collect::<Result<_, _>>();
        edits.map(Self).map_err(|fault| format!("content: {fault}"))
    }

    /// The option `edits`.
    pub fn of_list(edits: &[Value], separator: &str) -> Result<Self, String> {
        let read = |(index, edit)| {
            Edit::read(edit, separator).map_err(|fault| format!("edits[{index}]: {fault}"))
        };
        edits.iter().enumerate().map(read).collect::<Result<_, _>>().map(Self)
    }

    /// What `object` becomes.
    pub fn made_to(&self, object: &Value) -> Result<Value, Failure> {
        let (id, mut edited) = (Id::of(object), object.clone());
        for edit in &self.0 {
            let fault = match edit.make(&mut edited) {
                Ok(()) if Id::of(&edited) == id => continue,
                Ok(()) => "that would make it another object".to_owned(),
                Err(fault) => fault,
            };
            return Err(Failure {
                fix: "Compare the path with the object, and check separator.".to_owned(),
                ..Failure::arguments(format!("{id}: {} cannot be edited: {fault}.", edit.key))
            });
        }
        Ok(edited)
    }
}

impl Edit {
    fn new(key: String, separator: &str, action: Action, value: Value) -> Result<Self, String> {
        if let Some(form) = key.split(separator).find_map(Form::in_name).or(Form::in_path(&key)) {
            return Err(form.instead_of("a path", "a key").trim_end_matches('.').to_owned());
        }
        let path = steps(&key, separator).ok_or_else(|| {
            format!("{key:?} is not a path such as spec{separator}ports[0]{separator}name")
        })?;
        Ok(Self { key, path, action, value })
    }

    fn read(edit: &Value, separator: &str) -> Result<Self, String> {
        let action = match as_text(&edit["action"]).as_str() {
            "" | "put" => Action::Put,
            "append" => Action::Append,
            "update" => {
                let index = edit.get("index").filter(|index| !index.is_null());
                let index = index.map(|index| as_text(index).parse()).transpose();
                Action::Update {
                    current: typed(&edit["curr_value"], "").ok_or("curr_value is not YAML")?,
                    index: index.map_err(|_| "index must be a whole number")?,
                }
            }
            _ => return Err("action must be one of put, append, update".to_owned()),
        };
        let value = typed(&edit["value"], &as_text(&edit["value_type"]))
            .ok_or("value is not YAML of its value_type. For text, set value_type: str")?;
        Self::new(as_text(&edit["key"]), separator, action, value)
    }

    fn make(&self, object: &mut Value) -> Result<(), String> {
        // Reaching a place makes the maps above it, which must not stay if it is left empty.
        let mut edited = object.clone();
        let place = self.path.iter().try_fold(&mut edited, enter)?;
        let before = place.clone();
        self.action.make(place, &self.value)?;
        if *place != before {
            *object = edited;
        }
        Ok(())
    }
}

impl Action {
    fn make(&self, place: &mut Value, value: &Value) -> Result<(), String> {
        match (self, place) {
            (Self::Put, place) => *place = value.clone(),
            (Self::Append, place @ Value::Null) => *place = json!([value]),
            (Self::Append, Value::Array(items)) => append(items, value),
            (Self::Append, _) => return Err("it is not a list".to_owned()),
            (Self::Update { .. }, Value::Object(fields)) => {
                fields.extend(value.as_object().ok_or("only a map can update a map")?.clone());
            }
            (Self::Update { current: Value::Null, index: None }, Value::Array(items)) => {
                append(items, value);
            }
            (Self::Update { current: Value::Null, index: Some(index) }, Value::Array(items)) => {
                *item(items, *index)? = value.clone();
            }
            (Self::Update { current, .. }, Value::Array(items)) => {
                if let Some(found) = items.iter_mut().find(|item| *item == current) {
                    *found = value.clone();
                }
            }
            // As in the original, there is nothing to update in a scalar or a missing field.
            (Self::Update { .. }, _) => {}
        }
        Ok(())
    }
}

/// The steps of `key`. None may be empty, as an unset variable would leave it.
fn steps(key: &str, separator: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for part in key.split(separator) {
        let mut pieces = part.split('[');
        match pieces.next()? {
            "" if part.is_empty() => return None,
            "" => {}
            field => steps.push(Step::Field(field.to_owned())),
        }
        for index in pieces {
            steps.push(Step::Index(index.strip_suffix(']')?.parse().ok()?));
        }
    }
    Some(steps)
}

fn enter<'a>(place: &'a mut Value, step: &Step) -> Result<&'a mut Value, String> {
    match (step, place) {
        (Step::Field(field), place @ (Value::Null | Value::Object(_))) => Ok(&mut place[field]),
        (Step::Field(field), _) => Err(format!("what comes before {field} is not a map")),
        (Step::Index(index), Value::Array(items)) => item(items, *index),
        (Step::Index(index), _) => Err(format!("what comes before [{index}] is not a list")),
    }
}

fn item(items: &mut [Value], index: i64) -> Result<&mut Value, String> {
    let length = items.len();
    let distance = usize::try_from(index.unsigned_abs()).ok();
    let position =
        if index < 0 { distance.and_then(|it| length.checked_sub(it)) } else { distance };
    position
        .and_then(|position| items.get_mut(position))
        .ok_or_else(|| format!("a list of {length} has no item [{index}]"))
}

/// Appends `value` unless it is there. One with a `name` may have gained the server's defaults.
fn append(items: &mut Vec<Value>, value: &Value) {
    let is_named = value.get("name").is_some();
    if !items.iter().any(|item| item == value || (is_named && includes(item, value))) {
        items.push(value.clone());
    }
}

fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(field, part)| includes(&whole[field], part))
        }
        (Value::Array(wholes), Value::Array(parts)) if wholes.len() == parts.len() => {
            wholes.iter().zip(parts).all(|(whole, part)| includes(whole, part))
        }
        _ => whole == part,
    }
}

/// Text is read as YAML, unless `value_type` asks for text.
fn typed(value: &Value, value_type: &str) -> Option<Value> {
    let typed = match value {
        Value::Bool(_) | Value::String(_) if value_type.contains("str") => as_text(value).into(),
        Value::String(text) if !text.is_empty() => {
            yaml::documents(text.as_bytes()).ok()?.pop().map_or(Value::Null, |it| it.value)
        }
        _ => value.clone(),
    };
    (typed.is_boolean() || !value_type.contains("bool")).then_some(typed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(edit: Value) -> Result<Value, String> {
        let object = json!({"kind": "Thing", "a": {"list": [1, 2], "map": {"x": 1}, "text": "t"}});
        let edited = Edits::of_list(&[edit], ".")?.made_to(&object).map_err(|it| it.msg)?;
        Ok(crate::apply::merge_patch_between(&object, &edited)["a"].clone())
    }

    #[test]
    fn each_action_changes_what_it_names() {
        let update = |key, value, more: Value| {
            let mut edit = json!({"action": "update", "key": key, "value": value});
            json_patch::merge(&mut edit, &more);
            edit
        };
        let cases = [
            (json!({"key": "a.list[-1]", "value": "7"}), json!({"list": [1, 7]})),
            (json!({"key": "a.b.c", "value": "7", "value_type": "str"}), json!({"b": {"c": "7"}})),
            (json!({"key": "a.text", "value": "yes", "value_type": "bool"}), json!({"text": true})),
            (json!({"key": "a.b.c", "value": null}), Value::Null),
            (json!({"key": "a.b", "value": 1, "action": "append"}), json!({"b": [1]})),
            (json!({"key": "a.list", "value": 2, "action": "append"}), Value::Null),
            (update("a.map", "{z: 2}", json!({})), json!({"map": {"z": 2}})),
            (update("a.list", "3", json!({})), json!({"list": [1, 2, 3]})),
            (update("a.list", "3", json!({"index": 0})), json!({"list": [3, 2]})),
            (update("a.list", "3", json!({"curr_value": "2"})), json!({"list": [1, 3]})),
            (update("a.list", "3", json!({"curr_value": 9})), Value::Null),
        ];
        for (edit, change) in cases {
            assert_eq!(edited(edit.clone()), Ok(change), "{edit}");
        }
    }

    #[test]
    fn a_path_that_does_not_fit_is_refused_without_its_value() {
        let cases = [
            ("", "is not a path"),
            ("a.", "is not a path"),
            ("a.list[x]", "is not a path"),
            ("a.list[2]", "a list of 2 has no item [2]"),
            ("a.list[-3]", "a list of 2 has no item [-3]"),
            ("a.map[0]", "is not a list"),
            ("a.text.b", "is not a map"),
            ("kind", "another object"),
        ];
        for (key, why) in cases {
            let fault = edited(json!({"key": key, "value": "hunter2"})).unwrap_err();
            assert!(fault.contains(why) && !fault.contains("hunter2"), "{fault}");
        }
    }
}
