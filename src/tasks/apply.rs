//! `kube_apply`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::writing::Writing;
use super::{Context, options};
use crate::apply::{Pruning, Settings, State};
use crate::base::failure::{Failure, Retry};
use crate::base::paths;
use crate::base::retry::{Deadline, Stop};
use crate::client::download::{download, printable};
use crate::cluster::Session;
use crate::kubeconfig::Options;
use crate::manifest::{Read, Reader};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Goal {
    state: State,
}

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
    let Goal { state } = options(args.clone())?;
    let connection: Options = options(args.clone())?;
    let pruning = Pruning::new(options(args.clone())?)?;
    let settings: Settings = options(args)?;
    let has_input = !definition.is_null() || !sources.src.is_null() || !sources.rendered.is_empty();
    let deadline = context.deadline(&connection);
    let writing = match Writing::resume(context)? {
        Some(writing) => writing,
        None if !has_input && !pruning.as_ref().is_some_and(Pruning::is_removal) => {
            let msg = "Give the objects in src, definition or template.";
            return Err(Failure::arguments(msg).into());
        }
        None => {
            Writing::new(state.into(), read(sources, definition, &deadline).await?).with(pruning)
        }
    };
    writing.run(&mut Session::new(&connection, &deadline), &deadline, settings, context).await
}

async fn read(sources: Sources, definition: Value, deadline: &Deadline) -> Result<Read, Failure> {
    let mut reader = Reader::default();
    let places = match &sources.src {
        Value::Null => &[],
        Value::Array(places) => places.as_slice(),
        one => std::slice::from_ref(one),
    };
    let places: Option<Vec<&str>> = places.iter().map(Value::as_str).collect();
    let places = places
        .ok_or_else(|| Failure::arguments("src must be a path or URL, or a list of them."))?;
    let unfetched = read_places(&mut reader, &places, deadline).await;
    sources
        .rendered
        .iter()
        .for_each(|template| reader.text(&template.name, template.text.as_bytes()));
    if !definition.is_null() {
        reader.definition(definition);
    }
    let mut read = reader.finish();
    read.problems.extend(unfetched);
    Ok(read)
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
        let fetch = async || download(&url, reader.room(), deadline.limit(Duration::MAX)).await;
        match deadline.branch().retry(fetch).await {
            Ok(content) => reader.text(&printable(&url), &content),
            Err(Stop::Failed(failure) | Stop::Paused(failure)) => {
                unfetched.push(Failure { retry: Retry::Never, ..failure })
            }
            Err(Stop::NeedsLock | Stop::ReleasesLock) => {}
        }
    }
    unfetched
}
