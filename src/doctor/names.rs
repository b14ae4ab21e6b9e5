//! Names that must resolve, and a search list that is a danger to any name.

use futures_util::future::join_all;

use super::Request;
use super::finding::{Area, Section, Severity};
use crate::base::failure::{Cause, Failure};
use crate::base::paths;
use crate::client::diagnosis::network;
use crate::host::hostname;
use crate::host::resolver::{self, Config, Search};
use crate::kubeconfig::Target;
use crate::pki::Material;

/// The settings in the file `resolv_conf`, or without one the host's.
pub fn resolver(resolv_conf: &str) -> Result<Config, Failure> {
    if resolv_conf.is_empty() {
        return Ok(Config::system());
    }
    let file = Material::read(&paths::expand(resolv_conf))
        .map_err(|failure| Failure { cause: Cause::InvalidArguments, ..failure })?;
    Ok(Config::other(file.source, &file.bytes))
}

pub async fn examine(config: &Config, request: &Request, target: Option<&Target>) -> Section {
    let is_systems = request.resolv_conf.is_empty();
    let mut names: Vec<&str> = request.names.iter().map(|name| name.trim()).collect();
    // Under the host's own settings, connecting to the server has tried its name already.
    let server = target.and_then(|target| target.server.domain());
    names.extend(server.filter(|_| !is_systems && names.is_empty()));
    let own = hostname::running_name();
    let (faults, own, wildcards) = tokio::join!(
        join_all(names.iter().map(|name| fault(config, name, is_systems))),
        async { if is_systems { fault(config, &own, true).await } else { None } },
        resolver::wildcards(config),
    );
    let seen = match names[..] {
        [] => format!("no search domain in {} has a wildcard", config.source),
        [name] => format!("{name} resolves as it should, by {}", config.source),
        _ => format!("{} resolve as they should, by {}", names.join(", "), config.source),
    };
    (Section::new(Area::Dns, seen).with(Severity::Error, faults.into_iter().flatten()))
        .with(Severity::Warning, own.into_iter().chain(wildcards))
}

async fn fault(config: &Config, name: &str, is_systems: bool) -> Option<Failure> {
    let (search, system) = tokio::join!(Search::replay(config, name), async {
        if is_systems { resolver::system_addresses(name).await } else { None }
    });
    let search = search?;
    let system = system.unwrap_or_else(|| search.addresses().to_vec());
    // The system may know the name from elsewhere than DNS: myhostname, mDNS or LDAP.
    let is_by_dns = system.iter().any(|address| search.addresses().contains(address));
    match search.capture().filter(|_| is_by_dns).or_else(|| search.delay()) {
        Some(shadow) => Some(shadow.failure),
        None if system.is_empty() => {
            let failure = network::unresolved(name, "no address was found");
            Some(Failure { msg: format!("{} {}", failure.msg, search.account()), ..failure })
        }
        None => None,
    }
}
