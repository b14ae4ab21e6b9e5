//! The drop-ins for openshift-ansible's `oc_*`: their options in, and their results out.

mod answer;
mod args;
mod cluster;
mod data;
mod grant;
mod journal;
mod kinds;
mod label;
mod legacy;
mod obj;
mod objects;
mod pick;
mod policy;
mod project;
mod revise;

use serde_json::{Value, json};

use crate::base::failure::Failure;
use crate::base::retry::Stop;
use crate::cluster::Session;
use crate::kubeconfig::Options;
use crate::tasks::{Context, extend, options};
use args::Args;
use cluster::Cluster;
use journal::Journal;

const KUBECONFIG: &str = "/etc/origin/master/admin.kubeconfig";

pub async fn run(name: &str, args: Value, context: &Context) -> Result<Value, Stop> {
    let mut args = Args::new(name, args);
    let states: &[&str] = match name {
        "oc_adm_policy_user" | "oc_adm_policy_group" => &["present", "absent"],
        "oc_label" => &["present", "absent", "list", "add"],
        _ => &["present", "absent", "list"],
    };
    let state = args.choice("state", states)?.unwrap_or("present");
    let kubeconfig = args.text("kubeconfig")?.unwrap_or_else(|| KUBECONFIG.to_owned());
    let connection =
        options(json!({"kubeconfig": kubeconfig, "timeout": args.seconds("timeout")?}))?;
    // It printed the command lines, and there are none.
    args.flag("debug")?;
    let call = Call { state, connection, context };
    match name {
        "oc_adm_policy_group" => policy::run(args, &call, "group").await,
        "oc_adm_policy_user" => policy::run(args, &call, "user").await,
        "oc_clusterrole" => kinds::cluster_role(args, &call).await,
        "oc_configmap" => data::config_map(args, &call).await,
        "oc_label" => label::run(args, &call).await,
        "oc_obj" => obj::run(args, &call).await,
        "oc_project" => project::run(args, &call).await,
        "oc_secret" => data::secret(args, &call).await,
        "oc_service" => kinds::service(args, &call).await,
        "oc_serviceaccount" => kinds::service_account(args, &call).await,
        _ => Err(Failure::internal(format!("there is no task {name}")).into()),
    }
}

/// What the calls of all ten modules share.
struct Call<'a> {
    state: &'static str,
    connection: Options,
    context: &'a Context,
}

impl Call<'_> {
    /// Tries `attempt` until it gives the `module_results`, and makes the task's result.
    ///
    /// A failure has no `module_results`: the roles tell failures by that.
    async fn perform(
        &self,
        attempt: impl AsyncFn(&Cluster) -> Result<Value, Stop>,
    ) -> Result<Value, Stop> {
        let (context, deadline) = (self.context, self.context.deadline(&self.connection));
        let journal: Journal = context.resume("journal");
        let mut session = Session::new(&self.connection, &deadline);
        let outcome = session
            .retry(async |client| {
                attempt(&Cluster { client, deadline: &deadline, context, journal: &journal }).await
            })
            .await;
        let mut report = journal.report(outcome.is_ok());
        if matches!(outcome, Err(Stop::Paused(_))) {
            report.insert("journal".to_owned(), json!(journal));
        }
        let outcome =
            outcome.map(|results| json!({"module_results": results, "state": self.state}));
        let outcome = outcome.map_err(|stop| stop.map(in_own_terms));
        context.connected(session.target(), extend(outcome, report))
    }
}

/// The engine's advice names `kube_apply`'s option.
fn in_own_terms(failure: Failure) -> Failure {
    Failure {
        fix: failure.fix.replace("set recreate: true", "use oc_obj or oc_secret with force: true"),
        ..failure
    }
}
