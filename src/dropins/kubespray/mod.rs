//! The drop-in for kubespray's `kube`, which runs `kubectl apply --force`, `delete` and `get`.

mod call;
mod files;
mod kubectl;
mod report;
mod select;
mod timeout;

use serde_json::{Value, json};

use crate::apply::{Settings, State};
use crate::base::failure::Failure;
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::Session;
use crate::kubeconfig::Options;
use crate::manifest::{Read, Reader};
use crate::tasks::apply::{converge, read_places};
use crate::tasks::{Context, options};
use call::{Call, Verb};
use timeout::Timeout;

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let call = options::<Call>(args)?.tidy()?;
    let patience = Timeout::of(&call);
    let connection =
        Options { timeout: patience.timeout(context.slice), ..kubectl::connection(&call).await? };
    let deadline =
        Deadline::start(connection.timeout, context.slice.map(|slice| patience.cut(slice)));
    let mut session = Session::new(&connection, &deadline);
    let outcome = execute(&call, &mut session, &deadline, context).await;
    context.connected(session.target(), outcome.map_err(|stop| patience.judge(stop, &deadline)))
}

async fn execute(
    call: &Call,
    session: &mut Session<'_>,
    deadline: &Deadline,
    context: &Context,
) -> Result<Value, Stop> {
    let places = files::expand(&call.filename, call.recursive);
    if context.check_mode
        && call.verb() == Verb::Apply
        && let Some(place) = places.iter().find(|place| files::is_missing(place))
    {
        let msg =
            format!("{place} is not there. Check mode assumes that an earlier task writes it.");
        return Ok(json!({"changed": false, "skipped": true, "msg": msg}));
    }
    let read = match objects(call, &places, session, deadline, context).await {
        Err(Stop::Failed(refusal)) if call.means_absent(&refusal) => {
            return Ok(report::nothing(call.verb(), &refusal));
        }
        read => read?,
    };
    let settings = Settings { namespace: call.namespace.clone(), ..Settings::default() };
    let settings = match call.verb() {
        // kubectl's --wait is only for the deletion inside a forced apply, never for readiness.
        Verb::Apply => Settings { recreate: true, ..settings },
        Verb::Delete => Settings { state: State::Absent, wait: true, ..settings },
        Verb::Get if places.is_empty() => return Ok(report::answer(!read.manifests.is_empty())),
        Verb::Get => {
            let all = async |client: &Client| Ok(select::all_exist(client, call, &read).await?);
            return Ok(report::answer(session.retry(all).await?));
        }
    };
    let selected = places.is_empty().then(|| select::remember(&read.manifests));
    match converge(session, deadline, read, &settings, context).await {
        Ok(result) => Ok(report::success(result, call)),
        Err(Stop::Paused(failure)) => Err(Stop::Paused(failure.with(select::KEY, selected))),
        Err(stop) => Err(stop),
    }
}

/// The objects that a call is about: those in its files, or else those that its options select.
async fn objects(
    call: &Call,
    places: &[String],
    session: &mut Session<'_>,
    deadline: &Deadline,
    context: &Context,
) -> Result<Read, Stop> {
    // Selecting anew after a pause would chase the pods that replace the deleted ones.
    if let Some(selected) = context.resume(select::KEY) {
        return Ok(Read { manifests: select::recall(selected), ..Read::default() });
    }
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
