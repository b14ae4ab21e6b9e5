//! Every stage of the API, tried once.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::time::SystemTime;

use futures_util::future::join_all;
use time::OffsetDateTime;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::finding::{Area, Section, Severity};
use super::flags::Flags;
use super::{TIMEOUT, extensions, layout};
use crate::base::failure::{Cause, Evidence, Failure, Retry, Stage};
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::{Peer, Session, names_a_cluster};
use crate::host::kubelet::is_of_another_kind;
use crate::kubeconfig::{self, Options, Target, default_paths, parse_server};
use crate::wait::{Check, Goal};

/// How many connections are made. A balancer spreads them, and so shows a bad back end.
const SAMPLES: usize = 6;

/// How this host reaches the API.
pub struct Way {
    pub target: Target,
    /// The credentials are a component's, which are not meant to see everything.
    is_borrowed: bool,
    /// This host's own API server, where the target is another or a balancer.
    own_server: Option<Url>,
}

impl Way {
    /// Finds a kubeconfig. Having none is an error, unless the host `has_other_work`.
    pub async fn find(connection: &Options, has_other_work: bool) -> Result<Self, Section> {
        let resolve = async |options: Options| {
            Options { timeout: TIMEOUT, ..options }.resolve(SystemTime::now()).await
        };
        let lacking = |severity, failure: Failure| match failure.evidence {
            Evidence::Silence => {
                Section::new(Area::Api, "").unfinished("the kubeconfig's exec plugin")
            }
            _ => Section::new(Area::Api, "").with(severity, [failure]),
        };
        if names_a_cluster(connection) || kubeconfig::is_in_environment() {
            let target =
                resolve(connection.clone()).await.map_err(|f| lacking(Severity::Error, f))?;
            return Ok(Self { target, is_borrowed: false, own_server: None });
        }
        let usual = default_paths().into_iter().map(|path| (path, false));
        let mut all = usual.chain(layout::BORROWED_KUBECONFIGS.map(|path| (path.into(), true)));
        let is_there = |path: &Path| path.metadata().is_ok_and(|file| file.len() > 0);
        let is_other = |path: &Path| layout::read(path).is_some_and(|it| is_of_another_kind(&it));
        let found = all.find(|(path, is_borrowed)| {
            (is_there(path) || layout::is_closed(path)) && !(*is_borrowed && is_other(path))
        });
        let kubeconfig = found.as_ref().map(|(path, _)| path.display().to_string().into());
        match resolve(Options { kubeconfig, ..connection.clone() }).await {
            Ok(target) => Ok(Self {
                own_server: own_server(&target.server),
                is_borrowed: found.is_some_and(|(_, is_borrowed)| is_borrowed),
                target,
            }),
            Err(failure) => {
                let is_closed = failure.evidence == Evidence::Io(ErrorKind::PermissionDenied);
                let is_unneeded = found.is_none()
                    && failure.retry == Retry::UntilDeadline
                    && has_other_work
                    && Flags::of("kube-apiserver").is_none();
                let severity =
                    if is_closed || is_unneeded { Severity::Warning } else { Severity::Error };
                Err(lacking(severity, failure))
            }
        }
    }

