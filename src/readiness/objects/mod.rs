//! Waiting for objects to be ready, or gone.

use serde::Deserialize;

use crate::client::Client;
use crate::client::discovery::Resource;
use crate::clock::{Clock, Stop};
use crate::failure::Failure;
use crate::object::Id;

/// An entry of `kube_wait`'s `objects`.
#[derive(Clone, Debug, Deserialize)]
pub struct Wanted {}

/// An object that a task has applied or deleted.
#[derive(Clone, Debug)]
pub struct Known<'a> {
    /// Its kind.
    pub resource: &'a Resource,
    /// Its identity.
    pub id: &'a Id,
    /// Which incarnation of it was deleted: another of the same name does not count.
    pub uid: Option<String>,
}

/// Waits for `wanted`, by default in `namespace`, and says what was seen.
pub async fn until_wanted(
    _client: &Client,
    _clock: &Clock,
    _wanted: &[Wanted],
    _namespace: &str,
) -> Result<String, Stop> {
    Err(Failure::internal("waiting for objects is not in this build").into())
}

/// Waits until each of `objects` is ready by the rule of its kind.
pub async fn until_ready(
    _client: &Client,
    _clock: &Clock,
    _objects: &[Known<'_>],
) -> Result<(), Stop> {
    Err(Failure::internal("waiting for objects is not in this build").into())
}

/// Waits until each of `objects` is gone.
pub async fn until_gone(
    _client: &Client,
    _clock: &Clock,
    _objects: &[Known<'_>],
) -> Result<(), Stop> {
    Err(Failure::internal("waiting for objects is not in this build").into())
}
