//! The drop-in for kubespray's `kube`.

use serde_json::Value;

use super::Context;
use crate::clock::Stop;
use crate::failure::Failure;

pub async fn run(_args: Value, _context: &Context) -> Result<Value, Stop> {
    Err(Failure::internal("this drop-in is not in this build").into())
}
