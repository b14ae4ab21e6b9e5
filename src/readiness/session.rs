//! Keeps a connection to a ready API server, and runs work on it until the work is done.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use tokio::time::sleep;
use url::Url;

use super::{Log, health};
use crate::client::Client;
use crate::clock::{Clock, POLL, Stop};
use crate::diagnosis::answer;
use crate::failure::{Cause, Failure, Stage};
use crate::kubeconfig::{Options, Target};

/// What one look-up, connection, handshake or probe may take.
const STEP_LIMIT: Duration = Duration::from_secs(5);
/// How long to stay with a server that is not ready. A balancer may have a better one.
const LOYALTY: Duration = Duration::from_secs(1);
/// The longest rest between tries, however many requests a try takes.
const LONGEST_REST: Duration = Duration::from_secs(1);
/// How often the server's health is asked for while work is under way.
const HEARTBEAT: Duration = Duration::from_secs(2);

/// A task's connection.
pub struct Session<'a> {
    options: &'a Options,
    clock: &'a Clock,
    /// The server to use instead of the one that the options lead to.
    pub server: Option<Url>,
    /// The stages that hold.
    pub log: Rc<Log>,
    /// The failure that is being waited out.
    pub waiting_for: Rc<RefCell<Option<Failure>>>,
    client: Option<Client>,
    dialled: Option<Instant>,
    ready: bool,
}

impl<'a> Session<'a> {
    /// A session that has not read or dialled anything yet.
    pub fn new(options: &'a Options, clock: &'a Clock) -> Self {
        Self {
            options,
            clock,
            server: None,
            log: Rc::default(),
            waiting_for: Rc::default(),
            client: None,
            dialled: None,
            ready: false,
        }
    }

    /// The server and credentials last used.
    pub fn target(&self) -> Option<&Target> {
        self.client.as_ref().map(Client::target)
    }

    /// Runs `attempt` against a ready server, again and again while its failure may pass.
    ///
    /// An attempt is dropped where it stands if the server falls ill or the time runs out.
    pub async fn persist<T>(
        &mut self,
        attempt: impl AsyncFnMut(&Client) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        self.persist_from(Stage::Ready, attempt).await
    }

    /// As [`Self::persist`], but the server need only get as far as `last`.
    pub async fn persist_from<T>(
        &mut self,
        last: Stage,
        mut attempt: impl AsyncFnMut(&Client) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let clock = self.clock;
        loop {
            let previous = self.waiting_for.borrow().clone();
            let outcome = tokio::select! {
                biased;
                reached = self.reach(last) => reached.map_err(Stop::from),
                // A try that the deadline cuts short has nothing better to say than the last one.
                failure = at_deadline(clock, previous) => Err(failure.into()),
            };
            let outcome = match outcome.map(|()| self.client.as_ref()) {
                Ok(Some(client)) => tokio::select! {
                    biased;
                    outcome = attempt(client) => outcome,
                    failure = watch_over(client, clock) => Err(failure.into()),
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

    /// Tries once to climb from the kubeconfig to `last`, or to `ready` if that comes first.
    pub async fn reach(&mut self, last: Stage) -> Result<(), Failure> {
        // The installer may write or replace the kubeconfig at any time.
        let mut target = self.options.resolve(SystemTime::now() - self.clock.elapsed())?;
        if let Some(server) = &self.server {
            target.server = server.clone();
        }
        let client = match &mut self.client {
            Some(client) if *client.target() == target => client,
            client => {
                (self.dialled, self.ready) = (None, false);
                client.insert(Client::new(target).await?)
            }
        };
        if self.ready {
            return Ok(());
        }
        let witness = |stage, seen| self.log.pass(stage, seen, self.clock.elapsed());
        if self.dialled.is_none_or(|moment| moment.elapsed() > LOYALTY) {
            self.dialled = None;
            client.dial(last, self.clock.limit(STEP_LIMIT), witness).await?;
            self.dialled = Some(Instant::now());
        }
        if last >= Stage::Ready {
            witness(Stage::Ready, health::probe(client, self.clock.limit(STEP_LIMIT)).await?);
        }
        self.ready = true;
        Ok(())
    }

    /// Falls back to the stage that `failure` is about, and rests if it is worth another try.
    async fn recover(&mut self, failure: Failure) -> Result<(), Stop> {
        if let Some(stage) = failure.stage {
            self.log.fall_back(stage);
            self.ready &= stage > Stage::Ready;
            if stage < Stage::Ready || failure.cause == Cause::ConnectionClosed {
                self.dialled = None;
            }
        }
        self.waiting_for.replace(Some(failure.clone()));
        let requests = self.client.as_ref().map_or(0, Client::take_count);
        self.clock.bide(failure, (POLL * requests.max(1)).min(LONGEST_REST)).await
    }
}

async fn at_deadline(clock: &Clock, previous: Option<Failure>) -> Failure {
    let Some(previous) = previous else { return std::future::pending().await };
    sleep(clock.remaining()).await;
    previous
}

/// Returns when waiting for the requests under way has become pointless.
///
/// Without etcd a request hangs for half a minute and then does not mention etcd; /readyz does.
async fn watch_over(client: &Client, clock: &Clock) -> Failure {
    let mut was_ill = false;
    loop {
        sleep(HEARTBEAT).await;
        match health::probe(client, STEP_LIMIT).await {
            Err(failure) if was_ill || clock.remaining().is_zero() => return failure,
            health => was_ill = health.is_err(),
        }
        if clock.overrun() {
            let msg = format!(
                "The timeout ran out with requests to {} still under way.",
                client.target().address()
            );
            let fix =
                "Raise timeout, or find what makes the server slow: its load, etcd or a webhook."
                    .to_owned();
            return Failure { fix, ..answer::not_ready(msg).passing() };
        }
    }
}
