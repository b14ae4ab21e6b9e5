//! The machine that a task runs on: its name, its kubelet and its resolver.

pub mod hostname;
pub mod kubelet;
pub mod names;
pub mod resolver;
pub mod system;
