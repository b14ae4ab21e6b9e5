//! The core of the `muster.cluster` collection. `docs/architecture.md` is the map.
//!
//! This file is the whole Python boundary: JSON in, JSON out, and no panic crosses it.

pub mod access;
pub mod apply;
pub mod client;
pub mod clock;
pub mod controller;
pub mod create;
pub mod diagnosis;
pub mod dns;
pub mod doctor;
pub mod etcd;
pub mod failure;
pub mod hostname;
pub mod inventory;
pub mod kubeconfig;
pub mod manifest;
pub mod names;
pub mod object;
pub mod openshift;
pub mod paths;
pub mod pki;
pub mod readiness;
pub mod secret;
pub mod tasks;
pub mod yaml;

#[cfg(not(test))]
#[pyo3::pymodule]
mod _core {
    use std::panic::catch_unwind;

    use pyo3::prelude::*;

    use crate::failure::Failure;
    use crate::{controller, tasks};

    /// Runs the task or controller function `name` on a JSON request, and returns its JSON result.
    #[pyfunction]
    fn call(python: Python<'_>, name: &str, request: &str) -> String {
        let run = || match controller::call(name, request) {
            Some(result) => result.unwrap_or_else(Failure::into_result),
            None => tasks::run(name, request),
        };
        python.detach(|| {
            catch_unwind(run)
                .unwrap_or_else(|_| Failure::internal(format!("{name} panicked")).into_result())
                .to_string()
        })
    }
}
