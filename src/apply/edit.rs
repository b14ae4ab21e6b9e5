//! Changing an object by a rule of the caller's, in place of an apply.

use serde_json::Value;

use super::merge::Versions;
use super::order::is_built_in;
use crate::base::object::Id;

/// A read, a change and a guarded write, which is made anew if another writer comes between.
///
/// As with `kubectl create` and `replace`, no manifest is recorded and unknown fields are dropped.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    /// What the live object becomes, given the manifest. Null deletes it.
    pub revise: fn(&Value, &Value) -> Value,
    /// Whether a missing object is created from the manifest, rather than left missing.
    pub creates: bool,
}

/// `live` with all that `wanted` says, and with nothing taken away.
pub fn overlay(live: &Value, wanted: &Value) -> Value {
    let built_in = is_built_in(Id::of(live).group_kind().0);
    Versions::overlay(live, wanted).merge(built_in)
}
