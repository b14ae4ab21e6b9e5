//! What lies behind a failed connection, on the host that made it.
//!
//! A refusal or a stranger's certificate may be only the symptom: of a search domain that led
//! somewhere else, or of a hostname that keeps this host's own API server from starting.

use std::net::IpAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;

use crate::base::failure::{Cause, Evidence, Failure, Retry, Stage};
use crate::host::hostname;
use crate::host::resolver::{self, Config, Search, Shadow};
use crate::kubeconfig::Target;

/// How long what was found out is trusted.
const SHELF_LIFE: Duration = Duration::from_secs(5);
/// A host with one of these runs an API server, even if its kubeconfig names a balancer.
const API_SERVER_PODS: [&str; 2] =
    ["/etc/kubernetes/manifests/kube-apiserver.yaml", "/etc/origin/node/pods/apiserver.yaml"];

/// Questions about the way to one server. Each is asked at most once, and only when needed.
pub struct RootCause {
    host: String,
    asks_hostname: bool,
    opened: Instant,
    lookup: OnceCell<Lookup>,
    hostname: OnceCell<Vec<Failure>>,
}

#[derive(Default)]
struct Lookup {
    /// What the system's resolver gave, if it was prompt.
    addresses: Option<Vec<IpAddr>>,
    search: Option<Search>,
}

impl RootCause {
    /// The search about `target` that is in `slot`, made anew if it is old or about another host.
    pub fn current<'a>(
        slot: &'a mut Option<Self>,
        target: &Target,
        asks_hostname: bool,
    ) -> &'a Self {
        let host = target.host();
        slot.take_if(|open| open.host != host || open.opened.elapsed() > SHELF_LIFE);
        slot.get_or_insert_with(|| Self {
            host: host.to_owned(),
            asks_hostname,
            opened: Instant::now(),
            // A proxy looks the name up itself.
            lookup: OnceCell::new_with(is_proxied(target).then(Lookup::default)),
            hostname: OnceCell::new(),
        })
    }

    /// A search domain that answers in the name's place, if the system's resolver is misled by it.
    pub async fn capture(&self) -> Option<Shadow> {
        let Lookup { addresses, search } = self.lookup().await;
        let search = search.as_ref()?;
        let agrees = |system: &Vec<IpAddr>| system.iter().any(|a| search.addresses().contains(a));
        search.capture().filter(|_| addresses.as_ref().is_none_or(agrees))
    }

    /// A search domain that holds the look-up back.
    pub async fn delay(&self) -> Option<Failure> {
        Some(self.lookup().await.search.as_ref()?.delay()?.failure)
    }

    /// `symptom`, with whatever lies behind it.
    pub async fn deepen(&self, mut symptom: Failure) -> Failure {
        // A failure without a stage, or past them, is not about the way to the server.
        let Some(stage) = symptom.stage.filter(|&stage| stage <= Stage::Auth) else {
            return symptom;
        };
        if symptom.evidence == Evidence::FailingChecks {
            return symptom;
        }
        if stage == Stage::Dns {
            if let Some(delay) = self.delay().await {
                return delay.retry_until_deadline();
            }
            if let Some(search) = &self.lookup().await.search {
                symptom.msg += &format!(" {}", search.account());
            }
            return symptom;
        }
        if let Some(Shadow { mut failure, is_certain }) = self.capture().await {
            failure.msg += &format!(" At the wrong address ({}): {}", symptom.cause, symptom.msg);
            let is_final = is_certain && stage <= Stage::Tls;
            failure.retry = if is_final { Retry::Never } else { symptom.retry };
            return failure;
        }
        if self.is_about_this_hosts_server(&symptom).await {
            let found = self.hostname.get_or_init(hostname::findings).await;
            for Failure { cause, msg, fix, .. } in found {
                symptom.msg += &format!(" On this host ({cause}): {msg}");
                symptom.fix = format!("{fix} {}", symptom.fix);
            }
            if !found.is_empty() {
                return symptom.with("findings", found);
            }
        }
        symptom
    }

    async fn is_about_this_hosts_server(&self, symptom: &Failure) -> bool {
        use Cause::{ConnectionClosed, TcpRefused, TcpTimeout};
        let mut addresses = self.lookup().await.addresses.iter().flatten();
        self.asks_hostname
            && matches!(symptom.cause, TcpRefused | TcpTimeout | ConnectionClosed)
            && (addresses.any(|&address| hostname::is_local(address))
                || API_SERVER_PODS.iter().any(|pod| Path::new(pod).exists()))
    }

    async fn lookup(&self) -> &Lookup {
        let look_up = async || {
            let config = Config::system();
            let (addresses, search) = tokio::join!(
                resolver::system_addresses(&self.host),
                Search::replay(&config, &self.host)
            );
            Lookup { addresses, search }
        };
        self.lookup.get_or_init(look_up).await
    }
}

fn is_proxied(target: &Target) -> bool {
    !matches!(crate::client::proxy::for_target(target), Ok(None))
}
