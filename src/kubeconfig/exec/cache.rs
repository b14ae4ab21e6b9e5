//! When a plugin is run: not at every try, but again once its credentials are of no use.

use std::sync::Arc;
use std::time::{Duration, Instant};

use time::OffsetDateTime;
use tokio::sync::Mutex;

use super::{Issued, Plugin};
use crate::base::failure::Failure;
use crate::kubeconfig::Credentials;

/// How long useless credentials are kept all the same, so that polling does not run the plugin.
const LEAST_KEPT: Duration = Duration::from_secs(3);

/// The last run of a task's plugin. Clones share it, and wait for a run that is under way.
#[derive(Clone, Default)]
pub struct Cache(Arc<Mutex<Option<Run>>>);

struct Run {
    plugin: Plugin,
    ended: Instant,
    outcome: Result<Issued, Failure>,
    /// A server has refused what it gave.
    is_refused: bool,
    /// A server had refused what the run before it gave.
    follows_refusal: bool,
}

impl Run {
    fn is_current(&self) -> bool {
        let expiry = self.outcome.as_ref().ok().and_then(|issued| issued.expiry);
        let is_expired = expiry.is_some_and(|expiry| expiry <= OffsetDateTime::now_utc());
        !self.is_refused && (!is_expired || self.ended.elapsed() <= LEAST_KEPT)
    }
}

impl Cache {
    /// The credentials from `plugin`, which is run, for at most `limit`, only if there are none
    /// yet, or they have expired or been refused.
    pub(in crate::kubeconfig) async fn credentials(
        &self,
        plugin: Plugin,
        limit: Duration,
    ) -> Result<Credentials, Failure> {
        let mut last = self.0.lock().await;
        let run = match &mut *last {
            Some(run) if run.plugin == plugin && run.is_current() => run,
            last => {
                let follows_refusal = last.as_ref().is_some_and(|run| run.is_refused);
                let outcome = plugin.run(limit).await;
                let ended = Instant::now();
                last.insert(Run { plugin, ended, outcome, is_refused: false, follows_refusal })
            }
        };
        run.outcome.as_ref().map(|issued| issued.credentials.clone()).map_err(Failure::clone)
    }

    /// Notes that a server refused `sent`, and says whether the plugin will be run again for that.
    pub(in crate::kubeconfig) async fn refuse(&self, sent: &Credentials) -> bool {
        let mut last = self.0.lock().await;
        let Some(run) = last.as_mut() else { return false };
        let gave_them = run.outcome.as_ref().is_ok_and(|Issued { credentials, .. }| {
            (&credentials.token, &credentials.identity) == (&sent.token, &sent.identity)
        });
        let is_due = gave_them && (!run.follows_refusal || run.ended.elapsed() > LEAST_KEPT);
        run.is_refused |= is_due;
        is_due
    }
}
