//! Functions that run in the controller's own process, for filters, tests and the inventory.

use serde_json::Value;

use crate::failure::Failure;

/// Runs the function `name` on a JSON request, if there is such a function.
pub fn call(_name: &str, _request: &str) -> Option<Result<Value, Failure>> {
    None
}
