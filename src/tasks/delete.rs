//! `kube_delete`.

use serde_json::Value;

use super::targets::Targets;
use super::writing::Writing;
use super::{Context, options};
use crate::apply::{Settings, Verb};
use crate::base::failure::Evidence;
use crate::base::retry::Stop;
use crate::client::Client;
use crate::cluster::selector::Selector;
use crate::kubeconfig::Options;

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let (targets, connection): (_, Options) = (Targets::new(&args)?, options(args.clone())?);
    let settings: Settings = options(args)?;
    let select = async |client: &Client| match targets.operations(client, Verb::Delete).await {
        Err(unknown) if unknown.evidence != Evidence::UnknownKind => Err(unknown.into()),
        Err(unknown) if names_an_add_on(&targets.0) => {
            Ok(Writing::nothing(format!("{} Nothing was deleted.", unknown.msg)))
        }
        Err(mut unknown) => {
            unknown.fix = "Check the spelling. For a kind whose CRD may have been removed, give its group too, as in certificates.cert-manager.io.".to_owned();
            Err(unknown.retry_briefly().into())
        }
        Ok(operations) => Ok(Writing::of(operations)),
    };
    Writing::select_and_run(&connection, settings, context, select).await
}

/// Whether the one kind is given with the group of a CRD, whose objects went when that did.
fn names_an_add_on(selector: &Selector) -> bool {
    let [kind] = selector.kinds.as_slice() else { return false };
    let group = selector.api_version.as_deref().or(kind.split_once('.').map(|(_, group)| group));
    group
        .and_then(|group| group.split('/').next())
        .is_some_and(|group| !crate::apply::is_built_in(group))
}
