//! JSON patches that can be run twice.
//!
//! As written, a second run fails on what the first removed, and appends again what the first
//! appended. So the operations are tried on a copy of the live object, and those whose work is
//! done are left out. The rest go to the server unchanged.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::positions::{Verdict, judge};
use super::{Resolved, Type};
use crate::apply::compare::covers;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    Add,
    Remove,
    Replace,
    Move,
    Copy,
    Test,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub op: Op,
    pub path: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    from: String,
    #[serde(default)]
    pub value: Value,
}

/// An item of a live list that may be what an operation adds to it.
pub struct Lookalike {
    /// The operation's place in the patch.
    operation: usize,
    /// A JSON patch that changes nothing if it is.
    pub probe: Value,
}

pub fn read(list: Vec<Value>) -> Result<Vec<Operation>, Failure> {
    let read = |(index, given): (usize, Value)| {
        let is_pointer = |key| given[key].as_str().is_some_and(|path| path.starts_with('/'));
        let fault = match Op::deserialize(&given["op"]) {
            Err(_) => "an op: add, remove, replace, move, copy or test",
            _ if !is_pointer("path") => "a path that starts with /",
            Ok(Op::Move | Op::Copy) if !is_pointer("from") => "a from that starts with /",
            Ok(Op::Add | Op::Replace | Op::Test) if given.get("value").is_none() => "a value",
            Ok(op) => {
                let [path, from] = ["/path", "/from"].map(|key| given.text(key).to_owned());
                return Ok(Operation { op, path, from, value: given["value"].clone() });
            }
        };
        Err(Failure::arguments(format!("patch[{index}] needs {fault}.")))
    };
    list.into_iter().enumerate().map(read).collect()
}

impl Operation {
    /// Whether its path is `pointer` or lies below it.
    pub fn is_within(&self, pointer: &str) -> bool {
        self.path.strip_prefix(pointer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    pub fn parent(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(parent, _)| parent)
    }

    /// The list of `object` in which its path is a place.
    fn list<'a>(&self, object: &'a Value) -> Option<&'a Vec<Value>> {
        object.pointer(self.parent())?.as_array()
    }

    /// Whether it moves the items of a list of `object`.
    pub fn shifts(&self, object: &Value) -> bool {
        !matches!(self.op, Op::Test | Op::Replace) && self.list(object).is_some()
    }

    /// Whether this `test` passes.
    pub fn holds(&self, object: &Value) -> bool {
        *object.pointer(&self.path).unwrap_or(&Value::Null) == self.value
    }

    /// Whether this `test` is about what `later` changes.
    fn guards(&self, later: &Self) -> bool {
        later.op != Op::Test
            && (self.is_within(&later.path)
                || later.is_within(&self.path)
                || (later.op == Op::Move && self.is_within(&later.from)))
    }

    /// Does it to `object` as the server would, which lets `replace` set a key that is missing.
    pub fn apply(&self, object: &mut Value) -> bool {
        let is_in_map = object.pointer(self.parent()).is_some_and(Value::is_object);
        let op = if self.op == Op::Replace && is_in_map { Op::Add } else { self.op };
        let mut own = Self { op, ..self.clone() };
        // The server counts a negative index from the end.
        let back = self.path.rsplit_once("/-").and_then(|(_, back)| back.parse::<usize>().ok());
        if let (Op::Remove, Some(back), Some(list)) = (op, back, self.list(object)) {
            own.path = format!("{}/{}", self.parent(), list.len().wrapping_sub(back));
        }
        let operation = json_patch::PatchOperation::deserialize(json!(own));
        operation.is_ok_and(|operation| json_patch::patch(object, &[operation]).is_ok())
    }
}

pub fn lookalikes(operations: &[Operation], live: &Value) -> Vec<Lookalike> {
    let mut found = Vec::new();
    let additions = operations.iter().enumerate().filter(|(_, it)| it.op == Op::Add);
    for (operation, addition) in additions {
        let Some(list) = addition.list(live).filter(|list| !list.contains(&addition.value)) else {
            continue;
        };
        // The server leaves out zero values, and spells quantities in its own way.
        let is_like = |item: &Value| {
            let mut stated = addition.value.as_object().into_iter().flatten();
            let is_zero = |value: &Value| {
                [json!(null), json!(false), json!(0), json!(""), json!([]), json!({})]
                    .contains(value)
            };
            addition.value.is_object()
                && ((item["name"].is_string() && item["name"] == addition.value["name"])
                    || stated.all(|(key, value)| is_zero(value) || covers(&item[key], value)))
        };
        for (index, _) in list.iter().enumerate().filter(|(_, item)| is_like(item)) {
            let path = format!("{}/{index}", addition.parent());
            let probe = json!([{"op": "replace", "path": path, "value": addition.value}]);
            found.push(Lookalike { operation, probe });
        }
    }
    found
}

