//! The drop-ins for openshift-ansible's `oc_*`: their options in, and their results out.

mod answer;
mod args;
mod checkpoint;
mod cluster;
mod csr;
mod data;
mod edit;
mod grant;
mod kinds;
mod label;
mod legacy;
mod manage_node;
mod obj;
mod objects;
mod pick;
mod policy;
mod project;
mod revise;
mod scale;
mod yedit;

use serde_json::{Value, json};

use super::timeout::{OPENSHIFT, Repetition, Timeout};
use crate::base::failure::Failure;
use crate::base::object::remove;
use crate::base::retry::Stop;
use crate::cluster::Session;
use crate::kubeconfig::Options;
use crate::tasks::{Context, extend, options, writing};
use crate::wait::objects::JobHistory;
use args::Args;
use checkpoint::Checkpoint;
use cluster::Cluster;

const KUBECONFIG: &str = "/etc/origin/master/admin.kubeconfig";

pub async fn run(name: &str, mut args: Value, context: &Context) -> Result<Value, Stop> {
    let repetition = options::<Option<Repetition>>(remove(&mut args, "/repetition").into())?;
    let has_empty_namespace = args["namespace"] == "" && args["all_namespaces"].is_null();
    let mut args = Args::new(name, args);
    let states: &[&str] = match name {
        "oc_adm_policy_user" | "oc_adm_policy_group" => &["present", "absent"],
        "oc_edit" => &["present"],
        "oc_scale" => &["present", "list"],
        "oc_label" => &["present", "absent", "list", "add"],
        _ => &["present", "absent", "list"],
    };
    let state = match name {
        "oc_adm_manage_node" | "oc_csr_approve" => "present",
        _ => args.choice("state", states)?.unwrap_or("present"),
    };
    let connection = connection_of(name, &mut args)?;
    let timeout = Timeout::new(OPENSHIFT, args.seconds("timeout")?, repetition.unwrap_or_default());
    // It printed the command lines, and there are none.
    args.flag("debug")?;
    let checkpoint: Checkpoint = context.resume()?.unwrap_or_default();
    if context.contested {
        checkpoint.drop_plans();
    }
    let call = Call { state, has_empty_namespace, connection, timeout, context, checkpoint };
    match name {
        "oc_adm_manage_node" => manage_node::run(args, &call).await,
        "oc_adm_policy_group" => policy::run(args, &call, "group").await,
        "oc_adm_policy_user" => policy::run(args, &call, "user").await,
        "oc_clusterrole" => kinds::cluster_role(args, &call).await,
        "oc_configmap" => data::config_map(args, &call).await,
        "oc_csr_approve" => csr::run(args, &call).await,
        "oc_edit" => edit::run(args, &call).await,
        "oc_label" => label::run(args, &call).await,
        "oc_obj" => obj::run(args, &call).await,
        "oc_project" => project::run(args, &call).await,
        "oc_scale" => scale::run(args, &call).await,
        "oc_secret" => data::secret(args, &call).await,
        "oc_service" => kinds::service(args, &call).await,
        "oc_serviceaccount" => kinds::service_account(args, &call).await,
        _ => Err(Failure::internal(format!("there is no task {name}")).into()),
    }
}

/// How a call of the module `name` with the options `args` reaches its cluster.
pub fn connection(name: &str, args: Value) -> Result<Options, Failure> {
    connection_of(name, &mut Args::new(name, args))
}

fn connection_of(name: &str, args: &mut Args) -> Result<Options, Failure> {
    let older = if name == "oc_csr_approve" { args.text("oc_conf")? } else { None };
    let kubeconfig = args.text("kubeconfig")?.or(older).unwrap_or_else(|| KUBECONFIG.to_owned());
    Ok(Options { kubeconfig: Some(kubeconfig.into()), kubeconfig_only: true, ..Options::default() })
}

/// What the calls of all the modules share.
struct Call<'a> {
    state: &'static str,
    has_empty_namespace: bool,
    connection: Options,
    timeout: Timeout,
    context: &'a Context,
    checkpoint: Checkpoint,
}

impl Call<'_> {
    /// Tries `attempt` until it gives the `module_results`, and makes the task's result.
    ///
    /// A failure has no `module_results`: the roles tell failures by that.
    async fn perform(
        &self,
        attempt: impl AsyncFn(&Cluster) -> Result<Value, Stop>,
    ) -> Result<Value, Stop> {
        self.perform_bare(async |cluster| {
            Ok(json!({"module_results": attempt(cluster).await?, "state": self.state}))
        })
        .await
    }

    /// As [`Self::perform`], where `attempt` gives the top level of the result.
    async fn perform_bare(
        &self,
        attempt: impl AsyncFn(&Cluster) -> Result<Value, Stop>,
    ) -> Result<Value, Stop> {
        let Self { context, checkpoint, .. } = self;
        let (changes, deadline) = (&checkpoint.changes, &self.timeout.deadline(context.slice));
        let mut session = Session::new(&self.connection, deadline);
        let outcome = session
            .retry(async |client| {
                attempt(&Cluster { client, deadline, context, call: self, checkpoint, changes })
                    .await
            })
            .await
            .map_err(|stop| self.timeout.judge(stop, deadline));
        if outcome.is_ok() {
            changes.confirm(&context.peers);
        }
        let mut report = writing::report(&session, changes, false);
        report.retain(|_, value| *value != json!([]));
        context.tell_peers(checkpoint.is_writing(), changes, &JobHistory::default());
        let outcome = context.suspend(outcome, checkpoint);
        context.connected(session.target(), extend(outcome, report))
    }
}
