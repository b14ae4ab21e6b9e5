//! Stand-ins for installers' own modules: their options in, and their results out.

pub mod kubespray;
pub mod openshift;
mod timeout;

use serde_json::Value;

use crate::base::failure::Failure;
use crate::base::object::Id;
use crate::kubeconfig::Options;

/// How a call of the drop-in `module` with the options `args` reaches its cluster.
pub async fn connection(module: &str, args: Value) -> Result<Options, Failure> {
    match module {
        "kube" => kubespray::connection(args).await,
        _ => openshift::connection(module, args),
    }
}

/// The originals would take an empty `namespace` for the context's, and delete `found` there.
fn refuse_empty_namespace(mut found: impl Iterator<Item = Id>) -> Result<(), Failure> {
    found.find(|id| id.namespace.is_some()).map_or(Ok(()), |id| {
        Err(Failure::arguments(format!("namespace is given but empty, so {id} is not deleted.")))
    })
}
