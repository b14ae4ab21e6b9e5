//! Taking a Node in and out of service. `docs/nodes.md` has the rules.

mod budget;
pub mod csr;
mod drain;
mod edit;
mod explain;
mod find;
pub mod join;
mod liveness;
mod pace;
mod pods;
mod taint;

pub use drain::{Drain, Evictions};
pub use edit::{Edit, State};
pub use find::{Which, check_name};
pub use pods::Rules;
