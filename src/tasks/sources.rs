//! The options that give `kube_apply` its objects.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Context, options};
use crate::base::failure::{Failure, Retry};
use crate::base::paths;
use crate::base::retry::{Deadline, Stop};
use crate::client::download::{download, printable};
use crate::kubeconfig::Options;
use crate::manifest::{Loaded, Loader, Read, Reader};

/// They are read in this order.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sources {
    src: Value,
    /// What the controller has made of `files`.
    loaded: Option<Loaded>,
    /// Templates that the controller has rendered.
    rendered: Vec<Rendered>,
    #[serde(skip)]
    definition: Value,
    recursive: bool,
}

#[derive(Deserialize)]
struct Rendered {
    name: String,
    text: String,
}

impl Sources {
    /// Takes them out of a task's options, so that the largest options are never copied.
    pub fn take(args: &mut Value) -> Result<Self, Failure> {
        let mut take = |name| args.get_mut(name).map(Value::take).unwrap_or_default();
        let given = ["src", "loaded", "rendered", "recursive"].map(|name| (name, take(name)));
        Ok(Self { definition: take("definition"), ..options(Value::from_iter(given))? })
    }

    /// Whether the task has none of these options.
    pub fn is_empty(&self) -> bool {
        let from_controller = self.loaded.is_some() || !self.rendered.is_empty();
        self.src.is_null() && self.definition.is_null() && !from_controller
    }

    /// The objects of all the sources, and all their problems.
    pub async fn read(self, deadline: &Deadline) -> Result<Read, Failure> {
        let places = match &self.src {
            Value::Null => &[],
            Value::Array(places) => places.as_slice(),
            one => std::slice::from_ref(one),
        };
        let places: Option<Vec<&str>> =
            places.iter().map(|place| place.as_str().filter(|it| !it.is_empty())).collect();
        let places = places.ok_or_else(|| {
            Failure::arguments("src must be a path or URL, or a list of them, and not empty.")
        })?;
        let (mut reader, mut unfetched) = (Reader::default(), Vec::new());
        for place in places {
            if is_url(place) {
                unfetched.extend(fetch(&mut reader, place, deadline).await);
            } else {
                let limit = deadline.limit(Duration::MAX);
                reader.source(&paths::expand(place), self.recursive, limit).await;
            }
        }
        reader.loaded(self.loaded.unwrap_or_default());
        for template in &self.rendered {
            reader.text(&template.name, template.text.as_bytes());
        }
        if !self.definition.is_null() {
            reader.definition(self.definition);
        }
        let mut read = reader.finish();
        read.problems.extend(unfetched);
        Ok(read)
    }
}

/// Runs on the controller: from the paths of `files` to the option `loaded`.
pub async fn load_files(args: Value, context: &Context) -> Result<Value, Stop> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Files {
        paths: Vec<PathBuf>,
        recursive: bool,
    }
    let deadline = context.deadline(&options::<Options>(args.clone())?);
    let Files { paths, recursive } = options(args)?;
    let mut loader = Loader::on_controller();
    for path in paths {
        loader.source(&path, recursive, deadline.limit(Duration::MAX)).await;
    }
    let mut loaded = loader.finish();
    Failure::gather(std::mem::take(&mut loaded.problems))?;
    Ok(json!(loaded))
}

/// Reads files, directories and URLs as `kubectl apply -f` does, and returns the failures of the URLs.
pub async fn read_places(
    reader: &mut Reader,
    places: &[&str],
    deadline: &Deadline,
) -> Vec<Failure> {
    let mut unfetched = Vec::new();
    for place in places {
        if is_url(place) {
            unfetched.extend(fetch(reader, place, deadline).await);
        } else {
            reader.path(&paths::expand(place));
        }
    }
    unfetched
}

fn is_url(place: &str) -> bool {
    place.starts_with("http://") || place.starts_with("https://")
}

/// Reads a URL, or says why it cannot.
async fn fetch(reader: &mut Reader, url: &str, deadline: &Deadline) -> Option<Failure> {
    let Ok(url) = Url::parse(url) else {
        return Some(Failure::arguments("One of the URLs of manifests is not a valid URL."));
    };
    let get = async || download(&url, reader.room(), deadline.limit(Duration::MAX)).await;
    match deadline.branch().retry(get).await {
        Ok(content) => reader.text(&printable(&url), &content),
        Err(Stop::Failed(failure) | Stop::Paused(failure)) => {
            return Some(Failure { retry: Retry::Never, ..failure });
        }
        Err(Stop::NeedsLock | Stop::ReleasesLock) => {}
    }
    None
}