/// The operations that `live` still needs, followed by those for the merge patch `metadata`.
pub fn resolve(
    operations: &[Operation],
    metadata: &Value,
    live: &Value,
    present: &[Lookalike],
) -> Result<Resolved, Failure> {
    let mut first = resolve_once(operations, metadata, live, present)?;
    let second = resolve_once(operations, metadata, &first.estimate, present);
    first.acts_again = first.misfit.is_none() && second.is_ok_and(|it| !it.requests.is_empty());
    Ok(first)
}

fn resolve_once(
    operations: &[Operation],
    metadata: &Value,
    live: &Value,
    present: &[Lookalike],
) -> Result<Resolved, Failure> {
    let Verdict { made, binding } = judge(operations, live);
    let (mut object, mut needed) = (live.clone(), Vec::new());
    let (mut failed_tests, mut misfit) = (Vec::<&Operation>::new(), None);
    for (index, operation) in operations.iter().enumerate() {
        let is_there = |pointer: &str| object.pointer(pointer).is_some();
        let is_done = match operation.op {
            // Past an operation that could not be followed, only the server can tell.
            _ if misfit.is_some() => false,
            _ if made.contains(&index) => true,
            Op::Add | Op::Copy if binding.contains(&index) && operation.shifts(&object) => false,
            Op::Test if operation.holds(&object) => true,
            Op::Test if operations[index..].iter().any(|later| operation.guards(later)) => {
                failed_tests.push(operation);
                true
            }
            Op::Test => return Err(test_failed(operation)),
            Op::Remove
                if operation.path.contains("/-")
                    && operation.list(&object).is_some_and(|list| !list.is_empty()) =>
            {
                false
            }
            Op::Remove => {
                !is_there(&operation.path)
                    || failed_tests.iter().any(|test| is_gone(operation, test, &object))
            }
            Op::Move => !is_there(&operation.from) && is_there(&operation.path),
            // A copy and a removal of its source are a move.
            Op::Copy if !is_there(&operation.from) => {
                let removes = |it: &Operation| it.op == Op::Remove && it.path == operation.from;
                is_there(&operation.path) && operations[index..].iter().any(removes)
            }
            Op::Copy => operation
                .list(&object)
                .zip(object.pointer(&operation.from))
                .is_some_and(|(list, item)| list.contains(item)),
            Op::Add => is_listed(operations, index, live, &object, present),
            Op::Replace => false,
        };
        if is_done {
            continue;
        }
        needed.push(json!(operation));
        if misfit.is_none() && !operation.apply(&mut object) {
            misfit =
                Some(format!("patch[{index}] does not fit it: it has no place {}", operation.path));
        }
    }
    // A test that fails because the patch has already been made is no fault.
    if let Some(test) = failed_tests.first().filter(|_| object != *live || misfit.is_some()) {
        return Err(test_failed(test));
    }
    let before = object.clone();
    json_patch::merge(&mut object, metadata);
    needed.extend(json_patch::diff(&before, &object).iter().map(|operation| json!(operation)));
    let is_needed = object != *live || misfit.is_some();
    let requests = Vec::from_iter(is_needed.then(|| (Type::Json, needed.into())));
    Ok(Resolved { requests, estimate: object, misfit, acts_again: false })
}

/// Whether the list item that `removal` is for, as `test` describes it, is nowhere in its list.
fn is_gone(removal: &Operation, test: &Operation, object: &Value) -> bool {
    let Some(list) = removal.list(object).filter(|_| test.is_within(&removal.path)) else {
        return false;
    };
    let field = &test.path[removal.path.len()..];
    !list.iter().any(|item| item.pointer(field) == Some(&test.value))
}

/// Whether what the operation at `index` adds to a list was in it before, and still is.
fn is_listed(
    operations: &[Operation],
    index: usize,
    live: &Value,
    object: &Value,
    present: &[Lookalike],
) -> bool {
    let addition = &operations[index];
    let (Some(before), Some(now)) = (addition.list(live), addition.list(object)) else {
        return false;
    };
    let defaulted = present.iter().filter(|found| found.operation == index);
    let mut defaulted = defaulted.filter_map(|found| live.pointer(found.probe.text("/0/path")));
    // In a command line, `-v` and the word after it are one thing.
    let pair = |first: usize| {
        let [flag, word] = operations.get(first..)?.first_chunk()?;
        let is_flag =
            flag.value.as_str().is_some_and(|it| it.starts_with('-') && !it.contains('='));
        let is_word = word.value.as_str().is_some_and(|it| !it.starts_with('-'));
        let are_added = flag.op == Op::Add && word.op == Op::Add && flag.parent() == word.parent();
        (is_flag && is_word && are_added).then(|| vec![flag.value.clone(), word.value.clone()])
    };
    let items = pair(index)
        .or_else(|| pair(index.checked_sub(1)?))
        .unwrap_or_else(|| vec![addition.value.clone()]);
    let has = |list: &Vec<Value>| list.windows(items.len()).any(|window| window == items);
    (has(before) && has(now)) || defaulted.any(|item| now.contains(item))
}

