//! One deadline for a whole task, and the decision to try again, pause or give up.
//!
//! A module cannot print while it runs. So a long wait runs in slices: the task pauses, the
//! controller prints why, and the next slice goes on with the time that is left.

use std::cell::Cell;
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::base::failure::{Cause, Evidence, Failure, Retry, Stage};

/// The rest between two tries. It keeps a one-request probe under 20 requests a second.
pub const POLL: Duration = Duration::from_millis(60);
/// How long a [`Retry::Briefly`] failure is given to go away.
const BRIEFLY: Duration = Duration::from_secs(2);
/// How long a new cause must last before a pause to print it is worth a round trip.
const NEWS: Duration = Duration::from_secs(1);
/// The least time that a try gets, so that the last one reports the server and not the deadline.
/// An API server takes 2 s to say that etcd is down.
const LEAST_TRY: Duration = Duration::from_secs(3);
/// How long after the deadline a task may still be finding out why it failed.
const GRACE: Duration = Duration::from_secs(3);

/// Why a task returned before it was done.
#[derive(Debug)]
pub enum Stop {
    /// It failed.
    Failed(Failure),
    /// It is still waiting this failure out, and goes on in the next slice.
    Paused(Failure),
    /// It has something to write, and another host may be writing.
    NeedsLock,
    /// It has written all, and does its waiting in the next slice, without the lock.
    ReleasesLock,
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Stop {
    /// Changes the failure inside, if there is one.
    #[must_use]
    pub fn map(self, change: impl FnOnce(Failure) -> Failure) -> Self {
        match self {
            Self::Failed(failure) => Self::Failed(change(failure)),
            Self::Paused(failure) => Self::Paused(change(failure)),
            other => other,
        }
    }
}

/// Where in the whole task this run stands.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Slice {
    /// Seconds that the task has already taken.
    pub elapsed: f64,
    /// Seconds of waiting after which to pause, even with nothing new to print.
    pub length: f64,
    /// What was last printed.
    pub shown: Option<(Option<Stage>, Cause)>,
}

/// The task's time.
#[derive(Debug)]
pub struct Deadline {
    started: Instant,
    timeout: Duration,
    slice: Option<Slice>,
    pauses: bool,
    /// The failure that has been repeating, and since when.
    streak: Cell<Option<(Streak, Instant)>>,
    /// When the try that is under way began.
    tried: Cell<Instant>,
}

type Streak = (Option<Stage>, Cause, Retry);

/// Seconds as a duration: nothing if negative, and at most a year so that sums cannot overflow.
fn seconds(count: f64) -> Duration {
    Duration::from_secs_f64(count.clamp(0.0, 365.0 * 86_400.0))
}

impl Deadline {
    /// Sets a deadline of `timeout` seconds. Without a `slice` it never pauses.
    pub fn start(timeout: f64, slice: Option<Slice>) -> Self {
        Self {
            started: Instant::now(),
            timeout: seconds(timeout),
            slice,
            pauses: true,
            streak: Cell::new(None),
            tried: Cell::new(Instant::now()),
        }
    }

