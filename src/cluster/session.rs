//! Keeps a connection to a ready API server, and runs work on it until the work is done.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::FutureExt;
use tokio::time::sleep;
use url::Url;

use super::{FirstReads, Log, Peer, health};
use crate::base::failure::{Cause, Failure, Stage};
use crate::base::retry::{Deadline, POLL, Stop};
use crate::client::Client;
use crate::client::diagnosis::answer;
use crate::cluster::etcd;
use crate::cluster::root_cause::RootCause;
use crate::kubeconfig::{Options, Target};

/// What one look-up, connection, handshake or probe may take.
const STEP_LIMIT: Duration = Duration::from_secs(5);
/// How long to stay with a server that is not ready. A balancer may have a better one.
const REDIAL_AFTER: Duration = Duration::from_secs(1);
/// The longest back-off between tries, however many requests a try takes.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(1);
/// How often the server's health is asked for while work is under way.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// A look-up or connection that takes longer than this is looked into.
const SLOW_DIAL: Duration = Duration::from_secs(1);

/// A task's connection.
pub struct Session<'a> {
    peer: Peer<'a>,
    deadline: &'a Deadline,
    /// The server to use instead of the one that the options lead to.
    pub server: Option<Url>,
    /// The stages that hold.
    pub log: Rc<Log>,
    /// The failure that is being waited out.
    pub waiting_for: Rc<RefCell<Option<Failure>>>,
    /// What to read while the server is first asked whether it is ready.
    pub first_reads: Option<FirstReads>,
    /// A search domain that slowed the look-up down without stopping it.
    slow_search: Option<Failure>,
    client: Option<Client>,
    root_cause: Option<RootCause>,
    dialled: Option<Instant>,
    ready: bool,
    /// Whether an exec plugin has been run again because its credentials were refused.
    renewed: bool,
}

impl<'a> Session<'a> {
    /// A session that has not read or dialled anything yet.
    pub fn new(options: &'a Options, deadline: &'a Deadline) -> Self {
        Self::with(Peer::ApiServer(options), deadline)
    }

    /// As [`Self::new`], for any kind of server.
    pub fn with(peer: Peer<'a>, deadline: &'a Deadline) -> Self {
        Self {
            peer,
            deadline,
            server: None,
            log: Rc::default(),
            waiting_for: Rc::default(),
            first_reads: None,
            slow_search: None,
            client: None,
            root_cause: None,
            dialled: None,
            ready: false,
            renewed: false,
        }
    }

    /// The server and credentials last used.
    pub fn target(&self) -> Option<&Target> {
        self.client.as_ref().map(Client::target)
    }

    /// The connection, for single questions once [`Self::reach`] has succeeded.
    pub fn client(&self) -> Option<&Client> {
        self.client.as_ref()
    }

    /// What is amiss, though the server was reached.
    pub async fn warnings(&self) -> Vec<Failure> {
        let self_dial = match (self.peer, &self.client) {
            (Peer::Etcd(_), Some(client)) if self.ready => etcd::self_dial(client).await,
            _ => None,
        };
        self.slow_search.iter().cloned().chain(self_dial).collect()
    }

    /// Runs `attempt` against a ready server, again and again while its failure may pass.
    ///
    /// An attempt is dropped where it stands if the server becomes unhealthy or the time runs out.
    pub async fn retry<T>(
        &mut self,
        attempt: impl AsyncFnMut(&Client) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.retry_from(Stage::Ready, attempt).await
    }

    /// As [`Self::retry`], but the server need only get as far as `last`.
    pub async fn retry_from<T>(
        &mut self,
        last: Stage,
        mut attempt: impl AsyncFnMut(&Client) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let deadline = self.deadline;
        loop {
            let previous = self.waiting_for.borrow().clone();
            let outcome = tokio::select! {
                biased;
                reached = self.reach(last) => reached.map_err(Stop::from),
                // A try that the deadline cuts short has nothing better to say than the last one.
                failure = at_deadline(deadline, previous) => Err(failure.into()),
            };
            let outcome = match outcome.map(|()| self.client.as_ref()) {
                Ok(Some(client)) => tokio::select! {
                    biased;
                    outcome = attempt(client) => outcome,
                    failure = watch_health(client, deadline) => Err(failure.into()),
                },
                Ok(None) => Err(Failure::internal("there is no client").into()),
                Err(stop) => Err(stop),
            };
            match outcome {
                Err(Stop::Failed(failure)) => self.recover(failure).await?,
                done => return done,
            }
        }
    }

    /// Tries once to get from the kubeconfig to `last`, or to `ready` if that comes first.
    pub async fn reach(&mut self, last: Stage) -> Result<(), Failure> {
        let peer = self.peer;
        self.try_reach(last).await.map_err(|failure| peer.reword(failure))
    }

