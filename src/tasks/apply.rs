//! `kube_apply`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Context, extend, options};
use crate::apply::{Job, Settings};
use crate::base::failure::{Cause, Failure, Retry, Stage};
use crate::base::paths;
use crate::base::retry::{Deadline, Stop};
use crate::client::download::{download, printable};
use crate::cluster::Session;
use crate::kubeconfig::Options;
use crate::manifest::{Read, Reader};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sources {
    src: Value,
    /// Templates that the controller has rendered.
    rendered: Vec<Rendered>,
}

#[derive(Deserialize)]
struct Rendered {
    name: String,
    text: String,
}

pub async fn run(mut args: Value, context: &Context) -> Result<Value, Stop> {
    // Taken out first, so that the largest options are never copied.
    let mut take = |name| args.get_mut(name).map(Value::take).unwrap_or_default();
    let definition = take("definition");
    let sources: Sources = options(json!({"src": take("src"), "rendered": take("rendered")}))?;
    let connection: Options = options(args.clone())?;
    let settings: Settings = options(args)?;
    let deadline = context.deadline(&connection);
    if definition.is_null() && sources.src.is_null() && sources.rendered.is_empty() {
        return Err(Failure::arguments("Give the objects in src, definition or template.").into());
    }

    let mut reader = Reader::default();
    let places = match &sources.src {
        Value::Null => &[],
        Value::Array(places) => places.as_slice(),
        one => std::slice::from_ref(one),
    };
    let places: Option<Vec<&str>> = places.iter().map(Value::as_str).collect();
    let places = places
        .ok_or_else(|| Failure::arguments("src must be a path or URL, or a list of them."))?;
    let unfetched = read_places(&mut reader, &places, &deadline).await;
    sources
        .rendered
        .iter()
        .for_each(|template| reader.text(&template.name, template.text.as_bytes()));
    if !definition.is_null() {
        reader.definition(definition);
    }
    let mut read = reader.finish();
    read.problems.extend(unfetched);
    converge(&mut Session::new(&connection, &deadline), &deadline, read, &settings, context).await
}

/// Reads files, directories and URLs, and returns the failures of the URLs.
pub async fn read_places(
    reader: &mut Reader,
    places: &[&str],
    deadline: &Deadline,
) -> Vec<Failure> {
    let mut unfetched = Vec::new();
    for place in places {
        if !place.starts_with("http://") && !place.starts_with("https://") {
            reader.path(&paths::expand(place));
            continue;
        }
        let Ok(url) = Url::parse(place) else {
            unfetched.push(Failure::arguments("One of the URLs of manifests is not a valid URL."));
            continue;
        };
        let patience = deadline.branch();
        let fetch = async || download(&url, reader.room(), deadline.limit(Duration::MAX)).await;
        match patience.retry(fetch).await {
            Ok(content) => reader.text(&printable(&url), &content),
            Err(Stop::Failed(failure) | Stop::Paused(failure)) => {
                unfetched.push(Failure { retry: Retry::Never, ..failure })
            }
            Err(Stop::NeedsLock) => {}
        }
    }
    unfetched
}

/// Brings the cluster into line with what was `read`, and gives the task's result.
pub async fn converge(
    session: &mut Session<'_>,
    deadline: &Deadline,
    read: Read,
    settings: &Settings,
    context: &Context,
) -> Result<Value, Stop> {
    let settings = Settings {
        check_mode: context.check_mode,
        diff: context.diff,
        read_only: context.read_only,
        ..settings.clone()
    };
    let job = Job::new(read.manifests, read.problems, settings, context.resume("ledger"));
    read.warnings.into_iter().for_each(|warning| job.changes.warn(warning));

    let outcome = match Failure::gather(job.problems.clone()) {
        Ok(()) if job.is_empty() => Ok(()),
        Ok(()) => session.retry(async |client| job.attempt(client, deadline).await).await,
        Err(known) => Err(with_the_servers_objections(known, &job, session, deadline).await.into()),
    };
    let mut report = job.changes.report(outcome.is_err());
    if matches!(outcome, Err(Stop::Paused(_))) {
        report.insert("ledger".to_owned(), json!(job.changes));
    }
    context.connected(session.target(), extend(outcome.map(|()| json!({})), report))
}

/// Adds to the `known` faults of the input what a server has against the rest, if one is there now.
async fn with_the_servers_objections(
    known: Failure,
    job: &Job,
    session: &mut Session<'_>,
    deadline: &Deadline,
) -> Failure {
    let is_refused_outright =
        job.is_empty() || job.problems.iter().any(|problem| problem.cause == Cause::TooLarge);
    if is_refused_outright || session.reach(Stage::Ready).await.is_err() {
        return known;
    }
    let checked = session.retry(async |client| Ok(job.attempt(client, deadline).await)).await;
    match checked {
        Ok(Err(Stop::Failed(all))) if all.details.contains_key("problems") => all,
        _ => known,
    }
}
