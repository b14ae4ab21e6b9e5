//! `kube_patch`.

use serde_json::Value;

use super::targets::Targets;
use super::writing::Writing;
use super::{Context, options};
use crate::apply::{Manager, Patch, PatchOptions, Settings, Verb};
use crate::base::failure::{Evidence, Failure};
use crate::base::retry::Stop;
use crate::client::Client;
use crate::kubeconfig::Options;
use crate::yaml;

pub async fn run(mut args: Value, context: &Context) -> Result<Value, Stop> {
    if let Some(text) = args["patch"].as_str() {
        args["patch"] = parse(text)?;
    }
    let patch = Patch::try_from(options::<PatchOptions>(args.clone())?)?;
    let (targets, connection): (_, Options) = (Targets::new(&args)?, options(args.clone())?);
    let settings = Settings {
        patch: Some(patch),
        field_manager: Manager::patching(),
        how_to_recreate: "use kube_apply with recreate: true",
        ..options(args)?
    };
    let select = async |client: &Client| match targets.operations(client, Verb::Patch).await {
        Err(unknown) if unknown.evidence == Evidence::UnknownKind && context.check_mode => {
            let warning =
                format!("{} Check mode assumes that an earlier task adds it.", unknown.msg);
            Ok(Writing::nothing(warning))
        }
        operations => Ok(Writing::of(operations?)),
    };
    Writing::select_and_run(&connection, settings, context, select).await
}

/// A patch in JSON or YAML text, as kubectl takes it.
fn parse(text: &str) -> Result<Value, Failure> {
    match yaml::documents(text.as_bytes()) {
        Ok(mut documents) if documents.len() == 1 => Ok(documents.remove(0).value),
        Ok(_) => Err(Failure::arguments("patch must be one map or list.")),
        Err(error) => Err(Failure::arguments(format!("patch cannot be read: {error}."))),
    }
}
