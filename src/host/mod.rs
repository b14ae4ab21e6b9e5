//! The machine that a task runs on: its name, its kubelet and its resolver.

mod atomic;
pub mod hostname;
pub mod kubelet;
pub mod names;
pub mod private_file;
pub mod resolver;
pub mod system;
pub mod user;
