//! `kube_hostname`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, options};
use crate::base::failure::Failure;
use crate::base::retry::Stop;
use crate::host::hostname::{self, Edit, Kubelets, Rename, Stale};
use crate::host::names::{self, NameRequest};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    #[serde(flatten)]
    request: NameRequest,
    state: State,
    restart_kubelet: bool,
    rename_joined: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    #[default]
    Present,
    Checked,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let options: Options = options(args)?;
    let mut result = json!({"changed": false, "previous": hostname::running_name()});
    let outcome = match options.state {
        State::Present => present(&options, context, &mut result).await,
        State::Checked => checked(&mut result).await,
    };
    // A failure after the rename must still say what changed.
    outcome.map_err(|mut failure| {
        for (key, value) in result.as_object().into_iter().flatten() {
            failure.details.entry(key).or_insert_with(|| value.clone());
        }
        failure
    })?;
    Ok(result)
}

async fn checked(result: &mut Value) -> Result<(), Failure> {
    let current = hostname::running_name();
    let name = hostname::check(&current)?;
    result["node_name"] = json!(name);
    result["ansible_facts"] = facts(&current).await;
    if names::is_localhost(&name) {
        warn(result, format!("The hostname is {name}, which only one Node of a cluster can have."));
    }
    Kubelets::survey(&current).await.faults(&name).into_iter().next().map_or(Ok(()), Err)
}

async fn present(options: &Options, context: &Context, result: &mut Value) -> Result<(), Failure> {
    let name = options.request.node_name()?;
    result["node_name"] = json!(name);
    let _lock = if context.check_mode { None } else { hostname::lock() };
    let mut rename = Rename::plan(&name).await?;
    let kubelets = Kubelets::survey(&rename.from).await;
    if !options.rename_joined {
        rename.spare_joined(&kubelets)?;
    }
    if rename.changes() && !context.check_mode {
        rename.apply().await?;
        if let Err(error) = kubelets.remember() {
            warn(result, format!("The kubelet's name cannot be noted in /run: {error}."));
        }
    }
    describe(&rename, context, result);
    advise(&options.request, &name, result);
    result["ansible_facts"] = facts(&name).await;

    let stale = kubelets.stale(&name);
    result["kubelet_restarted"] = false.into();
    if let Some(told) = kubelets.told_name().filter(|told| stale.is_empty() && *told != name) {
        warn(result, format!("The kubelet is told to run as {told}, whatever the host's name."));
    }
    for Failure { msg, fix, .. } in kubelets.refused().iter().filter(|_| stale.is_empty()) {
        warn(result, format!("{msg} {fix}"));
    }
    if stale.is_empty() || !options.restart_kubelet {
        return report(&stale);
    }
    for kubelet in stale.iter().filter(|_| !context.check_mode) {
        kubelet.restart().await?;
    }
    result["changed"] = true.into();
    result["kubelet_restarted"] = true.into();
    if context.check_mode {
        return Ok(());
    }
    // A restart does not cure a flag that holds the old name.
    let restarted = Kubelets::survey(&name).await.after(&stale);
    restarted.remember().ok();
    report(&restarted.stale(&name))
}

fn report(stale: &[Stale]) -> Result<(), Failure> {
    stale.first().map_or(Ok(()), |kubelet| Err(kubelet.failure()))
}

fn warn(result: &mut Value, warning: String) {
    match &mut result["warnings"] {
        Value::Array(warnings) => warnings.push(warning.into()),
        none => *none = json!([warning]),
    }
}

fn describe(rename: &Rename, context: &Context, result: &mut Value) {
    result["changed"] = rename.changes().into();
    result["files"] = rename.edits.iter().map(|edit| edit.path).collect();
    rename.warnings.iter().for_each(|warning| warn(result, warning.clone()));
    if context.diff {
        let running = (rename.from != rename.to).then(|| {
            json!({
                "before_header": "running name", "before": format!("{}\n", rename.from),
                "after_header": "running name", "after": format!("{}\n", rename.to),
            })
        });
        result["diff"] = running.into_iter().chain(rename.edits.iter().map(Edit::diff)).collect();
    }
}

/// Says what the installer must be given, if it would call the Node something else.
fn advise(request: &NameRequest, name: &str, result: &mut Value) {
    let lacking = request.variables.lacking(name);
    result["installer_vars"] = lacking.iter().map(|variable| (*variable, name)).collect();
    // A name that was asked for letter by letter may be meant for another installer.
    let source = request.variables.source().filter(|_| request.name.as_deref() != Some(name));
    if let Some((variable, value)) = source.filter(|_| !lacking.is_empty()) {
        let settings: Vec<_> = lacking.iter().map(|lacks| format!("{lacks}: {name}")).collect();
        let settings = settings.join(" (kubespray) or ");
        let other = if lacking.len() > 1 { " (openshift-ansible)" } else { "" };
        let advice = format!(
            "The host whose {variable} is {value} is named {name}. For the installer to use that \
             name, give it {settings}{other}."
        );
        warn(result, advice);
    }
}

async fn facts(name: &str) -> Value {
    let fqdn = hostname::fqdn(name).await;
    let domain = fqdn.split_once('.').filter(|_| !names::is_address(&fqdn)).unwrap_or_default().1;
    json!({
        "ansible_hostname": names::short(name),
        "ansible_nodename": name,
        "ansible_fqdn": fqdn,
        "ansible_domain": domain,
    })
}
