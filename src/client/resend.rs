//! Whether a request that got no answer from the server is sent again, and when.
//!
//! Enough tries to get past a fault that strikes one request in twenty, and few enough that a
//! server which is down is reported within a second.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Request;
use super::request::Purpose;
use crate::base::failure::{Cause, Failure};

const MOST_RESENDS: u32 = 6;
/// A probe is repeated by its caller anyway, who wants to know soon.
const MOST_PROBE_RESENDS: u32 = 3;
/// The rest before the first resend. Each further one is twice as long.
const FIRST_REST: Duration = Duration::from_millis(10);
/// A fault that has lasted this long is not one request's bad luck.
const LONGEST_SPELL: Duration = Duration::from_secs(3);

/// What became of one copy of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The connection was ending, and the server did not process it.
    Refused,
    /// It was not sent, because the new connection for it led to no ready server.
    Unsent,
    /// It was sent and the server's answer did not come back, so it may have been carried out.
    Lost,
}

/// A try that gave no answer.
#[derive(Clone)]
pub struct Miss {
    /// `None` if another try would end the same way.
    pub fault: Option<Fault>,
    /// What to report if there is no other try.
    pub failure: Failure,
}

impl Miss {
    /// Of all that can go wrong on the way, only a hang-up may be gone a moment later.
    pub fn new(fault: Fault, failure: Failure) -> Self {
        Self { fault: (failure.cause == Cause::ConnectionClosed).then_some(fault), failure }
    }
}

impl From<Failure> for Miss {
    fn from(failure: Failure) -> Self {
        Self { fault: None, failure }
    }
}

/// The tries of one request.
pub struct Resends {
    /// Whether a copy before the current one may have been carried out.
    pub after_loss: bool,
    pub deadline: Instant,
    is_repeatable: bool,
    left: u32,
    rest: Duration,
    tried: Instant,
    first_fault: Option<Instant>,
    /// How many answers the client had had when this request was last refused.
    answers_when_refused: Option<u64>,
}

impl Resends {
    pub fn new(request: &Request) -> Self {
        let now = Instant::now();
        Self {
            after_loss: false,
            deadline: now + request.limit,
            is_repeatable: request.purpose != Purpose::Unrepeatable,
            left: if request.is_probe() { MOST_PROBE_RESENDS } else { MOST_RESENDS },
            rest: FIRST_REST,
            tried: now,
            first_fault: None,
            answers_when_refused: None,
        }
    }

    /// Notes that a copy is setting out.
    pub fn begin(&mut self) {
        self.tried = Instant::now();
    }

    /// Rests and says yes if another copy is to be sent. The client has had `answers` so far.
    pub async fn allow(&mut self, fault: Fault, answers: u64) -> bool {
        let Some(rest) = self.decide(fault, answers, Instant::now()) else { return false };
        if !rest.is_zero() {
            sleep(rest).await;
        }
        true
    }

    fn decide(&mut self, fault: Fault, answers: u64, now: Instant) -> Option<Duration> {
        if fault == Fault::Lost && !self.is_repeatable {
            return None;
        }
        // GOAWAY is routine, and costs nothing for as long as other requests get through.
        if fault == Fault::Refused && self.answers_when_refused.replace(answers) != Some(answers) {
            return (now < self.deadline).then_some(Duration::ZERO);
        }
        let (rest, spell) = (self.rest, now - *self.first_fault.get_or_insert(now));
        // A try that the limit cut short would report silence in place of this fault.
        if spell > LONGEST_SPELL || now + rest + (now - self.tried) >= self.deadline {
            return None;
        }
        self.left = self.left.checked_sub(1)?;
        self.rest *= 2;
        self.after_loss |= fault == Fault::Lost;
        Some(rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resends() -> Resends {
        Resends::new(&Request::get("api"))
    }

    #[test]
    fn a_server_that_is_down_is_given_up_on_within_a_second() {
        for fault in [Fault::Refused, Fault::Unsent, Fault::Lost] {
            let mut resends = resends();
            let now = resends.tried;
            let rests = std::iter::from_fn(|| resends.decide(fault, 0, now)).take(100);
            assert_eq!(rests.sum::<Duration>(), Duration::from_millis(630));
            assert_eq!(resends.after_loss, fault == Fault::Lost);
        }
    }

    #[test]
    fn refusals_are_free_while_other_requests_are_answered() {
        let mut resends = resends();
        for answers in 0..100 {
            assert_eq!(
                resends.decide(Fault::Refused, answers, resends.tried),
                Some(Duration::ZERO)
            );
        }
        assert_eq!(resends.decide(Fault::Refused, 100, resends.deadline), None);
    }

    #[test]
    fn slow_faults_are_not_repeated_for_long_or_past_the_limit() {
        let after = |resends: &mut Resends, seconds| {
            let now = resends.tried + Duration::from_secs(seconds);
            let rest = resends.decide(Fault::Lost, 0, now);
            resends.tried = now;
            rest.is_some()
        };
        let mut slow = resends();
        assert_eq!([2, 2, 2].map(|seconds| after(&mut slow, seconds)), [true, true, false]);
        assert!(!after(&mut resends(), 20));
    }
}
