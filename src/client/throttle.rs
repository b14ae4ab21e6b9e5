//! How hard a server may be asked.

use std::cell::Cell;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use super::CONCURRENCY;

/// Admits requests. A `Retry-After` holds back all of them, not just the one that drew it.
pub struct Throttle {
    slots: Semaphore,
    width: Cell<usize>,
    quiet_until: Cell<Instant>,
}

impl Throttle {
    pub fn new() -> Self {
        Self {
            slots: Semaphore::new(CONCURRENCY),
            width: Cell::new(CONCURRENCY),
            quiet_until: Cell::new(Instant::now()),
        }
    }

    /// Waits until a request may be sent. It counts as under way while the slot is kept.
    pub async fn admit(&self) -> Option<SemaphorePermit<'_>> {
        let slot = self.slots.acquire().await.ok();
        while self.quiet_until.get() > Instant::now() {
            sleep_until(self.quiet_until.get()).await;
        }
        slot
    }

    /// Sends nothing for `rest`, and says when that ends.
    ///
    /// The slot of the refused request is given up, or the same crowd would be refused again.
    pub fn back_off(&self, slot: SemaphorePermit<'_>, rest: Duration) -> Instant {
        if self.width.get() > 1 {
            self.width.update(|width| width - 1);
            slot.forget();
        }
        self.quiet_until.update(|until| until.max(Instant::now() + rest));
        self.quiet_until.get()
    }
}
