//! The stages that have held so far.

use std::cell::RefCell;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::failure::Stage;

/// A stage that holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Passed {
    /// Which stage.
    pub name: Stage,
    /// How long it took, from when the one before it held.
    pub seconds: f64,
    /// The evidence.
    pub seen: String,
}

/// The stages that hold, in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Log(RefCell<Vec<Passed>>);

impl Log {
    /// Notes that `name` holds, `elapsed` into the task. The first time counts.
    pub fn pass(&self, name: Stage, seen: String, elapsed: Duration) {
        let mut passed = self.0.borrow_mut();
        if passed.last().is_none_or(|last| last.name < name) {
            let earlier: f64 = passed.iter().map(|stage| stage.seconds).sum();
            let seconds = ((elapsed.as_secs_f64() - earlier).max(0.0) * 1000.0).round() / 1000.0;
            passed.push(Passed { name, seconds, seen });
        }
    }

    /// Notes that `stage` does not hold, and so no later one does.
    pub fn fall_back(&self, stage: Stage) {
        self.0.borrow_mut().retain(|passed| passed.name < stage);
    }
}
