//! How long a drop-in waits for a fault to pass, when the role may repeat the call.
//!
//! This is not the task's timeout, which also cuts work short: a short one would keep a large
//! manifest from ever being applied. It is checked only where the task pauses.

use serde::Deserialize;

use crate::base::failure::{Cause, Retry};
use crate::base::retry::{Deadline, Slice, Stop};
use crate::kubeconfig::Options;

const AFTER_A_FAILURE: f64 = 2.0;
/// Time for a new definition to be established, however long the work before it took.
const SHORTEST_SLICE: f64 = 2.0;

/// The seconds that a call waits if its task sets none.
#[derive(Clone, Copy)]
pub struct Usual {
    alone: f64,
    first_of_several: f64,
}

pub const KUBESPRAY: Usual = Usual { alone: 60.0, first_of_several: 15.0 };
pub const OPENSHIFT: Usual = Usual { alone: 180.0, first_of_several: 20.0 };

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
    /// How long a fault is waited out.
    pub seconds: f64,
    /// How long the work may take.
    limit: f64,
    repetition: Repetition,
    outlasts_finalizers: bool,
}

impl Timeout {
    pub fn new(usual: Usual, given: Option<f64>, repetition: Repetition) -> Self {
        let limit = given.unwrap_or(Options::default().timeout);
        let seconds = match repetition {
            Repetition::None => given.unwrap_or(usual.alone),
            Repetition::Ahead => given.unwrap_or(usual.first_of_several),
            Repetition::AfterFailure => AFTER_A_FAILURE.min(limit),
        };
        Self { seconds, limit, repetition, outlasts_finalizers: false }
    }

    /// For a deletion: kubectl waits for finalizers without end, and a namespace can take minutes.
    #[must_use]
    pub fn outlasting_finalizers(self) -> Self {
        Self { outlasts_finalizers: self.repetition == Repetition::None, ..self }
    }

    /// The task's deadline. A task that cannot pause has no other way to stop waiting.
    pub fn deadline(&self, slice: Option<Slice>) -> Deadline {
        match slice {
            Some(slice) => Deadline::start(self.limit, Some(self.cut(slice))),
            None => Deadline::start(self.seconds, None),
        }
    }

    /// `slice`, ending when the waiting should.
    fn cut(&self, slice: Slice) -> Slice {
        let left = self.seconds - slice.elapsed;
        if left <= 0.0 && self.outlasts_finalizers {
            return slice;
        }
        Slice { length: slice.length.min(left.max(SHORTEST_SLICE)), ..slice }
    }

    /// Turns a pause into a failure once the fault has been waited for long enough.
    pub fn judge(&self, stop: Stop, deadline: &Deadline) -> Stop {
        let waited = deadline.elapsed().as_secs_f64();
        match stop {
            Stop::Paused(mut failure)
                if waited >= self.seconds
                    && !(self.outlasts_finalizers && failure.cause == Cause::ObjectNotReady) =>
            {
                failure.msg += &format!(" (Gave up after {waited:.0} s.)");
                failure.retry = Retry::Never;
                Stop::Failed(failure)
            }
            stop => stop,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::failure::Failure;

    fn usual(repetition: Repetition) -> Timeout {
        Timeout::new(KUBESPRAY, None, repetition)
    }

    fn gives_up(timeout: &Timeout, elapsed: f64, cause: Cause) -> bool {
        let deadline = timeout.deadline(Some(Slice { elapsed, length: 7.0, shown: None }));
        let pause = Stop::Paused(Failure::new(cause, "", "").retry_until_deadline());
        matches!(timeout.judge(pause, &deadline), Stop::Failed(_))
    }

    #[test]
    fn ten_retries_together_wait_less_than_one_call_alone() {
        assert!(!gives_up(&usual(Repetition::None), 40.0, Cause::TcpRefused));
        assert!(gives_up(&usual(Repetition::None), 60.0, Cause::TcpRefused));
        assert!(gives_up(&usual(Repetition::Ahead), 15.0, Cause::TcpRefused));
        assert!(gives_up(&usual(Repetition::AfterFailure), 2.0, Cause::TcpRefused));
    }

    #[test]
    fn a_deletion_waits_longer_for_finalizers_alone() {
        let absent = usual(Repetition::None).outlasting_finalizers();
        assert!(!gives_up(&absent, 100.0, Cause::ObjectNotReady));
        assert!(gives_up(&absent, 100.0, Cause::TcpRefused));
        let repeated = usual(Repetition::Ahead).outlasting_finalizers();
        assert!(gives_up(&repeated, 15.0, Cause::ObjectNotReady));
    }
}
