//! `oc_project`. OpenShift shows each Namespace as a Project, and elsewhere there is only the first.

use serde_json::{Value, json};

use super::args::{Args, as_text};
use super::cluster::{Cluster, changing, creating};
use super::grant::{self, Grant};
use super::pick::Pick;
use super::revise;
use super::{Call, answer, policy};
use crate::apply::Verb;
use crate::base::object::{Id, drop_nulls};
use crate::base::retry::Stop;

const PROJECTS: &str = "project.openshift.io/v1";

struct Project {
    name: String,
    /// Null for those that the task leaves alone.
    annotations: Value,
    admin: Option<String>,
    admin_role: String,
}

pub async fn run(mut args: Args, call: &Call<'_>) -> Result<Value, Stop> {
    let name = if call.state == "list" { args.word("name")? } else { Some(args.required("name")?) };
    // An empty selector means any node, and none at all means the cluster's default.
    let selector = args
        .list("node_selector")?
        .map(|terms| Vec::from_iter(terms.iter().map(as_text)).join(","));
    let project = Project {
        name: name.clone().unwrap_or_default(),
        annotations: json!({
            "openshift.io/description": args.text("description")?,
            "openshift.io/display-name": args.text("display_name")?,
            "openshift.io/node-selector": selector,
        }),
        admin: args.word("admin")?,
        admin_role: args.word("admin_role")?.unwrap_or_else(|| "admin".to_owned()),
    };
    args.finish()?;
    let pick = Pick::new("namespace", None, name);
    call.perform(async |cluster| match call.state {
        "list" => Ok(pick.read(cluster).await?),
        "absent" => {
            let results = pick.delete(cluster).await?;
            project.mirror(cluster, Verb::Delete).await?;
            Ok(results)
        }
        _ => Ok(answer::found(&pick.command("get"), vec![project.establish(cluster).await?])),
    })
    .await
}

impl Project {
    fn object(&self, api_version: &str, kind: &str) -> Value {
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": self.name, "annotations": self.annotations}});
        drop_nulls(&mut object);
        object
    }

    /// Does to the Project what is done to the Namespace, where the server has both.
    async fn mirror(&self, cluster: &Cluster<'_>, verb: Verb) -> Result<(), Stop> {
        // Check mode would predict one change twice.
        if cluster.context.check_mode || cluster.served(PROJECTS, "Project").await?.is_none() {
            return Ok(());
        }
        cluster.write(vec![self.object(PROJECTS, "Project")], verb).await
    }

    /// Creates or updates it, and returns its Namespace.
    async fn establish(&self, cluster: &Cluster<'_>) -> Result<Value, Stop> {
        let namespace = self.object("v1", "Namespace");
        let id = Id::of(&namespace);
        if cluster.get(&id).await?.is_none() {
            self.mirror(cluster, creating(revise::metadata)).await?;
        }
        cluster.write(vec![namespace.clone()], creating(revise::metadata)).await?;
        self.mirror(cluster, changing(revise::metadata)).await?;
        if cluster.changes.has_created() && !cluster.context.check_mode {
            for grant in self.grants(cluster.served(PROJECTS, "Project").await?.is_some()) {
                policy::give(cluster, &grant).await?;
            }
        }
        Ok(cluster.get(&id).await?.unwrap_or(namespace))
    }

    /// What `oc adm new-project` grants. Only OpenShift has the roles for builds and deployments.
    fn grants(&self, on_openshift: bool) -> Vec<Grant> {
        let name = &self.name;
        let account = |account| grant::user(&format!("system:serviceaccount:{name}:{account}"));
        let standard = [
            ("system:image-puller", grant::group(&format!("system:serviceaccounts:{name}"))),
            ("system:image-builder", account("builder")),
            ("system:deployer", account("deployer")),
        ];
        let admin = self.admin.as_ref().map(|admin| (self.admin_role.as_str(), grant::user(admin)));
        let grant = |(role, subject): (&str, Value)| Grant {
            namespace: Some(name.clone()),
            role_kind: "ClusterRole",
            role: role.to_owned(),
            subject,
            binding: None,
        };
        admin.into_iter().chain(standard.into_iter().filter(|_| on_openshift)).map(grant).collect()
    }
}