    /// How long the task has taken, over all its slices.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed() + seconds(self.slice.map_or(0.0, |slice| slice.elapsed))
    }

    /// The time until the deadline.
    pub fn remaining(&self) -> Duration {
        self.timeout.saturating_sub(self.elapsed())
    }

    /// The time to allow one try that would like to have `most`.
    pub fn limit(&self, most: Duration) -> Duration {
        most.min(self.remaining().max(LEAST_TRY))
    }

    /// Whether the deadline is so far past that requests under way must be dropped.
    ///
    /// A host that spent its time queueing behind another still gets a try of its own.
    pub fn overrun(&self) -> bool {
        self.elapsed() > self.timeout + GRACE && self.started.elapsed() > 2 * LEAST_TRY
    }

    /// Whether the timeout is zero, which asks for one try of everything, however long that takes.
    pub fn is_one_try(&self) -> bool {
        self.timeout.is_zero()
    }

    /// Whether a wait that has been printing is late with its next line.
    pub fn owes_news(&self) -> bool {
        let is_late = |slice: Slice| self.started.elapsed() >= seconds(slice.length);
        self.pauses && self.slice.is_some_and(|slice| slice.shown.is_some() && is_late(slice))
    }

    /// The same deadline, but one that never pauses, for one of several waits side by side.
    #[must_use]
    pub fn branch(&self) -> Self {
        Self { streak: Cell::new(None), tried: self.tried.clone(), pauses: false, ..*self }
    }

    /// Decides what follows `failure`: `Ok` means that the caller should try again.
    pub fn judge(&self, mut failure: Failure) -> Result<(), Stop> {
        // A certificate that is not valid yet is worth waiting for if it will be in time.
        if matches!(failure.evidence, Evidence::ValidIn(gap) if gap < self.remaining()) {
            failure.retry = Retry::UntilDeadline;
        }
        let kind = (failure.stage, failure.cause, failure.retry);
        let since = match self.streak.get() {
            Some((last, since)) if last == kind => since,
            // Behind a balancer, two incurable causes may alternate.
            Some(((.., Retry::Briefly), since)) if kind.2 == Retry::Briefly => since,
            _ => Instant::now(),
        };
        self.streak.set(Some((kind, since)));
        let try_took = self.tried.replace(Instant::now()).elapsed();
        // A server that kept one try waiting has lasted long enough, and will do so to the next.
        let stalled = if failure.stage.is_some_and(|stage| stage <= Stage::Ready) {
            try_took
        } else {
            Duration::ZERO
        };
        match failure.retry {
            Retry::Briefly if since.elapsed() < BRIEFLY && !self.remaining().is_zero() => Ok(()),
            Retry::Briefly | Retry::Never => Err(Stop::Failed(failure)),
            Retry::UntilDeadline if self.remaining().is_zero() => {
                let stage = failure.stage.map(|stage| format!(" at stage {stage}"));
                let (waited, stage) = (self.elapsed().as_secs(), stage.unwrap_or_default());
                failure.msg += &format!(" (Gave up{stage} after {waited} s.)");
                failure.retry = Retry::Never;
                Err(Stop::Failed(failure))
            }
            // A slice that began just before the deadline would overshoot it.
            Retry::UntilDeadline if !self.pauses || self.remaining() < LEAST_TRY => Ok(()),
            Retry::UntilDeadline => match self.slice {
                Some(slice)
                    if self.started.elapsed() + stalled >= seconds(slice.length)
                        || (since.elapsed().max(stalled) >= NEWS
                            && slice.shown != Some((kind.0, kind.1))) =>
                {
                    Err(Stop::Paused(failure))
                }
                _ => Ok(()),
            },
        }
    }

    /// As [`Self::judge`], but rests for `rest` before the caller tries again.
    pub async fn back_off(&self, failure: Failure, rest: Duration) -> Result<(), Stop> {
        self.judge(failure)?;
        tokio::time::sleep(rest.min(self.remaining())).await;
        Ok(())
    }

    /// Repeats `attempt` until it works, or until its failure is no longer worth waiting for.
    pub async fn retry<T>(
        &self,
        mut attempt: impl AsyncFnMut() -> Result<T, Failure>,
    ) -> Result<T, Stop> {
        loop {
            match attempt().await {
                Ok(value) => return Ok(value),
                Err(failure) => self.back_off(failure, POLL).await?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused() -> Failure {
        Failure::new(Cause::TcpRefused, "refused.", "").at(Stage::Tcp).retry_until_deadline()
    }

    fn slice(elapsed: f64, length: f64) -> Option<Slice> {
        Some(Slice { elapsed, length, shown: None })
    }

    #[test]
    fn earlier_slices_count_towards_the_deadline() {
        assert!(Deadline::start(60.0, slice(10.0, 600.0)).judge(refused()).is_ok());
        let Err(Stop::Failed(failure)) = Deadline::start(60.0, slice(60.0, 600.0)).judge(refused())
        else {
            panic!("the deadline has passed");
        };
        assert!(failure.msg.starts_with("refused. (Gave up at stage tcp after 6"));
    }

    #[test]
    fn only_a_wait_that_has_printed_owes_another_line() {
        let shown = Some((None, Cause::TcpRefused));
        assert!(
            Deadline::start(600.0, Some(Slice { elapsed: 0.0, length: 0.0, shown })).owes_news()
        );
        assert!(
            !Deadline::start(600.0, Some(Slice { elapsed: 0.0, length: 9.0, shown })).owes_news()
        );
        assert!(!Deadline::start(600.0, slice(0.0, 0.0)).owes_news());
    }

    #[test]
    fn a_stalled_try_is_news_at_once() {
        let deadline = Deadline::start(600.0, slice(0.0, 600.0));
        deadline.tried.set(Instant::now() - NEWS);
        assert!(matches!(deadline.judge(refused()), Err(Stop::Paused(_))));
    }

    #[test]
    fn incurable_causes_that_alternate_still_end_the_wait() {
        let deadline = Deadline::start(600.0, None);
        let other = (Some(Stage::Tls), Cause::TlsStaleCa, Retry::Briefly);
        deadline.streak.set(Some((other, Instant::now() - BRIEFLY)));
        assert!(matches!(deadline.judge(refused().retry_briefly()), Err(Stop::Failed(_))));
    }

    #[test]
    fn only_a_curable_failure_pauses() {
        let deadline = Deadline::start(600.0, slice(0.0, 0.0));
        assert!(matches!(deadline.judge(refused()), Err(Stop::Paused(_))));
        assert!(deadline.judge(refused().retry_briefly()).is_ok());
        assert!(matches!(deadline.judge(Failure::arguments("")), Err(Stop::Failed(_))));
    }
}
