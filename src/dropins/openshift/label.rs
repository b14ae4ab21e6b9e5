//! `oc_label`.

use serde_json::{Map, Value, json};

use super::Call;
use super::args::{Args, as_text};
use super::cluster::{Cluster, changing, stub};
use super::pick::Pick;
use super::revise;
use crate::base::failure::{Cause, Failure};
use crate::base::object::Id;
use crate::base::retry::Stop;

pub async fn run(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let kind = args.choice("kind", &["node", "pod", "namespace"])?.unwrap_or("node");
    let mut pick = Pick::new(kind, args.word("namespace")?, args.word("name")?);
    pick.selector = args.word("selector")?.filter(|selector| !selector.trim().is_empty());
    let keys: &[&str] = if call.state == "absent" { &["key"] } else { &["key", "value"] };
    let given = args.maps("labels", keys)?;
    args.finish()?;
    let aims = usize::from(pick.name.is_some()) + usize::from(pick.selector.is_some());
    if aims > 1 || (call.state != "list" && (aims == 0 || given.is_none())) {
        return Err(args.wrong("give labels, and either name or selector").into());
    }
    let label = |label: &Value| (as_text(&label["key"]), as_text(&label["value"]).into());
    let labels: Map<String, Value> = given.iter().flatten().map(label).collect();
    call.perform(async |cluster| attempt(cluster, call.state, &pick, &labels).await).await
}

async fn attempt(
    cluster: &Cluster<'_>,
    state: &str,
    pick: &Pick,
    labels: &Map<String, Value>,
) -> Result<Value, Stop> {
    let resources = pick.resources(cluster, true).await?;
    let mut found = pick.find(cluster, &resources).await?;
    if let (Some(name), [], "add" | "present") = (&pick.name, found.as_slice(), state) {
        let fix = "Check the name and the namespace, and that the object is created first.";
        // A node may be about to register.
        cluster.lacks(
            Failure::new(
                Cause::ObjectNotReady,
                format!("There is no {} {name} to label.", pick.kind),
                fix,
            )
            .retry_briefly(),
        )?;
    }
    if state != "list" {
        let rule = match state {
            "add" => revise::metadata,
            "absent" => revise::remove_labels,
            _ => revise::set_labels,
        };
        let labelled = |object: &Value| {
            let mut manifest = stub(&Id::of(object));
            manifest["metadata"]["labels"] = labels.clone().into();
            manifest
        };
        cluster.write(found.iter().map(labelled).collect(), changing(rule)).await?;
        found = pick.find(cluster, &resources).await?;
    }
    let of = |object: &Value| object["metadata"].get("labels").cloned().unwrap_or(json!({}));
    let mut each: Vec<Value> = found.iter().map(of).collect();
    if pick.name.is_some() && each.is_empty() {
        each.push(json!({}));
    }
    let mut results = pick.answer(&resources, found);
    (results["item_count"], results["labels"]) = (each.len().into(), each.into());
    Ok(results)
}