fn test_failed(test: &Operation) -> Failure {
    Failure::new(
        Cause::FieldConflict,
        format!("the patch's test of {} does not hold, so nothing was changed.", test.path),
        "Compare the object with what the patch expects. Another writer may have changed it.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `patch` makes of `live`, after it is seen that a second run would send nothing.
    fn twice(live: Value, patch: Value) -> Result<Value, Failure> {
        let operations = read(patch.list("").to_vec())?;
        let once = resolve(&operations, &json!({}), &live, &[])?.estimate;
        assert!(resolve(&operations, &json!({}), &once, &[])?.requests.is_empty(), "{patch}");
        Ok(once)
    }

    fn op(op: &str, path: &str, value: impl Into<Value>) -> Value {
        json!({"op": op, "path": path, "from": "/a", "value": value.into()})
    }

    #[test]
    fn a_second_run_has_nothing_to_do() {
        let live = json!({"a": 1, "l": ["-v", "x"]});
        let cases = [
            (json!([op("remove", "/a", ())]), json!({"l": ["-v", "x"]})),
            (
                json!([op("copy", "/b", ()), op("remove", "/a", ())]),
                json!({"b": 1, "l": ["-v", "x"]}),
            ),
            (json!([op("move", "/b", ())]), json!({"b": 1, "l": ["-v", "x"]})),
            (json!([op("copy", "/l/-", ())]), json!({"a": 1, "l": ["-v", "x", 1]})),
            (
                json!([op("add", "/l/0", "y"), op("add", "/l/-", "x")]),
                json!({"a": 1, "l": ["y", "-v", "x"]}),
            ),
            (
                json!([op("add", "/l/-", "-v"), op("add", "/l/-", "y")]),
                json!({"a": 1, "l": ["-v", "x", "-v", "y"]}),
            ),
            (
                json!([op("add", "/l", json!([])), op("add", "/l/-", "x")]),
                json!({"a": 1, "l": ["x"]}),
            ),
            (
                json!([op("test", "/a", 1), op("replace", "/a", 2)]),
                json!({"a": 2, "l": ["-v", "x"]}),
            ),
            (
                json!([op("test", "/l/0", "-v"), op("remove", "/l/0", ())]),
                json!({"a": 1, "l": ["x"]}),
            ),
        ];
        for (patch, expected) in cases {
            assert_eq!(twice(live.clone(), patch.clone()), Ok(expected), "{patch}");
        }
    }

    #[test]
    fn operations_that_count_on_one_anothers_places_are_made_whole_and_once() {
        let (add, remove) = (|to, it: &str| op("add", to, it), |at| op("remove", at, ()));
        let cases = [
            (json!([add("/l/0", "b"), op("replace", "/l/1", "z")]), json!(["b", "z", "b", "c"])),
            (json!([add("/l/0", "c"), remove("/l/3")]), json!(["c", "a", "b"])),
            (json!([add("/l/0", "b"), add("/l/0", "-v")]), json!(["-v", "b", "a", "b", "c"])),
            (json!([remove("/l/0"), add("/l/-", "a")]), json!(["b", "c", "a"])),
            (json!([op("test", "/l/0", "a"), remove("/l/0"), add("/l/-", "c")]), json!(["b", "c"])),
            (
                json!([op("add", "/l/-", json!({"n": 1})), add("/l/3/v", "2")]),
                json!(["a", "b", "c", {"n": 1, "v": "2"}]),
            ),
        ];
        for (patch, expected) in cases {
            let made = twice(json!({"l": ["a", "b", "c"]}), patch.clone());
            assert_eq!(made, Ok(json!({"l": expected})), "{patch}");
        }
    }

    #[test]
    fn a_patch_that_would_act_on_every_run_is_known_as_one() {
        let rotation = json!({"op": "move", "from": "/l/0", "path": "/l/2"});
        for given in [op("remove", "/l/0", ()), op("remove", "/l/-1", ()), rotation] {
            let (patch, live) = (read(vec![given]).unwrap(), json!({"l": ["a", "b", "c"]}));
            assert!(resolve(&patch, &json!({}), &live, &[]).unwrap().acts_again);
        }
    }

    #[test]
    fn a_test_that_fails_for_another_reason_stops_the_patch() {
        let live = json!({"a": 1, "l": ["x", "y"]});
        let patches = [
            json!([op("test", "/a", 5), op("replace", "/a", 2)]),
            json!([op("test", "/a", 5), op("remove", "/a", ())]),
            json!([op("test", "/a", 5), op("add", "/l/-", "x")]),
            json!([op("test", "/l/0", "y"), op("remove", "/l/0", ())]),
        ];
        for patch in patches {
            assert_eq!(twice(live.clone(), patch).unwrap_err().cause, Cause::FieldConflict);
        }
    }
}
