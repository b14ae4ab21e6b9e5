//! Everything that can keep a cluster from coming up, looked at once, side by side.

mod api;
mod clock;
mod etcd;
mod extensions;
mod finding;
mod flags;
mod kubelet;
mod layout;
mod names;
mod node;
mod pki;
mod report;

use std::time::Duration;

use serde::Deserialize;
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout_at};

use crate::base::failure::{Cause, Failure};
use crate::base::retry::Deadline;
use crate::cluster::names_a_cluster;
use crate::host::hostname;
use crate::kubeconfig::{Options, Target};
use finding::Section;
pub use finding::{Area, Severity};
pub use report::Report;

/// When whatever is unfinished is given up, which leaves Ansible its share of ten seconds.
const LIMIT: Duration = Duration::from_secs(7);
/// Seconds for which a server may stall. An API server needs two to say that etcd does.
const TIMEOUT: f64 = 3.5;

/// What to look at besides what the host's own files name.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    /// etcd, if not the one that this host's control plane uses.
    pub etcd: Option<crate::cluster::etcd::Options>,
    /// Names that must resolve.
    pub names: Vec<String>,
    /// The resolver settings for those names, if not the host's.
    pub resolv_conf: String,
    /// Directories of certificates, if not the installers' usual ones.
    pub pki_dirs: Vec<String>,
    /// The controller's clock when it sent the task, in seconds since 1970.
    pub controller_time: Option<f64>,
}

/// Looks at everything and changes nothing. It also gives the API server that was asked, if any.
pub async fn examine(
    request: &Request,
    connection: &Options,
) -> Result<(Report, Option<Target>), Failure> {
    let end = Instant::now() + LIMIT;
    let resolver = names::resolver(&request.resolv_conf)?;
    let members = etcd::Members::of(request.etcd.as_ref())?;
    let directories = pki::directories(&request.pki_dirs)?;
    let skew = clock::against_controller(request.controller_time);

    let way = if request.etcd.is_some() && !names_a_cluster(connection) {
        Err(Section::skipped(Area::Api, "etcd was given alone"))
    } else {
        let has_other_work = members.is_some() || request.names.len() + request.pki_dirs.len() > 0;
        api::Way::find(connection, has_other_work).await
    };
    let target = way.as_ref().ok().map(|way| way.target.clone());
    let survey = OnceCell::new();
    let survey = async || survey.get_or_init(kubelet::Survey::take).await;
    let stall = Deadline::start(TIMEOUT, None);
    let cluster = async {
        let (section, session) = match &way {
            Ok(way) => way.reach(&stall, end).await,
            Err(section) => (section.clone(), None),
        };
        let client = session.as_ref().and_then(|session| session.client());
        let api = async {
            match (&way, &session) {
                (Ok(way), Some(session)) => way.examine(section, session, &stall, end).await,
                _ => section,
            }
        };
        let node = async { node::examine(survey().await, client).await };
        tokio::join!(api, until(end, Area::Node, node))
    };
    let (host, kubelet, dns, etcd, (api, node)) = tokio::join!(
        until(end, Area::Hostname, host()),
        until(end, Area::Kubelet, async { survey().await.examine(end).await }),
        until(end, Area::Dns, names::examine(&resolver, request, target.as_ref())),
        until(end, Area::Etcd, etcd::examine(members)),
        Box::pin(cluster),
    );
    let clock = clock::examine(skew, target.as_ref());
    let proxy = proxy(target.as_ref());
    let pki = pki::examine(&directories, target.as_ref());
    Ok((Report::new(vec![host, kubelet, clock, pki, dns, proxy, etcd, api, node]), target))
}

async fn until(end: Instant, area: Area, section: impl Future<Output = Section>) -> Section {
    let unfinished = |_| Section::new(area, "").unfinished(&format!("the {area} checks"));
    timeout_at(end, Box::pin(section)).await.unwrap_or_else(unfinished)
}

async fn host() -> Section {
    let name = hostname::running_name();
    let seen = match hostname::check(&name) {
        Ok(_) => format!("{name} is valid, and no kubelet has a wrong one"),
        Err(_) => format!("{name} is no Node name, but the kubelet has been given another"),
    };
    Section::new(Area::Hostname, seen).with(Severity::Error, hostname::findings().await)
}

/// A proxy that fails is the API's finding. One that works may still be an oversight.
fn proxy(target: Option<&Target>) -> Section {
    let Some(target) = target else { return Section::skipped(Area::Proxy, "no API server") };
    match crate::client::proxy::for_target(target) {
        Ok(Some(proxy)) if target.proxy.is_none() => {
            let msg = format!(
                "{} is reached through the proxy {proxy}, because of {}. A kubelet or installer with the same variables depends on that proxy too.",
                target.address(),
                proxy.source
            );
            let host = target.server.host_str().unwrap_or_default();
            let fix = format!("Unless that is meant, add {host} to NO_PROXY.");
            let failure = Failure::new(Cause::ProxyFailed, msg, fix);
            Section::new(Area::Proxy, "").with(Severity::Warning, [failure])
        }
        Ok(Some(proxy)) => Section::new(Area::Proxy, format!("the kubeconfig chooses {proxy}")),
        Ok(None) => Section::new(Area::Proxy, "none between this host and the API server"),
        Err(failure) => Section::new(Area::Proxy, "").with(Severity::Error, [failure]),
    }
}