    async fn try_reach(&mut self, last: Stage) -> Result<(), Failure> {
        // The installer may write or replace the kubeconfig at any time.
        let waiting_since = SystemTime::now() - self.deadline.elapsed();
        let target = self.peer.target(self.server.as_ref(), waiting_since).await?;
        let client = match &mut self.client {
            Some(client) if *client.target() == target => client,
            client => {
                (self.dialled, self.ready) = (None, false);
                let new = Client::new(target).await?.succeeding(client.take());
                client.insert(new)
            }
        };
        if self.ready {
            return Ok(());
        }
        // kube_doctor, which reads the kubeconfig itself, reports the hostname apart.
        let asks_hostname = matches!(self.peer, Peer::ApiServer(_));
        let root_cause = RootCause::current(&mut self.root_cause, client.target(), asks_hostname);
        let (started, was_slow) = (Instant::now(), Cell::new(false));
        let witness = |stage, seen| {
            was_slow.update(|slow| slow || (stage == Stage::Dns && started.elapsed() > SLOW_DIAL));
            self.log.pass(stage, seen, self.deadline.elapsed());
        };
        let connect = async {
            if self.dialled.is_none_or(|moment| moment.elapsed() > REDIAL_AFTER) {
                self.dialled = None;
                tokio::select! {
                    biased;
                    dialled = client.dial(last, self.deadline.limit(STEP_LIMIT), witness) => dialled?,
                    misled = when_misled(root_cause) => return Ok(Some(misled)),
                }
                self.dialled = Some(Instant::now());
            }
            if last >= Stage::Ready {
                let reads = self.first_reads.take().map(|reads| reads.requests(client.target()));
                let (seen, ()) = tokio::try_join!(
                    biased;
                    self.peer.probe(client, self.deadline.limit(STEP_LIMIT)),
                    client.read_ahead(reads.unwrap_or_default()).map(Ok),
                )?;
                witness(Stage::Ready, seen);
            }
            Ok(None)
        };
        match connect.await {
            Ok(None) if was_slow.get() => self.slow_search = root_cause.delay().await,
            Ok(None) => {}
            Ok(Some(misled)) => return Err(misled),
            Err(symptom) => return Err(root_cause.deepen(symptom).await),
        }
        self.ready = true;
        Ok(())
    }

    /// Falls back to the stage that `failure` is about, and backs off if it is worth another try.
    async fn recover(&mut self, failure: Failure) -> Result<(), Stop> {
        self.client.iter().for_each(Client::forget_read_ahead);
        if let Some(stage) = failure.stage {
            self.log.fall_back(stage);
            self.ready &= stage > Stage::Ready;
            if stage < Stage::Ready || failure.cause == Cause::ConnectionClosed {
                self.dialled = None;
            }
        }
        // Even `timeout: 0` gets one try with new credentials.
        if let Some(target) = self.target()
            && !(self.renewed && self.deadline.remaining().is_zero())
            && self.peer.renew_credentials(target, &failure).await
        {
            self.renewed = true;
            return Ok(());
        }
        self.waiting_for.replace(Some(failure.clone()));
        let requests = self.client.as_ref().map_or(0, Client::take_count);
        self.deadline.back_off(failure, (POLL * requests.max(1)).min(LONGEST_BACK_OFF)).await
    }
}

/// Returns if a connection is slow because a wildcard has led it astray, perhaps to nowhere.
async fn when_misled(root_cause: &RootCause) -> Failure {
    sleep(SLOW_DIAL).await;
    match root_cause.capture().await {
        Some(shadow) if shadow.is_certain => shadow.failure,
        _ => std::future::pending().await,
    }
}

async fn at_deadline(deadline: &Deadline, previous: Option<Failure>) -> Failure {
    let Some(previous) = previous else { return std::future::pending().await };
    sleep(deadline.remaining()).await;
    previous
}

/// Returns when waiting for the requests under way has become pointless.
///
/// Without etcd a request hangs for half a minute and then does not mention etcd; /readyz does.
async fn watch_health(client: &Client, deadline: &Deadline) -> Failure {
    let mut was_unhealthy = false;
    loop {
        let answers = client.answers();
        sleep(HEARTBEAT).await;
        let is_advancing = client.answers() > answers;
        match health::probe(client, STEP_LIMIT).await {
            Err(failure)
                if was_unhealthy || deadline.remaining().is_zero() || deadline.owes_news() =>
            {
                return failure;
            }
            health => was_unhealthy = health.is_err(),
        }
        if deadline.overrun() && !(deadline.is_one_try() && is_advancing) {
            let msg = format!(
                "The timeout ran out with requests to {} still under way.",
                client.target().address()
            );
            let fix =
                "Raise timeout, or find what makes the server slow: its load, etcd or a webhook."
                    .to_owned();
            return Failure { fix, ..answer::not_ready(msg).retry_until_deadline() };
        }
    }
}
