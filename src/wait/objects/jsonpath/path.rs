//! The steps of a JSONPath, and the values that they lead to.

use std::cmp::Ordering;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `.key` or `['key']`.
    Key(String),
    /// `.*` or `[*]`.
    Children,
    /// `..`: the value, and every list and map below it.
    Descendants,
    /// `[1]`, or `[-1]` for the last.
    Index(i64),
    /// `[start:end:stride]`.
    Slice(Option<i64>, Option<i64>, usize),
    /// `[0,2]`.
    Union(Vec<Step>),
    /// `[?(@.key)]`.
    Having(Operand),
    /// `[?(@.key=="value")]`, with the orderings that pass.
    Where(Operand, &'static [Ordering], Operand),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Path(Path),
    Literal(Value),
}

/// The values, or why the path does not suit the object.
type Found<'a> = Result<Vec<&'a Value>, &'static str>;

impl Path {
    /// A key or an index that is not there leads to nothing, and so does a null.
    pub fn find<'a>(&self, root: &'a Value) -> Found<'a> {
        self.0.iter().try_fold(vec![root], |values, step| {
            let mut next = Vec::new();
            for value in values {
                next.extend(step.take(value)?.into_iter().filter(|found| !found.is_null()));
            }
            Ok(next)
        })
    }
}

impl Step {
    fn take<'a>(&self, value: &'a Value) -> Found<'a> {
        let list = || value.as_array().ok_or("has an index or a filter on what is not a list");
        let from_start = |at: i64, list: &[Value]| if at < 0 { at + list.len() as i64 } else { at };
        Ok(match self {
            Self::Key(key) => Vec::from_iter(value.get(key)),
            Self::Children => children(value),
            Self::Descendants => descendants(value),
            Self::Index(at) => {
                let list = list()?;
                Vec::from_iter(
                    usize::try_from(from_start(*at, list)).ok().and_then(|at| list.get(at)),
                )
            }
            Self::Slice(start, end, stride) => {
                let list = list()?;
                let bound = |at| usize::try_from(from_start(at, list)).unwrap_or(0);
                let (start, end) = (start.map_or(0, bound), end.map_or(list.len(), bound));
                list.iter().take(end).skip(start).step_by(*stride).collect()
            }
            Self::Union(steps) => {
                steps.iter().map(|step| step.take(value)).collect::<Result<Vec<_>, _>>()?.concat()
            }
            Self::Having(operand) => filter(list()?, |item| Ok(!operand.find(item)?.is_empty()))?,
            Self::Where(left, passing, right) => {
                filter(list()?, |item| match (&left.find(item)?[..], &right.find(item)?[..]) {
                    ([], _) | (_, []) => Ok(false),
                    ([left], [right]) => Ok(passing.contains(&compare(left, right)?)),
                    _ => Err("has a filter that compares several values at once"),
                })?
            }
        })
    }
}

impl Operand {
    fn find<'a>(&'a self, item: &'a Value) -> Found<'a> {
        match self {
            Self::Path(path) => path.find(item),
            Self::Literal(value) => Ok(vec![value]),
        }
    }
}

fn children(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(map) => map.values().collect(),
        _ => Vec::new(),
    }
}

fn descendants(value: &Value) -> Vec<&Value> {
    let below = children(value).into_iter().filter(|child| child.is_array() || child.is_object());
    [value].into_iter().chain(below.flat_map(descendants)).collect()
}

fn filter(list: &[Value], passes: impl Fn(&Value) -> Result<bool, &'static str>) -> Found<'_> {
    let kept = |item| passes(item).map(|passes| passes.then_some(item)).transpose();
    list.iter().filter_map(kept).collect()
}

fn compare(left: &Value, right: &Value) -> Result<Ordering, &'static str> {
    let ordering = match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Number(left), Value::Number(right)) => left.as_f64().partial_cmp(&right.as_f64()),
        _ => None,
    };
    ordering.ok_or("has a filter that compares values of different types")
}
