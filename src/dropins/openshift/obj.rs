//! `oc_obj`.

use serde_json::{Map, Value};

use super::Call;
use super::args::Args;
use super::objects::{self, Update, Wanted};
use super::pick::Pick;
use crate::base::failure::Failure;
use crate::base::paths;
use crate::base::retry::Stop;
use crate::manifest::Reader;

pub async fn run(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let is_said = |selector: &String| !selector.trim().is_empty();
    let mut pick = Pick {
        kind: args.required("kind")?,
        namespace: args.namespace()?,
        all_namespaces: args.flag("all_namespaces")?,
        name: args.text("name")?,
        selector: args.text("selector")?.filter(is_said),
        field_selector: args.text("field_selector")?.filter(is_said),
    };
    let (files, content) = (args.words("files")?, args.map("content")?);
    let (delete_after, force) = (args.flag("delete_after")?, args.flag("force")?);
    let selects = pick.selector.is_some() || pick.field_selector.is_some();
    if selects && pick.name.take().is_some_and(|name| !name.is_empty()) {
        return Err(args.wrong("name does not go with selector or field_selector").into());
    }
    if pick.all_namespaces && pick.name.is_some() && call.state != "list" {
        return Err(args.wrong("name does not go with all_namespaces").into());
    }
    let wanted = || {
        let mut wanted = match (files.as_slice(), content) {
            ([first, others @ ..], None) => from_file(first, others)?,
            ([], Some(content)) => from_content(content, &args)?,
            _ => return Err(args.wrong("state present needs either files or content")),
        };
        wanted.recreate = force;
        wanted.spent = if delete_after { files } else { Vec::new() };
        Ok(wanted)
    };
    objects::run(&args, call, &pick, wanted).await
}

fn finish(reader: Reader) -> Result<Wanted, Failure> {
    let read = reader.finish();
    Failure::gather(read.problems)?;
    Ok(Wanted { warnings: read.warnings, ..Wanted::new(read.manifests) })
}

pub fn from_file(first: &str, others: &[String]) -> Result<Wanted, Failure> {
    let mut reader = Reader::default();
    reader.path(&paths::expand(first));
    let mut wanted = finish(reader)?;
    let ignored =
        |path| format!("{path} is not read: oc_obj has always read only the first of its files.");
    wanted.warnings.extend(others.iter().map(ignored));
    Ok(wanted)
}

/// `content` is `{path, data}`, of which the path only named a temporary file, or else the object.
fn from_content(mut content: Map<String, Value>, args: &Args) -> Result<Wanted, Failure> {
    let data = if content.contains_key("kind") { None } else { content.remove("data") };
    let data = data.unwrap_or(content.into());
    let wanted = match data.as_object().filter(|fields| !fields.contains_key("apiVersion")) {
        Some(fields) if fields.keys().any(|field| field.contains(['.', '['])) => {
            return Err(args.wrong(
                "content takes whole top-level fields, and no paths such as spec.replicas",
            ));
        }
        Some(_) => Wanted { fragment: Some(data), ..Wanted::new(Vec::new()) },
        None => {
            let mut reader = Reader::default();
            reader.definition(data);
            finish(reader)?
        }
    };
    Ok(Wanted { update: Update::ReplaceGiven, ..wanted })
}
