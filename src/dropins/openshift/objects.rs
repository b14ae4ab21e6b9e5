//! The three states of a module that is about whole objects.

use std::fs;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::args::Args;
use super::cluster::{Cluster, creating, manifests};
use super::pick::Pick;
use super::{Call, legacy, revise};
use crate::apply::{Settings, Verb};
use crate::base::failure::{Cause, Failure};
use crate::base::object::Fields;
use crate::base::retry::Stop;
use crate::base::{paths, secret};
use crate::cluster::discovery::Resource;
use crate::manifest::Manifest;

/// How an object that exists is changed. [`revise`] has the rules.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Update {
    Replace,
    ReplaceButAddress,
    ReplaceGiven,
    Metadata,
}

impl Update {
    fn verb(self) -> Verb {
        creating(match self {
            Self::Replace => revise::replace,
            Self::ReplaceButAddress => revise::replace_but_address,
            Self::ReplaceGiven => revise::replace_given,
            Self::Metadata => revise::metadata,
        })
    }
}

/// What `state: present` writes.
#[derive(Serialize, Deserialize)]
pub struct Wanted {
    pub manifests: Vec<Manifest>,
    /// Some top-level fields for the picked object, in place of manifests.
    pub fragment: Option<Value>,
    pub update: Update,
    pub recreate: bool,
    /// Whether the task asked to read the secrets of what it writes.
    pub reveals: bool,
    /// Files to delete once the objects are in place.
    pub spent: Vec<String>,
    pub warnings: Vec<String>,
}

impl Wanted {
    pub fn new(mut manifests: Vec<Manifest>) -> Self {
        manifests.iter_mut().for_each(|manifest| legacy::modernise(&mut manifest.value));
        Self {
            manifests,
            fragment: None,
            update: Update::Replace,
            recreate: false,
            reveals: false,
            spent: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The object that `pick` names, with `fields`.
    pub fn one(pick: &Pick, mut fields: Value) -> Result<Self, Failure> {
        (fields["apiVersion"], fields["kind"]) = ("v1".into(), pick.kind.split('.').next().into());
        fields["metadata"]["name"] = json!(pick.name);
        Ok(Self::new(manifests(vec![fields])?))
    }
}

/// Lists, deletes or writes. `wanted` is called only to write, and once, as it may read files.
pub async fn run(
    args: &Args,
    call: &Call<'_>,
    pick: &Pick,
    wanted: impl FnOnce() -> Result<Wanted, Failure>,
) -> Result<Value, Stop> {
    args.finish()?;
    // A variable that came out empty must not turn one object into all of them.
    let is_aimed = match (call.state, pick.name.as_deref()) {
        (_, Some(name)) => !name.is_empty(),
        ("absent", None) => pick.selector.is_some(),
        (state, None) => state == "list",
    };
    if !is_aimed {
        return Err(args
            .wrong(&format!("state {} needs a name that is not empty", call.state))
            .into());
    }
    if call.state == "present" && call.checkpoint.wanted.borrow().is_none() {
        call.checkpoint.wanted.replace(Some(Rc::new(wanted()?)));
    }
    let wanted = call.checkpoint.wanted.borrow().clone();
    call.perform(async |cluster| match &wanted {
        Some(wanted) => write(cluster, pick, wanted).await,
        None if call.state == "absent" => pick.delete(cluster).await,
        None => Ok(pick.read(cluster).await?),
    })
    .await
}

pub async fn write(cluster: &Cluster<'_>, pick: &Pick, wanted: &Wanted) -> Result<Value, Stop> {
    wanted.warnings.iter().for_each(|warning| cluster.changes.warn(warning));
    // A kind that the manifests bear out may yet arrive, and the engine waits for it.
    let is_borne_out =
        wanted.manifests.iter().any(|manifest| is_called(&manifest.value, &pick.kind));
    let mut resources = pick.resources(cluster, !is_borne_out).await?;
    let mut given = wanted.manifests.clone();
    if let (Some(fragment), Some(resource)) = (&wanted.fragment, resources.first()) {
        given = manifests(vec![complete(fragment, resource, pick)])?;
    }
    let own = given.iter().find(|manifest| {
        let is_of_kind = resources.iter().any(|resource| manifest.value["kind"] == *resource.kind);
        (is_of_kind || resources.is_empty())
            && manifest.value["metadata"]["name"] == json!(pick.name)
    });
    let pick = match own.filter(|_| resources.iter().all(|resource| resource.namespaced)) {
        Some(own) => in_namespace_of(own, pick)?,
        None => pick.clone(),
    };
    let predicted = own.map(|own| own.value.clone()).filter(|_| cluster.context.check_mode);
    let settings = Settings {
        namespace: pick.namespace.clone(),
        recreate: wanted.recreate,
        ..Settings::default()
    };
    cluster.apply(given, wanted.update.verb(), settings).await?;

    if resources.is_empty() {
        resources = pick.resources(cluster, !cluster.context.check_mode).await?;
    }
    let mut found = pick.find(cluster, &resources).await?;
    found.extend(predicted.filter(|_| found.is_empty()));
    found.iter_mut().filter(|_| !wanted.reveals).for_each(secret::conceal);
    for path in wanted.spent.iter().filter(|_| !cluster.context.check_mode) {
        let file = paths::expand(path);
        // Not /dev/null, for one.
        if file.is_file()
            && let Err(error) = fs::remove_file(file)
        {
            cluster.changes.warn(format!("{path} could not be deleted: {error}."));
        }
    }
    Ok(pick.answer(&resources, found))
}

/// Whether `kind` is the kind of `object`, in the singular or the plural.
fn is_called(object: &Value, kind: &str) -> bool {
    let stem = object.text("/kind").trim_end_matches('y').to_lowercase();
    legacy::kinds(kind).iter().any(|(kind, _)| kind.to_lowercase().starts_with(&stem))
}

fn complete(fragment: &Value, resource: &Resource, pick: &Pick) -> Value {
    let identity = json!({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": pick.name}});
    crate::apply::overlay(&identity, fragment)
}

/// `pick`, in the namespace that its manifest states, unless the task states another.
fn in_namespace_of(own: &Manifest, pick: &Pick) -> Result<Pick, Failure> {
    match (own.value.text("/metadata/namespace"), pick.namespace.as_deref()) {
        ("", _) => Ok(pick.clone()),
        (stated, Some(asked)) if stated != asked && asked != "default" => Err(own.origin.problem(
            Cause::InvalidManifest,
            format!(
                "the object is in the namespace {stated}, and the task's namespace is {asked}."
            ),
            "Make the two the same, or take the namespace out of the manifest.",
        )),
        (stated, _) => Ok(Pick { namespace: Some(stated.to_owned()), ..pick.clone() }),
    }
}
