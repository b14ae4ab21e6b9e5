//! `kube_create`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::writing::Writing;
use super::{Context, options};
use crate::apply::{Manager, Settings, Verb};
use crate::base::failure::Failure;
use crate::base::paths;
use crate::base::retry::Stop;
use crate::base::secret::Secret;
use crate::client::Client;
use crate::cluster::Session;
use crate::kubeconfig::Options;
use crate::manifest::render::{self, Line, Setting};
use crate::manifest::{Read, Reader};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    cmd: Option<Secret>,
    argv: Option<Vec<String>>,
    stdin: Secret,
    chdir: Option<String>,
    namespace: Option<String>,
    update: bool,
    wait: bool,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let mut connection: Options = options(args.clone())?;
    let args: Args = options(args)?;
    let words = match (&args.cmd, args.argv) {
        (Some(cmd), None) => render::split(cmd.expose())?,
        (None, Some(argv)) => argv,
        _ => return Err(Failure::arguments("Give either cmd or argv.").into()),
    };
    let chdir = args.chdir.as_deref().map(paths::expand);
    if let Some(missing) = chdir.as_ref().filter(|directory| !directory.is_dir()) {
        let msg = format!("chdir: {} is not a directory on this host.", missing.display());
        return Err(Failure::arguments(msg).into());
    }
    let line = Line::parse(words, chdir, &mut connection)?;
    let namespace = line.namespace.clone().or(args.namespace).filter(|name| !name.is_empty());

    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let render = async |client: &Client| {
        let target = client.target();
        let namespace = namespace.as_deref().unwrap_or(target.default_namespace());
        let limit = deadline.limit(Duration::MAX);
        Ok(render::render(&line, &Setting { target, namespace, stdin: &args.stdin, limit }).await?)
    };
    let verb = if args.update { Verb::Apply } else { Verb::Create };
    let writing = match Writing::resume(context)? {
        Some(writing) => writing,
        None => match session.retry(render).await.and_then(|json| Ok(objects(&json)?)) {
            Ok(read) => Writing::new(verb, read),
            Err(stop) => {
                let stop = stop.map(|failure| failure.with("objects", json!([])));
                return context.connected(session.target(), Err(stop));
            }
        },
    };
    let settings = Settings {
        namespace,
        wait: args.wait,
        field_manager: Manager::Create,
        ..Settings::default()
    };
    writing.run(&mut session, &deadline, settings, context).await
}

fn objects(rendered: &[u8]) -> Result<Read, Failure> {
    // An unfinished line may print its help and succeed.
    if !rendered.trim_ascii_start().starts_with(b"{") {
        return Err(Failure::arguments("cmd rendered no object. Is its subcommand complete?"));
    }
    let mut reader = Reader::default();
    reader.text("cmd", rendered);
    let mut read = reader.finish();
    // The user never sees the rendered text, so its lines would mean nothing.
    read.manifests.iter_mut().for_each(|manifest| manifest.origin.line = None);
    Ok(read)
}
