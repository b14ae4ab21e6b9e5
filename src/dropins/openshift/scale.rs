//! `oc_scale`.

use serde_json::{Value, json};

use super::Call;
use super::args::Args;
use super::cluster::merge_patch;
use super::pick::Pick;
use crate::base::object::Fields;
use crate::base::retry::Stop;

pub async fn run(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let kind = args.choice("kind", &["dc", "rc"])?.unwrap_or("dc");
    let pick = Pick::new(kind, args.namespace()?, Some(args.required("name")?));
    let wanted = args.count("replicas")?.filter(|_| call.state == "present");
    args.finish()?;
    if call.state == "present" && wanted.is_none() {
        return Err(args.wrong("state present needs replicas").into());
    }
    call.perform(async |cluster| {
        let found = pick.existing(cluster).await?;
        let Some(replicas) = wanted else {
            return Ok(found.iter().map(|object| object.count("/spec/replicas")).collect());
        };
        // OpenShift leaves out a count of 0, so writing one would look like a change.
        if let Some(object) = found.filter(|it| it.count("/spec/replicas") != i64::from(replicas)) {
            cluster.patch(&[object], merge_patch(json!({"spec": {"replicas": replicas}}))?).await?;
        }
        Ok(json!([replicas]))
    })
    .await
}
