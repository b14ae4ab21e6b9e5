//! `oc_secret` and `oc_configmap`, whose keys come from files on the host and from text.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::Call;
use super::args::{Args, as_text};
use super::kinds::texts;
use super::objects::{self, Update, Wanted};
use super::pick::Pick;
use crate::base::failure::{Cause, Failure};
use crate::base::paths;
use crate::base::retry::Stop;

/// What a Secret or a ConfigMap can hold.
const MOST_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Keys(BTreeMap<String, Vec<u8>>);

impl Keys {
    fn add(&mut self, key: &str, content: Vec<u8>) -> Result<(), Failure> {
        if self.0.insert(key.to_owned(), content).is_some() {
            return Err(Failure::arguments(format!("The key {key} is given twice.")));
        }
        if self.0.values().map(Vec::len).sum::<usize>() > MOST_BYTES {
            let msg = format!("With the key {key}, the data is over the limit of 1 MiB.");
            return Err(Failure::new(Cause::TooLarge, msg, "Split the keys over several objects."));
        }
        Ok(())
    }

    fn add_file(&mut self, key: &str, path: &str) -> Result<(), Failure> {
        let mut content = Vec::new();
        let file = File::open(paths::expand(path));
        file.and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut content)).map_err(
            |error| {
                let msg = format!("{path}, the file for the key {key}, cannot be read: {error}.");
                Failure::new(
                    Cause::InvalidArguments,
                    msg,
                    "Check the path, which is read on the host that runs the task.",
                )
                .with("file", path)
            },
        )?;
        self.add(key, content)
    }
}

pub async fn config_map(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let pick = Pick::new("ConfigMap", args.namespace()?, Some(args.required("name")?));
    let (files, literals) = (args.map("from_file")?, args.map("from_literal")?);
    let wanted = || {
        let mut keys = Keys::default();
        files.iter().flatten().try_for_each(|(key, path)| keys.add_file(key, &as_text(path)))?;
        literals
            .iter()
            .flatten()
            .try_for_each(|(key, value)| keys.add(key, as_text(value).into()))?;
        let mut fields = json!({});
        for (key, content) in keys.0 {
            match String::from_utf8(content) {
                Ok(text) => fields["data"][key] = text.into(),
                Err(binary) => {
                    fields["binaryData"][key] = BASE64_STANDARD.encode(binary.as_bytes()).into()
                }
            }
        }
        Wanted::one(&pick, fields)
    };
    objects::run(&args, call, &pick, wanted).await
}

pub async fn secret(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let pick = Pick::new("Secret", args.namespace()?, args.text("name")?);
    let files = args.maps("files", &["name", "path"])?.unwrap_or_default();
    let contents = args.maps("contents", &["path", "data"])?.unwrap_or_default();
    let (annotations, kind) = (texts(args.map("annotations")?), args.word("type")?);
    let (delete_after, force, decode) =
        (args.flag("delete_after")?, args.flag("force")?, args.flag("decode")?);
    if !files.is_empty() && !contents.is_empty() {
        return Err(args.wrong("files does not go with contents").into());
    }
    let wanted = || {
        let keys = secret_keys(&files, &contents)?;
        let kind = kind.as_deref().or(type_for(&keys));
        let data: Map<_, _> = keys
            .0
            .iter()
            .map(|(key, content)| (key.clone(), BASE64_STANDARD.encode(content).into()))
            .collect();
        let mut wanted = Wanted::one(
            &pick,
            json!({"metadata": {"annotations": annotations}, "type": kind, "data": data}),
        )?;
        if files.is_empty() && contents.is_empty() {
            wanted.update = Update::Metadata;
        }
        (wanted.recreate, wanted.reveals) = (force, decode);
        wanted.spent =
            files.iter().filter(|_| delete_after).map(|file| as_text(&file["path"])).collect();
        Ok(wanted)
    };
    let mut result = objects::run(&args, call, &pick, wanted).await?;
    let results = &mut result["module_results"];
    let secret = &results["results"][0];
    let (exists, decoded) = (secret["kind"].is_string(), decoded(&secret["data"], decode));
    (results["exists"], results["decoded"]) = (exists.into(), decoded);
    Ok(result)
}

fn secret_keys(files: &[Value], contents: &[Value]) -> Result<Keys, Failure> {
    let mut keys = Keys::default();
    for file in files {
        keys.add_file(&as_text(&file["name"]), &as_text(&file["path"]))?;
    }
    for content in contents {
        let path = as_text(&content["path"]);
        keys.add(path.rsplit('/').next().unwrap_or_default(), as_text(&content["data"]).into())?;
    }
    // The key that the role's own module gives a Secret with nothing in it.
    if keys.0.is_empty() {
        keys.add("null", Vec::new())?;
    }
    Ok(keys)
}

/// The type that `oc secrets new` takes from a lone key.
fn type_for(keys: &Keys) -> Option<&'static str> {
    match Vec::from_iter(keys.0.keys().map(String::as_str))[..] {
        [".dockercfg"] => Some("kubernetes.io/dockercfg"),
        [".dockerconfigjson"] => Some("kubernetes.io/dockerconfigjson"),
        _ => None,
    }
}

fn decoded(data: &Value, is_asked_for: bool) -> Value {
    let decode = |(key, value): (&String, &Value)| {
        let bytes = BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).unwrap_or_default();
        (key.clone(), Value::from(String::from_utf8_lossy(&bytes)))
    };
    data.as_object()
        .filter(|_| is_asked_for)
        .into_iter()
        .flatten()
        .map(decode)
        .collect::<Map<_, _>>()
        .into()
}
