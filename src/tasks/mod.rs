//! One small file per module: read the options, call the capabilities, shape the result.

mod apply;
mod cluster_of;
mod context;
mod create;
mod doctor;
mod hostname;
mod info;
mod kube;
mod oc;
mod wait;

use serde_json::Value;

use crate::clock::Stop;
use crate::failure::Failure;
pub use context::{Context, extend, options};

/// Runs the task `name` on a JSON request, and gives its result as Ansible wants it.
pub fn run(name: &str, request: &str) -> Value {
    try_run(name, request).unwrap_or_else(Failure::into_result)
}

fn try_run(name: &str, request: &str) -> Result<Value, Failure> {
    let (args, context) = Context::parse(request)?;
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().map_err(Failure::internal)?;
    let outcome = runtime.block_on(dispatch(name, args, &context));
    // A name look-up that hangs must not hold the result back.
    runtime.shutdown_background();
    Ok(context.conclude(outcome))
}

async fn dispatch(name: &str, args: Value, context: &Context) -> Result<Value, Stop> {
    match name {
        "cluster_of" => cluster_of::run(args),
        "kube_apply" => apply::run(args, context).await,
        "kube_create" => create::run(args, context).await,
        "kube_doctor" => doctor::run(args, context).await,
        "kube_info" => info::run(args, context).await,
        "kube_wait" => wait::run(args, context).await,
        "kube_hostname" => hostname::run(args, context).await,
        "kube" => kube::run(args, context).await,
        _ if name.starts_with("oc_") => oc::run(name, args, context).await,
        _ => Err(Failure::internal(format!("there is no task {name}")).into()),
    }
}
