//! The one way in which Muster writes to a cluster: check everything, then write what differs.
//!
//! A task turns its input into [`Operation`]s and runs them as a [`Job`]. The files here are pure
//! decisions about objects. [`engine`] is the part that talks to a server.

mod abridge;
mod change_set;
mod choice;
mod compare;
mod desired;
mod diff;
mod edit;
mod engine;
mod exclusive;
mod field_set;
mod immutable;
mod job;
mod last_applied;
mod lists;
mod lookalike;
mod manager;
mod merge;
mod mistyped;
mod operation;
mod order;
mod outline;
mod ownership;
mod patch;
mod peers;
mod protected;
mod prune;
mod quantity;
mod redact;
mod refusal;
mod removal;
mod resources;
mod schema;
mod spelling;
mod summary;
mod unblock;
mod warnings;

pub use change_set::{Action, ChangeSet};
pub use diff::diff;
pub use edit::{Edit, overlay};
pub use engine::{Progress, object_missing};
pub use job::{Job, Settings, first_reads};
pub use manager::Manager;
pub use merge::patch as merge_patch_between;
pub use operation::{Eviction, Operation, State, Verb};
pub use order::is_built_in;
pub use outline::{Outlines, Task};
pub use patch::{Options as PatchOptions, Patch, Type as PatchType};
pub use peers::{Lock, Note, Peers};
pub use prune::Pruning;
