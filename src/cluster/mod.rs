//! A cluster as tasks use it: a session with a ready server, its kinds, and its objects.

pub mod batch;
pub mod discovery;
pub mod endpoint;
pub mod etcd;
mod first_reads;
mod health;
mod info;
mod peer;
mod query;
mod reflector;
mod root_cause;
pub mod selector;
mod session;
mod stage_log;
pub mod watch;

pub use first_reads::{FirstReads, namespace_request};
pub use info::ClusterInfo;
pub use peer::{Peer, names_a_cluster};
pub use reflector::Reflector;
pub use session::Session;
pub use stage_log::Log;
