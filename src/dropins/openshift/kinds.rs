//! `oc_serviceaccount`, `oc_service` and `oc_clusterrole`, whose options are an object's fields.

use serde_json::{Map, Value, json};

use super::Call;
use super::args::Args;
use super::objects::{self, Update, Wanted};
use super::pick::Pick;
use crate::base::object::Fields;
use crate::base::retry::Stop;

pub async fn service_account(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let pick = Pick::new(
        "ServiceAccount",
        Some(args.required("namespace")?),
        Some(args.required("name")?),
    );
    let mut fields = json!({});
    for (option, field) in [("secrets", "secrets"), ("image_pull_secrets", "imagePullSecrets")] {
        let names = args.words(option)?;
        if !names.is_empty() {
            fields[field] = names.iter().map(|name| json!({"name": name})).collect();
        }
    }
    objects::run(&args, call, &pick, || Wanted::one(&pick, fields)).await
}

pub async fn service(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let pick = Pick::new("Service", args.namespace()?, args.text("name")?);
    let external = args.words("external_ips")?;
    let fields = json!({
        "metadata": {"labels": texts(args.map("labels")?), "annotations": texts(args.map("annotations")?)},
        "spec": {
            "type": args.word("service_type")?.as_deref().unwrap_or("ClusterIP"),
            "sessionAffinity": args.word("session_affinity")?.as_deref().unwrap_or("None"),
            "selector": texts(args.map("selector")?),
            "ports": args.maps("ports", &["port"])?.map(|ports| Vec::from_iter(ports.into_iter().map(complete))),
            "clusterIP": args.word("clusterip")?,
            "externalIPs": (!external.is_empty()).then_some(external),
        },
    });
    // The field had left the API before 3.11, whose servers drop it.
    args.text("portalip")?;
    let wanted = || Ok(Wanted { update: Update::ReplaceButAddress, ..Wanted::one(&pick, fields)? });
    let mut result = objects::run(&args, call, &pick, wanted).await?;
    let results = &mut result["module_results"];
    results["clusterip"] = results.text("/results/0/spec/clusterIP").into();
    Ok(result)
}

pub async fn cluster_role(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let pick = Pick::new("ClusterRole.rbac.authorization.k8s.io", None, args.text("name")?);
    let rules = args.maps("rules", &["verbs"])?;
    let wanted = || Wanted::one(&pick, json!({"rules": rules.unwrap_or_default()}));
    let mut result = objects::run(&args, call, &pick, wanted).await?;
    let results = &mut result["module_results"];
    // The roles read a listed role as `results.metadata.name`.
    if call.state == "list" && results["stderr"].is_null() {
        results["results"] = results["results"][0].take();
    }
    Ok(result)
}

/// A map of labels, in which YAML has read `true` and `443` as other than text.
pub fn texts(map: Option<Map<String, Value>>) -> Option<Map<String, Value>> {
    let text = |value: Value| {
        if value.is_boolean() || value.is_number() { value.to_string().into() } else { value }
    };
    Some(
        map.filter(|map| !map.is_empty())?
            .into_iter()
            .map(|(key, value)| (key, text(value)))
            .collect(),
    )
}

/// A port as the server stores it, so that even one without dry runs is seen to have it already.
fn complete(mut port: Value) -> Value {
    // A template may have made text of these.
    for field in ["port", "targetPort", "nodePort"] {
        if let Some(number) = port[field].as_str().and_then(|text| text.parse::<u32>().ok()) {
            port[field] = number.into();
        }
    }
    for (field, default) in [("protocol", "TCP".into()), ("targetPort", port["port"].clone())] {
        if port[field].is_null() {
            port[field] = default;
        }
    }
    port
}
