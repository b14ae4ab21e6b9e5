//! Functions that run in the controller's own process, for filters, `files` and the inventory.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::kubernetes_core;
use crate::apply::{Outlines, Task};
use crate::base::failure::Failure;
use crate::base::misplaced::{self, Form};
use crate::host::names::{self, NameRequest};
use crate::inventory::{classify, installer, live, node_name, rke};

/// Runs the function `name` on a JSON request, if there is such a function.
pub fn call(name: &str, request: &str) -> Option<Result<Value, Failure>> {
    Some(match name {
        "is_node_name" => answer(request, |name: String| Ok(names::check(&name).is_ok())),
        "node_name" => answer(request, |request: NameRequest| request.node_name()),
        "node_names" => answer(request, |requests: Vec<Value>| {
            let name =
                |request| serde_json::from_value::<NameRequest>(request).ok()?.node_name().ok();
            Ok(requests.into_iter().map(name).collect::<Vec<_>>())
        }),
        "inventory_rke" => answer(request, rke::load),
        "inventory_live" => answer(request, live::load),
        "inventory_classify" => answer(request, classify),
        "inventory_node_name" => answer(request, node_name),
        "inventory_review" => answer(request, installer::review),
        "is_path" => answer(request, |value: String| Ok(Form::in_path(&value).is_none())),
        "refuse_misplaced" => answer(request, |options| misplaced::refuse(&options)),
        "review_options" => answer(request, |task| Ok(kubernetes_core::review(task))),
        "add_to_run" => answer(request, add_to_run),
        "load_files" => super::run(request, super::sources::load_files),
        "read_manifests" => crate::manifest::read_each(request),
        _ => return None,
    })
}

/// From a run's file, a task and its outlines: the task's warnings.
fn add_to_run((file, task, outlines): (PathBuf, Task, String)) -> Result<Vec<String>, Failure> {
    let outlines: Outlines = serde_json::from_str(&outlines).map_err(Failure::internal)?;
    Ok(outlines.record(&task, &file).unwrap_or_else(|error| {
        vec![format!("Earlier tasks were not compared: {}: {error}.", file.display())]
    }))
}

fn answer<In: DeserializeOwned, Out: Serialize>(
    request: &str,
    function: impl FnOnce(In) -> Result<Out, Failure>,
) -> Result<Value, Failure> {
    let request =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(request))
            .map_err(|error| {
                // The position is in our own request, and would be taken for one in the user's file.
                let at =
                    format!(" at line {} column {}", error.inner().line(), error.inner().column());
                Failure::arguments(format!("{}.", error.to_string().trim_end_matches(&at)))
            })?;
    Ok(json!({"value": function(request)?}))
}