    /// The stages up to `ready`, and a session if they hold.
    pub async fn reach<'a>(
        &'a self,
        stall: &'a Deadline,
        end: Instant,
    ) -> (Section, Option<Session<'a>>) {
        let reach = async |server: Option<Url>| {
            let mut session = Session::with(Peer::Resolved(&self.target), stall);
            session.server = server;
            let reached = timeout_at(end, session.reach(Stage::Ready)).await.ok();
            // Each client keeps notes of its own, and a refusal tells the time as well as any answer.
            let now = OffsetDateTime::now_utc();
            let lead = session.target().map(|seen| seen.observed.server_time(now) - now);
            if let Some(lead) = lead.filter(|lead| !lead.is_zero()) {
                self.target.observed.note_clock_lead(lead);
            }
            reached.filter(|reached| !is_silence(reached)).map(|reached| reached.map(|()| session))
        };
        let own = async {
            match &self.own_server {
                Some(server) => reach(Some(server.clone())).await.map(Result::err),
                None => Some(None),
            }
        };
        let (samples, own) = tokio::join!(join_all((0..SAMPLES).map(|_| reach(None))), own);
        let address = self.target.address();
        let seen = format!("{address} passes every stage, with {}", self.target.source());
        let mut section = Section::new(Area::Api, seen);
        section = match own {
            None => section.unfinished("this host's own API server to say whether it is ready"),
            Some(failure) => section.with(
                Severity::Error,
                failure.map(|failure| Failure {
                    msg: format!("This host's own API server is not serving. {}", failure.msg),
                    ..failure
                }),
            ),
        };
        if samples.iter().any(Option::is_none) {
            section = section.unfinished(&format!("{address} to say whether it is ready"));
        }

        let (ready, failed): (Vec<_>, Vec<_>) =
            samples.into_iter().flatten().partition(Result::is_ok);
        let count = failed.len();
        let mut failure = failed.into_iter().find_map(Result::err);
        if let Some(failure) = failure.as_mut().filter(|_| !ready.is_empty()) {
            failure.msg = format!(
                "{count} of {SAMPLES} connections failed and the others did not, as when a balancer has a bad back end. {}",
                failure.msg
            );
            failure.fix += " kube_wait with `servers` asks each back end by itself.";
        }
        (section.with(Severity::Error, failure), ready.into_iter().flatten().next())
    }

    /// Adds to `section` what a server that is ready says by `end`.
    pub async fn examine(
        &self,
        mut section: Section,
        session: &Session<'_>,
        stall: &Deadline,
        end: Instant,
    ) -> Section {
        let Some(client) = session.client() else { return section };
        let (error, broken) = tokio::join!(
            timeout_at(end, self.later_stages(client, stall)),
            timeout_at(end, extensions::broken(client))
        );
        if error.is_err() || broken.is_err() {
            let address = self.target.address();
            section = section.unfinished(&format!("answers from {address}, which is ready"));
        }
        let warnings = [session.warnings().await, broken.unwrap_or_default()].concat();
        section.with(Severity::Error, error.unwrap_or_default()).with(Severity::Warning, warnings)
    }

    /// The first of the stages after `ready` that does not hold. Later ones would only echo it.
    async fn later_stages(&self, client: &Client, stall: &Deadline) -> Option<Failure> {
        let goal = Goal::up_to(Stage::ServiceAccounts);
        let ask = async |check: Check| match goal.ask(check, client, stall).await {
            Err(Stop::Failed(failure)) => Some(failure.at(check.stage())),
            _ => None,
        };
        let is_excused = |failure: &Failure| {
            self.is_borrowed
                && failure.cause == Cause::Forbidden
                && failure.stage > Some(Stage::Auth)
        };
        let failures = join_all(goal.checks().into_iter().map(ask)).await.into_iter().flatten();
        failures.into_iter().find(|failure| !is_excused(failure))
    }
}

/// A server that has shaken hands and is slow to answer may only be busy.
fn is_silence(reached: &Result<(), Failure>) -> bool {
    reached.as_ref().is_err_and(|failure| failure.evidence == Evidence::Silence)
}

/// Where this host's API server should listen, unless `asked` is that already.
fn own_server(asked: &Url) -> Option<Url> {
    let flags = Flags::of("kube-apiserver")?;
    let address: IpAddr = flags.get("advertise-address").parse().ok()?;
    let port = flags.get("secure-port").parse().unwrap_or(6443);
    let own = parse_server(&SocketAddr::new(address, port).to_string()).ok()?;
    let is_loopback = matches!(asked.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let is_asked = asked.port() == own.port() && (is_loopback || asked.host() == own.host());
    (!is_asked && crate::host::hostname::is_local(address)).then_some(own)
}
