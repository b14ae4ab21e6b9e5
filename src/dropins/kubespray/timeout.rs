//! How long to wait for a fault to pass, when the role may repeat the call.
//!
//! This is not the task's timeout, which also cuts work short: a short one would keep a large
//! manifest from ever being applied. It is checked only where the task pauses.

use serde::Deserialize;

use super::call::{Call, Verb};
use crate::base::failure::{Cause, Retry};
use crate::base::retry::{Deadline, Slice, Stop};
use crate::kubeconfig::Options;

const ALONE: f64 = 60.0;
const FIRST_OF_SEVERAL: f64 = 15.0;
const AFTER_A_FAILURE: f64 = 2.0;
/// Time for a new definition to be established, however long the work before it took.
const SHORTEST_SLICE: f64 = 2.0;

/// What the controller knows of the calls around this one.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Repetition {
    #[default]
    None,
    /// `until` or `retries` will repeat it if it fails.
    Ahead,
    /// The task's last try or loop item failed, and has done the waiting.
    AfterFailure,
}

pub struct Timeout {
    seconds: f64,
    timeout: f64,
    /// kubectl waits for finalizers without end, and a namespace can take minutes.
    outlasts_finalizers: bool,
}

impl Timeout {
    pub fn of(call: &Call) -> Self {
        let timeout = call.timeout.unwrap_or(Options::default().timeout);
        let seconds = match call.repetition {
            Repetition::None => call.timeout.unwrap_or(ALONE),
            Repetition::Ahead => call.timeout.unwrap_or(FIRST_OF_SEVERAL),
            Repetition::AfterFailure => AFTER_A_FAILURE.min(timeout),
        };
        let outlasts_finalizers =
            call.verb() == Verb::Delete && call.repetition == Repetition::None;
        Self { seconds, timeout, outlasts_finalizers }
    }

    /// The task's timeout. A task that cannot pause has no other way to stop waiting.
    pub fn timeout(&self, slice: Option<Slice>) -> f64 {
        if slice.is_some() { self.timeout } else { self.seconds }
    }

    /// `slice`, ending when the patience does.
    pub fn cut(&self, slice: Slice) -> Slice {
        let left = self.seconds - slice.elapsed;
        if left <= 0.0 && self.outlasts_finalizers {
            return slice;
        }
        Slice { length: slice.length.min(left.max(SHORTEST_SLICE)), ..slice }
    }

    /// Turns a pause into a failure once the patience has run out.
    pub fn judge(&self, stop: Stop, deadline: &Deadline) -> Stop {
        let waited = deadline.elapsed().as_secs_f64();
        match stop {
            Stop::Paused(mut failure)
                if waited >= self.seconds
                    && !(self.outlasts_finalizers && failure.cause == Cause::ObjectNotReady) =>
            {
                failure.msg += &format!(" (Gave up after {waited:.0} s.)");
                failure.retry = Retry::Never;
                failure.details.retain(|key, _| key != "ledger" && key != super::select::KEY);
                Stop::Failed(failure)
            }
            stop => stop,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::base::failure::Failure;

    fn gives_up(options: serde_json::Value, elapsed: f64, cause: Cause) -> bool {
        let patience = Timeout::of(&serde_json::from_value(options).unwrap());
        let deadline = Deadline::start(180.0, Some(Slice { elapsed, length: 7.0, shown: None }));
        let pause = Stop::Paused(Failure::new(cause, "", "").retry_until_deadline());
        matches!(patience.judge(pause, &deadline), Stop::Failed(_))
    }

    #[test]
    fn ten_retries_together_wait_less_than_one_call_alone() {
        assert!(!gives_up(json!({}), 40.0, Cause::TcpRefused));
        assert!(gives_up(json!({}), 60.0, Cause::TcpRefused));
        assert!(gives_up(json!({"repetition": "ahead"}), 15.0, Cause::TcpRefused));
        assert!(gives_up(json!({"repetition": "after_failure"}), 2.0, Cause::TcpRefused));
    }

    #[test]
    fn a_deletion_waits_longer_for_finalizers_alone() {
        let absent = json!({"state": "absent"});
        assert!(!gives_up(absent.clone(), 100.0, Cause::ObjectNotReady));
        assert!(gives_up(absent, 100.0, Cause::TcpRefused));
        let repeated = json!({"state": "absent", "repetition": "ahead"});
        assert!(gives_up(repeated, 15.0, Cause::ObjectNotReady));
    }
}
