//! Stopping a task when its runner says so, or is gone.

use rustix::process::{Signal, set_parent_process_death_signal};
use tokio::signal::unix::{SignalKind, signal};

use crate::base::failure::{Cause, Failure};
use crate::base::retry::Stop;

/// Runs `task` until it ends or SIGTERM arrives, which the parent's death also sends.
///
/// A task is dropped only where it waits. So a file that it is writing is finished first, its
/// child processes are killed, and its temporary files are removed.
pub async fn until_terminated<T>(task: impl Future<Output = Result<T, Stop>>) -> Result<T, Stop> {
    let mut terminated = signal(SignalKind::terminate()).map_err(Failure::internal)?;
    // Where a sandbox forbids this, the runner's own signal is still heard.
    set_parent_process_death_signal(Some(Signal::TERM)).ok();
    tokio::select! {
        biased;
        _ = terminated.recv() => {
            let msg = "The task was stopped by a signal on the host. What it had written stays.";
            Err(Failure::new(Cause::HostUnreachable, msg, "Run the task again.").into())
        }
        outcome = task => outcome,
    }
}
