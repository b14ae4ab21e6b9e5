//! `oc_adm_policy_user` and `oc_adm_policy_group`.

use serde_json::Value;

use super::args::Args;
use super::cluster::{Cluster, changing, creating, stub};
use super::grant::{self, Grant, RBAC};
use super::{Call, answer};
use crate::base::failure::{Cause, Failure};
use crate::base::object::{Fields, Id};
use crate::base::retry::Stop;
use crate::cluster::discovery::{self, Query};

const SECURITY: &str = "security.openshift.io/v1";
const SCC: &str = "SecurityContextConstraints";

/// `whom` is `user` or `group`.
pub async fn run(mut args: Args, call: &Call<'_>, whom: &'static str) -> Result<Value, Stop> {
    let kind = args.choice("resource_kind", &["role", "cluster-role", "scc"])?;
    let kind = kind.ok_or_else(|| args.wrong("resource_kind is required"))?;
    let (role, name) = (args.required("resource_name")?, args.required(whom)?);
    let (namespace, binding) = (args.namespace()?, args.word("rolebinding_name")?);
    let role_namespace = if whom == "user" { args.word("role_namespace")? } else { None };
    args.finish()?;
    let is_local = kind == "role" && role_namespace.is_some();
    if is_local && role_namespace != namespace {
        return Err(args.wrong("role_namespace must be the same as namespace: a binding cannot reach a role elsewhere").into());
    }
    let present = call.state == "present";
    let (verb, joint) = if present { ("add", "to") } else { ("remove", "from") };
    let command = format!("oc adm policy {verb}-{kind}-{joint}-{whom} {role} {name}");
    call.perform(async |cluster| {
        if kind == "scc" {
            return Ok(answer::found(
                &command,
                constrain(cluster, &role, whom, &name, present).await?,
            ));
        }
        let namespace = namespace.as_deref().unwrap_or(cluster.client.target().default_namespace());
        let grant = Grant {
            namespace: (kind == "role").then(|| namespace.to_owned()),
            role_kind: if is_local { "Role" } else { "ClusterRole" },
            role: role.clone(),
            subject: if whom == "user" { grant::user(&name) } else { grant::group(&name) },
            binding: binding.clone(),
        };
        if present {
            return Ok(answer::found(&command, vec![give(cluster, &grant).await?]));
        }
        let made = bindings(cluster, &grant)
            .await?
            .into_iter()
            .filter(|binding| grant.is_made_by(binding));
        let own = made.map(|binding| grant.binding(binding.text("/metadata/name")));
        cluster.write(own.collect(), changing(grant::unbind)).await?;
        Ok(answer::done(&command))
    })
    .await
}

/// The bindings in which to look for `grant`.
async fn bindings(cluster: &Cluster<'_>, grant: &Grant) -> Result<Vec<Value>, Failure> {
    let resource = discovery::find(cluster.client, grant.binding_kind(), Some(RBAC)).await?;
    let query = Query::new(resource, grant.namespace.as_deref());
    match &grant.binding {
        Some(name) => Ok(Vec::from_iter(query.get(cluster.client, name).await?)),
        None => Ok(query.list(cluster.client, Some).await?.0),
    }
}

/// Makes `grant` unless a binding already does, and returns that binding.
pub async fn give(cluster: &Cluster<'_>, grant: &Grant) -> Result<Value, Stop> {
    let others = bindings(cluster, grant).await?;
    if let Some(binding) = others.iter().find(|binding| grant.is_made_by(binding)) {
        return Ok(binding.clone());
    }
    if let (Some(name), [other]) = (&grant.binding, others.as_slice())
        && !grant.fits(other)
    {
        let (kind, role) = (other.text("/roleRef/kind"), other.text("/roleRef/name"));
        let msg = format!(
            "{} is for the {kind} {role}, and a binding's role cannot be changed.",
            Id::of(other)
        );
        let fix = format!("Give a rolebinding_name other than {name}, or none.");
        return Err(Failure::new(Cause::ImmutableField, msg, fix).into());
    }
    let wanted = grant.binding(&grant.binding.clone().unwrap_or_else(|| grant.free_name(&others)));
    cluster.write(vec![wanted.clone()], creating(grant::bind)).await?;
    if cluster.context.check_mode {
        return Ok(wanted);
    }
    let id = Id::of(&wanted);
    cluster.get(&id).await?.filter(|binding| grant.is_made_by(binding)).ok_or_else(|| {
        let msg = format!("{id}: another writer took that name for another role.");
        Failure::new(Cause::FieldConflict, msg, "Run the task again.").retry_until_deadline().into()
    })
}

/// Puts `name` on the list of users or groups of an SCC, or takes it off, and returns the SCC.
async fn constrain(
    cluster: &Cluster<'_>,
    scc: &str,
    whom: &str,
    name: &str,
    present: bool,
) -> Result<Vec<Value>, Stop> {
    let id =
        Id { api_version: SECURITY.into(), kind: SCC.into(), namespace: None, name: scc.into() };
    if cluster.served(SECURITY, SCC).await?.is_none() {
        cluster.changes.warn(format!(
            "This server has no {SCC}, so {name} needs no grant of {scc}. Nothing was done."
        ));
        return Ok(Vec::new());
    }
    if cluster.get(&id).await?.is_none() {
        if present {
            let fix =
                "Check resource_name against `oc get scc`, and that the SCC is created first.";
            cluster.lacks(
                Failure::new(Cause::ObjectNotReady, format!("{id} does not exist."), fix)
                    .retry_briefly(),
            )?;
        }
        return Ok(Vec::new());
    }
    let mut wanted = stub(&id);
    wanted[format!("{whom}s")] = vec![name].into();
    cluster
        .write(vec![wanted], changing(if present { grant::admit } else { grant::expel }))
        .await?;
    Ok(Vec::from_iter(cluster.get(&id).await?))
}
