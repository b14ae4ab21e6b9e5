//! The one way in which Muster writes to a cluster: check everything, then write what differs.
//!
//! A task turns its input into [`Operation`]s and runs them as a [`Job`]. The files here are pure
//! decisions about objects. [`engine`] is the part that talks to a server.

mod change_set;
mod compare;
mod desired;
mod diff;
mod edit;
mod engine;
mod job;
mod last_applied;
mod lookalike;
mod merge;
mod operation;
mod order;
mod ownership;
mod peers;
mod refusal;
mod schema;
mod unblock;

pub use change_set::{Action, ChangeSet};
pub use diff::diff;
pub use edit::{Edit, overlay};
pub use engine::Progress;
pub use job::{Job, Settings};
pub use operation::{Operation, State, Verb};
pub use peers::{Lock, Note, Peers};

/// The name under which Muster owns fields. It is stored in users' clusters, so it never changes.
pub const MANAGER: &str = "muster";
