//! An object kept as JSON text, which takes a tenth of the memory of its tree.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Deserializer, Value};

/// One of the thousands of objects that a task may hold until its turn comes.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Packed(Box<RawValue>);

impl Packed {
    /// `object` as text.
    pub fn new(object: &Value) -> Self {
        Self(to_raw_value(object).unwrap_or_default())
    }

    /// The length of its text.
    pub fn size(&self) -> usize {
        self.0.get().len()
    }

    /// The whole object.
    pub fn unpack(&self) -> Value {
        self.read().unwrap_or_default()
    }

    /// The fields that a `T` has, which is much quicker than [`Self::unpack`].
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        // It comes from a tree or a message that has passed the readers' limit on depth.
        let mut parser = Deserializer::from_str(self.0.get());
        parser.disable_recursion_limit();
        T::deserialize(&mut parser).ok()
    }
}
