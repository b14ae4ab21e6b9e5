//! The drop-in for kubespray's `kube`, which runs `kubectl apply --force`, `delete` and `get`.

mod call;
mod files;
mod kubectl;
mod report;
mod select;

use serde_json::{Value, json};

use super::refuse_empty_namespace;
use super::timeout::{KUBESPRAY, Timeout};
use crate::apply::{self, Settings};
use crate::base::failure::Failure;
use crate::base::object::Id;
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::Session;
use crate::kubeconfig::Options;
use crate::manifest::{Read, Reader};
use crate::tasks::sources::read_places;
use crate::tasks::writing::Writing;
use crate::tasks::{Context, options};
use call::{Call, Verb};

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let call = options::<Call>(args)?.tidy()?;
    let mut timeout = Timeout::new(KUBESPRAY, call.timeout, call.repetition);
    if call.verb() == Verb::Delete {
        timeout = timeout.outlasting_finalizers();
    }
    let (connection, deadline) =
        (kubectl::connection(&call).await?, timeout.deadline(context.slice));
    let mut session = Session::new(&connection, &deadline);
    let outcome = execute(&call, &mut session, &deadline, context).await;
    context.connected(session.target(), outcome.map_err(|stop| timeout.judge(stop, &deadline)))
}

/// How a call with the options `args` reaches its cluster.
pub async fn connection(args: Value) -> Result<Options, Failure> {
    kubectl::connection(&options::<Call>(args)?.substituted()).await
}

async fn execute(
    call: &Call,
    session: &mut Session<'_>,
    deadline: &Deadline,
    context: &Context,
) -> Result<Value, Stop> {
    // Selecting anew after a pause would chase the pods that replace the deleted ones.
    if let Some(writing) = Writing::resume(context)? {
        return write(writing, call, session, deadline, context).await;
    }
    let places = files::expand(&call.filename, call.recursive);
    if context.check_mode
        && call.verb() == Verb::Apply
        && let Some(place) = places.iter().find(|place| files::is_missing(place))
    {
        let msg =
            format!("{place} is not there. Check mode assumes that an earlier task writes it.");
        return Ok(json!({"changed": false, "skipped": true, "msg": msg}));
    }
    let read = match objects(call, &places, session, deadline).await {
        Err(Stop::Failed(refusal)) if call.means_absent(&refusal) => {
            return Ok(report::nothing(call.verb(), &refusal));
        }
        read => read?,
    };
    let verb = match call.verb() {
        Verb::Apply => apply::Verb::Apply,
        Verb::Delete if call.has_empty_namespace && places.is_empty() => {
            refuse_empty_namespace(read.manifests.iter().map(|manifest| Id::of(&manifest.value)))?;
            apply::Verb::Delete
        }
        Verb::Delete => apply::Verb::Delete,
        Verb::Get if places.is_empty() => return Ok(report::answer(!read.manifests.is_empty())),
        Verb::Get => {
            let all = async |client: &Client| Ok(select::all_exist(client, call, &read).await?);
            return Ok(report::answer(session.retry(all).await?));
        }
    };
    write(Writing::new(verb, read), call, session, deadline, context).await
}

async fn write(
    writing: Writing,
    call: &Call,
    session: &mut Session<'_>,
    deadline: &Deadline,
    context: &Context,
) -> Result<Value, Stop> {
    let settings = Settings {
        namespace: call.namespace.clone().or(call.has_empty_namespace.then(String::new)),
        recreate: true,
        // kubectl's --wait is only for the deletion inside a forced apply, never for readiness.
        wait: call.verb() == Verb::Delete,
        ..Settings::default()
    };
    Ok(report::success(writing.run(session, deadline, settings, context).await?, call))
}

/// The objects that a call is about: those in its files, or else those that its options select.
async fn objects(
    call: &Call,
    places: &[String],
    session: &mut Session<'_>,
    deadline: &Deadline,
) -> Result<Read, Stop> {
    if places.is_empty() {
        let selection = call.selection()?;
        let select = async |client: &Client| Ok(select::matching(client, call, &selection).await?);
        return Ok(Read { manifests: session.retry(select).await?, ..Read::default() });
    }
    let mut reader = Reader::default();
    let places = Vec::from_iter(places.iter().map(String::as_str));
    let unfetched = read_places(&mut reader, &places, deadline).await;
    let mut read = reader.finish();
    read.problems.extend(unfetched);
    if read.problems.is_empty() && read.manifests.iter().any(|own| call.is_elsewhere(&own.value)) {
        let strays = async |client: &Client| Ok(select::strays(client, call, &read).await?);
        read.problems = session.retry(strays).await?;
    }
    // An apply goes on, so that the server's objections are reported along with these.
    if call.verb() != Verb::Apply {
        Failure::gather(read.problems.clone())?;
    }
    Ok(read)
}
