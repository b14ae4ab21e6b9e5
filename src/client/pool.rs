//! A client's connections: one at a time for HTTP/2, and one for each request under way for HTTP/1.1.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::OnceCell;

use super::connection::Connection;
use super::route::Route;
use super::stream::Stream;
use crate::base::failure::{Failure, Stage};

/// What each stage of a connection gets when the pool makes it unasked.
const STAGE_LIMIT: Duration = Duration::from_secs(10);
/// How many connections in a row must end after their readiness probe to show that all will.
const SINGLE_USE_PROOF: u32 = 3;

type Dial = OnceCell<Result<Rc<Connection>, Failure>>;

#[derive(Default)]
pub struct Pool {
    /// A stream that was dialled stage by stage, and is the next to be used.
    dialled: Cell<Option<Stream>>,
    open: RefCell<Vec<Rc<Connection>>>,
    latest: RefCell<Option<Rc<Connection>>>,
    /// The next dial, which all requests share unless the server is known to speak HTTP/1.1.
    shared_dial: RefCell<Rc<Dial>>,
    /// How many connections in a row were ended after a good probe, with nothing else carried.
    spent_on_probes: Cell<u32>,
}

impl Pool {
    pub fn new(dialled: Option<Stream>) -> Self {
        Self { dialled: Cell::new(dialled), ..Self::default() }
    }

    /// A connection that can take a request now.
    pub async fn connection(&self, route: &Route) -> Result<Rc<Connection>, Failure> {
        self.open.borrow_mut().retain(|connection| !connection.is_over());
        if let Some(free) = self.open.borrow().iter().find(|connection| connection.is_free()) {
            return Ok(free.clone());
        }
        if self.latest.borrow().as_ref().is_some_and(|latest| !latest.is_multiplexed()) {
            return self.connect(route).await;
        }
        let dial = self.shared_dial.borrow().clone();
        let connect = async || {
            let connection = self.connect(route).await;
            self.shared_dial.take();
            connection
        };
        dial.get_or_init(connect).await.clone()
    }

    /// Whether the server allows a connection one request, as it does for an anonymous user.
    /// Probing each connection first would then leave none for the work.
    pub fn is_single_use(&self) -> bool {
        self.spent_on_probes.get() >= SINGLE_USE_PROOF
    }

    /// Gives up the idle HTTP/1.1 connections: what cut one off has likely cut off all.
    pub fn retire_idle(&self) {
        let open = self.open.borrow();
        open.iter().filter(|it| !it.is_multiplexed() && it.is_free()).for_each(|it| it.retire());
    }

    async fn connect(&self, route: &Route) -> Result<Rc<Connection>, Failure> {
        let stream = match self.dialled.take() {
            None => route.dial(Stage::Tls, STAGE_LIMIT, |_, _| {}).await?,
            dialled => dialled,
        };
        let stream = stream.ok_or_else(|| Failure::internal("a dial gave no connection"))?;
        let started = Connection::start(stream).await;
        let connection = Rc::new(started.map_err(|error| route.explain(&error))?);
        self.open.borrow_mut().push(connection.clone());
        if let Some(previous) = self.latest.replace(Some(connection.clone())) {
            match (previous.carried(), previous.readiness.get()) {
                (2.., _) => self.spent_on_probes.set(0),
                (_, Some(Ok(()))) => self.spent_on_probes.update(|count| count + 1),
                _ => {}
            }
        }
        Ok(connection)
    }
}
