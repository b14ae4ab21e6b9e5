//! What a server has let slip that explains a later refusal.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use time::{Duration, OffsetDateTime};

use crate::pki::Certificate;

/// Notes that a client takes while it talks to a target. They are no part of what the target is,
/// so any two compare as equal.
#[derive(Clone, Debug, Default)]
pub struct Observed(Arc<Mutex<Notes>>);

#[derive(Debug, Default)]
struct Notes {
    shown: Vec<Certificate>,
    client_cas: Option<Vec<String>>,
    clock_lead: Duration,
}

impl Observed {
    /// The server's certificate and chain, from the last handshake that ended well.
    pub fn shown(&self) -> Vec<Certificate> {
        self.notes().shown.clone()
    }

    /// Notes the server's certificate and chain.
    pub fn note_shown(&self, chain: Vec<Certificate>) {
        self.notes().shown = chain;
    }

    /// The CAs that the server named when it asked for a client certificate, if it asked.
    pub fn client_cas(&self) -> Option<Vec<String>> {
        self.notes().client_cas.clone()
    }

    /// Notes that the server asked for a client certificate from one of `cas`.
    pub fn note_client_cas(&self, cas: Vec<String>) {
        self.notes().client_cas = Some(cas);
    }

    /// What the server's clock says when ours says `now`, as far as is known.
    pub fn server_time(&self, now: OffsetDateTime) -> OffsetDateTime {
        now.saturating_add(self.notes().clock_lead)
    }

    /// Notes how far the server's clock is ahead of ours.
    pub fn note_clock_lead(&self, lead: Duration) {
        self.notes().clock_lead = lead;
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for Observed {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Observed {}
