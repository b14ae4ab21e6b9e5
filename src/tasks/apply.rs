//! `kube_apply`.

use serde::Deserialize;
use serde_json::Value;

use super::sources::Sources;
use super::writing::Writing;
use super::{Context, options};
use crate::apply::{Pruning, Settings, State};
use crate::base::failure::Failure;
use crate::base::retry::Stop;
use crate::cluster::Session;
use crate::kubeconfig::Options;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Goal {
    state: State,
}

pub async fn run(mut args: Value, context: &Context) -> Result<Value, Stop> {
    let sources = Sources::take(&mut args)?;
    let Goal { state } = options(args.clone())?;
    let connection: Options = options(args.clone())?;
    let mut pruning = Pruning::new(options(args.clone())?)?;
    let settings: Settings = options(args)?;
    let deadline = context.deadline(&connection);
    let writing = match Writing::resume(context)? {
        Some(writing) => writing,
        None if sources.is_empty() && !pruning.as_ref().is_some_and(Pruning::is_removal) => {
            let msg = "Give the objects in src, files, definition or template.";
            return Err(Failure::arguments(msg).into());
        }
        None => {
            let read = sources.read(&deadline).await?;
            pruning.iter_mut().for_each(|pruning| pruning.coverage = read.coverage);
            Writing::new(state.into(), read).with(pruning)
        }
    };
    writing.run(&mut Session::new(&connection, &deadline), &deadline, settings, context).await
}
