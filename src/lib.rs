//! The core of the `muster.cluster` collection. `docs/architecture.md` is the map.
//!
//! This file is the whole Python boundary: JSON in, JSON out, and no panic crosses it.

mod apply;
mod base;
mod client;
mod cluster;
mod doctor;
mod dropins;
mod host;
mod inventory;
mod kubeconfig;
mod manifest;
mod node;
mod pki;
mod rbac;
mod tasks;
mod wait;
mod yaml;

use std::panic::{UnwindSafe, catch_unwind};

use serde_json::Value;

use base::failure::Failure;
use base::retry::Stop;
use tasks::{Context, interrupt, reply};

/// Runs the task or controller function `name` on a JSON request, and returns its JSON result.
pub fn call(name: &str, request: &str) -> String {
    let run = || match tasks::controller::call(name, request) {
        Some(result) => result,
        None => tasks::run(request, async |args, context| dispatch(name, args, context).await),
    };
    guard(name, run).to_string()
}

/// As [`call`], for a task that has its process to itself and whose result Ansible will read.
///
/// SIGTERM stops the task. Keys that start as one of `reserved` does cannot be returned.
pub fn serve(name: &str, request: &str, reserved: &[String]) -> String {
    let task = async |args, context: &Context| {
        let result = interrupt::until_terminated(dispatch(name, args, context)).await?;
        Ok(reply::without_reserved_keys(result, reserved, name == "kube_info")?)
    };
    reply::ascii(&reply::with_objects_as_text(guard(name, || tasks::run(request, task))))
}

fn guard(name: &str, run: impl FnOnce() -> Result<Value, Failure> + UnwindSafe) -> Value {
    catch_unwind(run)
        .unwrap_or_else(|_| Err(Failure::internal(format!("{name} panicked"))))
        .unwrap_or_else(Failure::into_result)
}

async fn dispatch(name: &str, args: Value, context: &Context) -> Result<Value, Stop> {
    base::misplaced::refuse(if name == "cluster_of" { &args["connection"] } else { &args })?;
    match name {
        "cluster_of" => tasks::cluster_of::run(args, dropins::connection).await,
        "kube_apply" => tasks::apply::run(args, context).await,
        "kube_config" => tasks::config::run(args, context).await,
        "kube_config_held" => tasks::config::held(args).await,
        "kube_config_save" => tasks::config::save(args, context).await,
        "kube_create" => tasks::create::run(args, context).await,
        "kube_csr" => tasks::csr::run(args, context).await,
        "kube_delete" => tasks::delete::run(args, context).await,
        "kube_doctor" => tasks::doctor::run(args, context).await,
        "kube_hostname" => tasks::hostname::run(args, context).await,
        "kube_info" => tasks::info::run(args, context).await,
        "kube_node" => tasks::node::run(args, context).await,
        "kube_patch" => tasks::patch::run(args, context).await,
        "kube_token" => tasks::token::run(args, context).await,
        "kube_wait" => tasks::wait::run(args, context).await,
        "kube" => dropins::kubespray::run(args, context).await,
        _ if name.starts_with("oc_") => dropins::openshift::run(name, args, context).await,
        _ => Err(Failure::internal(format!("there is no task {name}")).into()),
    }
}

#[cfg(not(test))]
#[pyo3::pymodule]
mod _core {
    use pyo3::prelude::*;

    /// [`crate::call`], with the interpreter's lock released.
    #[pyfunction]
    fn call(python: Python<'_>, name: &str, request: &str) -> String {
        python.detach(|| crate::call(name, request))
    }

    /// [`crate::serve`].
    #[pyfunction]
    fn serve(name: &str, request: &[u8], reserved: Vec<String>) -> PyResult<Vec<u8>> {
        Ok(crate::serve(name, str::from_utf8(request)?, &reserved).into_bytes())
    }
}
