//! Which cluster a host's connection options lead to, so that `once` shares no result across two.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::options;
use crate::base::retry::Stop;
use crate::kubeconfig::Options;

/// Reads the kubeconfig and asks no server. The answer is null if it cannot be told.
pub fn run(args: Value) -> Result<Value, Stop> {
    let target = options::<Options>(args)?.resolve_stored(SystemTime::now()).ok();
    Ok(json!({"cluster": target.and_then(|target| target.fingerprint())}))
}
