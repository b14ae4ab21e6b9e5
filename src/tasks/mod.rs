//! One small file per module: read the options, call the capabilities, shape the result.

pub mod apply;
mod checkpoint;
pub mod cluster_of;
pub mod config;
mod context;
pub mod controller;
pub mod create;
pub mod csr;
pub mod delete;
pub mod doctor;
pub mod hostname;
pub mod info;
pub mod interrupt;
mod kubernetes_core;
pub mod node;
pub mod patch;
pub mod reply;
pub mod sources;
mod targets;
pub mod token;
pub mod wait;
pub mod writing;

use serde_json::Value;

use crate::base::failure::{Cause, Failure};
use crate::base::retry::Stop;
use crate::yaml;
pub use context::{Context, extend, options};

/// Runs `task` on a JSON request, and gives its result as Ansible wants it.
pub fn run(
    request: &str,
    task: impl AsyncFnOnce(Value, &Context) -> Result<Value, Stop>,
) -> Result<Value, Failure> {
    yaml::json::check_request(request).map_err(|error| {
        let msg = format!("The options cannot be read: {}.", error.reason);
        Failure::new(Cause::TooLarge, msg, "Split the input over several tasks, or nest it less.")
    })?;
    let (args, context) = Context::parse(request)?;
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().map_err(Failure::internal)?;
    let outcome = runtime.block_on(task(args, &context));
    // A name look-up that hangs must not hold the result back.
    runtime.shutdown_background();
    Ok(context.conclude(outcome))
}
