//! Operations on one list that depend on one another's positions, and so stand or fall together.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::json::{Op, Operation};
use crate::apply::compare::covers;

/// Operations by their place in the patch.
#[derive(Default)]
pub struct Verdict {
    /// Those whose list is already as they would leave it.
    pub made: BTreeSet<usize>,
    /// Those that cannot be left out alone, because a later one counts on their place.
    pub binding: BTreeSet<usize>,
}

pub fn judge(operations: &[Operation], live: &Value) -> Verdict {
    let mut groups = BTreeMap::<&str, Vec<(usize, &Operation)>>::new();
    for shifting in operations.iter().filter(|it| it.shifts(live)) {
        groups.entry(shifting.parent()).or_insert_with_key(|list| {
            let is_inside = |it: &Operation| it.is_within(list) && it.path != **list;
            operations.iter().enumerate().filter(|(_, it)| is_inside(it)).collect()
        });
    }
    let mut verdict = Verdict::default();
    for (list, group) in groups {
        let (tests, edits): (Vec<_>, Vec<_>) =
            group.iter().map(|(_, it)| *it).partition(|it| it.op == Op::Test);
        let is_append = |it: &Operation| it.op == Op::Add && it.path == format!("{list}/-");
        let Some(last) = group.iter().rposition(|(_, it)| !is_append(it)) else { continue };
        if edits.len() < 2 {
            continue;
        }
        let is_expected = !tests.is_empty() && tests.iter().all(|test| test.holds(live));
        if !is_expected && is_made(list, &edits, live) {
            verdict.made.extend(group.iter().map(|(index, _)| index));
        } else {
            verdict.binding.extend(group[..=last].iter().map(|(index, _)| index));
        }
    }
    verdict
}

/// Whether `edits` could have made `list` what it is. Only an item that they add can show that.
fn is_made(list: &str, edits: &[&Operation], live: &Value) -> bool {
    let adds = |it: &Operation| it.op == Op::Add && it.parent() == list;
    let Some(Value::Array(items)) = live.pointer(list) else { return false };
    if edits.iter().all(|it| adds(it) && items.contains(&it.value)) {
        return true;
    }
    // Take back what they add and remove, and see whether making them again gives the same.
    let mut earlier = items.clone();
    for edit in edits.iter().rev().filter(|it| it.parent() == list) {
        let place = edit.path[list.len() + 1..].parse().ok();
        match (edit.op, place.or(earlier.len().checked_sub(1))) {
            (Op::Add, Some(place)) if place < earlier.len() => drop(earlier.remove(place)),
            (Op::Remove, _) if place.is_some_and(|place| place <= earlier.len()) => {
                earlier.insert(place.unwrap_or_default(), Value::Null);
            }
            (Op::Replace, _) => {}
            _ => return false,
        }
    }
    let mut again = live.clone();
    again.pointer_mut(list).into_iter().for_each(|it| *it = earlier.clone().into());
    edits.iter().any(|it| adds(it))
        && edits.iter().all(|edit| edit.apply(&mut again))
        && again
            .pointer(list)
            .zip(live.pointer(list))
            .is_some_and(|(again, now)| covers(now, again))
}
