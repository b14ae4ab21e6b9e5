//! `oc_edit`.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value, json};

use super::args::Args;
use super::cluster::{Cluster, manifests, merge_patch};
use super::objects::{self, Wanted};
use super::pick::Pick;
use super::yedit::Edits;
use super::{Call, obj};
use crate::apply::merge_patch_between;
use crate::base::failure::{Cause, Failure};
use crate::base::object::remove;
use crate::base::retry::Stop;
use crate::base::secret;

pub async fn run(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let pick = Pick::new(&args.required("kind")?, args.namespace()?, Some(args.required("name")?));
    let separator = args.word("separator")?.unwrap_or_else(|| ".".to_owned());
    let (content, edits) = (args.map("content")?, args.maps("edits", &["key", "value"])?);
    let (file, force) = (args.word("file_name")?, args.flag("force")?);
    // One reader takes both formats.
    args.text("file_format")?;
    args.finish()?;
    let edits = match (content, edits) {
        (Some(content), None) => Edits::of_content(content, &separator),
        (None, Some(edits)) => Edits::of_list(&edits, &separator),
        _ => Err("give either content or edits".to_owned()),
    };
    let edits = Rc::new(edits.map_err(|fault| args.wrong(&fault))?);
    let request = Request { pick, edits, file, force };
    call.perform(async |cluster| {
        let mut results = request.attempt(cluster).await?;
        results["updated"] = cluster.changes.changed().into();
        Ok(results)
    })
    .await
}

struct Request {
    pick: Pick,
    edits: Rc<Edits>,
    file: Option<String>,
    force: bool,
}

impl Request {
    async fn attempt(&self, cluster: &Cluster<'_>) -> Result<Value, Stop> {
        // An earlier try may have deleted the object, to create it again from this.
        let earlier = cluster.checkpoint.wanted.borrow().clone();
        if let Some(wanted) = earlier {
            return objects::write(cluster, &self.pick, &wanted).await;
        }
        let Some(live) = self.pick.existing(cluster).await? else {
            return self.answer(cluster).await;
        };
        let mut wanted = match &self.file {
            Some(path) => obj::from_file(path, &[])?,
            None => match self.patch(cluster, &live).await {
                Err(Stop::Failed(fixed)) if fixed.cause == Cause::ImmutableField && self.force => {
                    cluster.abandon_patch();
                    Wanted::new(manifests(vec![as_manifest(&live)])?)
                }
                Err(stop) => return Err(stop),
                Ok(()) => return self.answer(cluster).await,
            },
        };
        let identity = |object: &Value| json!([object["kind"], object["metadata"]["name"]]);
        match wanted.manifests.as_mut_slice() {
            [own] if identity(&own.value) == identity(&live) => {
                own.value = self.edits.made_to(&own.value)?;
            }
            _ => {
                let msg = "file_name must hold just the object that kind and name say.";
                return Err(Failure::arguments(msg).into());
            }
        }
        let wanted = Rc::new(Wanted { recreate: self.force, ..wanted });
        cluster.checkpoint.wanted.replace(Some(wanted.clone()));
        objects::write(cluster, &self.pick, &wanted).await
    }

    /// Makes the edits to the object as the engine reads it, so that no other writer's are lost.
    async fn patch(&self, cluster: &Cluster<'_>, live: &Value) -> Result<(), Stop> {
        // The engine keeps the values of the patch that it starts with out of its messages.
        let first = merge_patch_between(live, &self.edits.made_to(live)?);
        let fields =
            Vec::from_iter(first.as_object().into_iter().flat_map(|it| it.keys().cloned()));
        let misfit = Rc::new(RefCell::new(None));
        let (edits, noted) = (self.edits.clone(), misfit.clone());
        let rule = move |now: &Value| {
            let edited = edits.made_to(now);
            noted.replace(edited.as_ref().err().cloned());
            let mut patch = merge_patch_between(now, edited.as_ref().unwrap_or(now));
            // Where nothing is left to do, the first patch must not show through.
            for field in &fields {
                if patch.get(field).is_none() {
                    patch[field] = now[field].clone();
                }
            }
            patch
        };
        cluster.patch(std::slice::from_ref(live), merge_patch(first)?.with_rule(rule)).await?;
        misfit.take().map_or(Ok(()), |failure| Err(failure.into()))
    }

    async fn answer(&self, cluster: &Cluster<'_>) -> Result<Value, Stop> {
        let resources = self.pick.resources(cluster, true).await?;
        let mut found = self.pick.find(cluster, &resources).await?;
        found.iter_mut().for_each(secret::conceal);
        Ok(self.pick.answer(&resources, found))
    }
}

/// `live` without what only a server may write.
fn as_manifest(live: &Value) -> Value {
    let mut manifest = live.clone();
    remove(&mut manifest, "/status");
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"] {
        remove(&mut manifest, &format!("/metadata/{field}"));
    }
    manifest
}
