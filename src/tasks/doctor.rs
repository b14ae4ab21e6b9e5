//! `kube_doctor`.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Context, extend, options};
use crate::base::failure::Failure;
use crate::base::retry::Stop;
use crate::doctor::{self, Severity};
use crate::kubeconfig::Options;

#[derive(Deserialize)]
struct Args {
    fail: Option<bool>,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(args.clone())?;
    let Args { fail } = options(args.clone())?;
    let (report, target) = doctor::examine(&options(args)?, &connection).await?;

    let worst = report.findings.first().filter(|worst| worst.severity == Severity::Error);
    let outcome = match worst.filter(|_| fail != Some(false)) {
        Some(worst) => {
            let Failure { cause, msg, fix, stage, .. } = &worst.failure;
            let msg = format!("{} The worst: {msg}", report.summary());
            Err(Failure { stage: *stage, ..Failure::new(*cause, msg, fix) }.into())
        }
        None => Ok(json!({"msg": report.summary()})),
    };
    let values = Map::from_iter([
        ("changed".to_owned(), false.into()),
        ("healthy".to_owned(), worst.is_none().into()),
        ("findings".to_owned(), json!(report.findings)),
        ("report".to_owned(), report.lines().into()),
    ]);
    context.connected(target.as_ref(), extend(outcome, values))
}
