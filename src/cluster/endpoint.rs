//! The URL by which other machines reach the cluster that a task is connected to.

use url::Url;

use super::ClusterInfo;
use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::client::{Client, Request};
use crate::kubeconfig::{Target, is_local, parse_server};
use crate::pki;

/// The first that is no loopback address: `cluster-info`'s, the task's own, or the server's.
pub async fn for_outsiders(client: &Client) -> Result<Url, Failure> {
    let target = client.target();
    let info = ClusterInfo::read(client).await?.filter(|info| describes(info, target));
    let known =
        Vec::from_iter(info.and_then(|it| it.server).into_iter().chain([target.server.clone()]));
    if let Some(public) = known.iter().find(|url| !is_local(url)) {
        return Ok(public.clone());
    }
    let api = client.fetch(&Request::get("api")).await?;
    let advertised = parse_server(api.text("/serverAddressByClientCIDRs/0/serverAddress")).ok();
    let advertised = advertised.filter(|url| !is_local(url) && target.is_certified_for(url));
    Ok(advertised.unwrap_or_else(|| known[0].clone()))
}

/// Behind a gateway such as Rancher's, it describes a server that the task's CA and credentials
/// are not for.
fn describes(info: &ClusterInfo, target: &Target) -> bool {
    let trusted = Vec::from_iter(target.ca.iter().flat_map(pki::certificates).flatten());
    let shares_a_ca = trusted.iter().any(|own| {
        info.cas.is_empty() || info.cas.iter().any(|ca| ca.public_key() == own.public_key())
    });
    target.server.path() == "/" && (shares_a_ca || target.insecure)
}
