//! What the modules that write manifests share: one job, from its input to the task's result.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Context, extend};
use crate::apply::{ChangeSet, Job, Operation, Outlines, Progress, Settings, Verb};
use crate::base::failure::{Cause, Failure, Stage};
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::Session;
use crate::kubeconfig::{Options, Target};
use crate::manifest::Read;

/// A writing task's checkpoint. It holds the input, so that is read once however often it pauses.
#[derive(Default, Serialize, Deserialize)]
pub struct Writing {
    operations: Vec<Operation>,
    /// Faults of the input. A task that has one writes nothing, and does not pause.
    #[serde(skip)]
    problems: Vec<Failure>,
    progress: Progress,
    changes: ChangeSet,
}

impl Writing {
    /// The task that does `verb` to all that was read.
    pub fn new(verb: Verb, Read { manifests, mut problems, warnings }: Read) -> Self {
        let operations = Operation::each(verb, manifests, &mut problems);
        let writing = Self { operations, problems, ..Self::default() };
        warnings.into_iter().for_each(|warning| writing.changes.warn(warning));
        writing
    }

    /// The task that carries out `operations`.
    pub fn of(operations: Vec<Operation>) -> Self {
        Self { operations, ..Self::default() }
    }

    /// The task that has nothing to do, for the reason in `warning`.
    pub fn nothing(warning: String) -> Self {
        let writing = Self::default();
        writing.changes.warn(warning);
        writing
    }

    /// Runs the task that `select` makes from what is on the server, which it is asked once.
    pub async fn select_and_run(
        connection: &Options,
        settings: Settings,
        context: &Context,
        select: impl AsyncFnMut(&Client) -> Result<Self, Stop>,
    ) -> Result<Value, Stop> {
        let deadline = context.deadline(connection);
        let mut session = Session::new(connection, &deadline);
        let writing = match Self::resume(context)? {
            Some(writing) => Ok(writing),
            None => session.retry(select).await,
        };
        match writing {
            Ok(writing) => writing.run(&mut session, &deadline, settings, context).await,
            Err(stop) => {
                let report = report(&session, &ChangeSet::default(), false);
                context.connected(session.target(), extend(Err(stop), report))
            }
        }
    }

    /// The task as its last slice left it.
    pub fn resume(context: &Context) -> Result<Option<Self>, Failure> {
        let writing: Option<Self> = context.resume()?;
        if let Some(writing) = writing.as_ref().filter(|_| context.contested) {
            writing.progress.drop_plans();
        }
        Ok(writing)
    }

    /// Goes on until the task is done or has to pause, and gives its result.
    pub async fn run(
        mut self,
        session: &mut Session<'_>,
        deadline: &Deadline,
        settings: Settings,
        context: &Context,
    ) -> Result<Value, Stop> {
        let job = Job {
            operations: &self.operations,
            settings: &context.settings(settings),
            peers: &context.peers,
            progress: &self.progress,
            changes: &self.changes,
        };
        let outcome = match Failure::gather(self.problems.clone()) {
            Ok(()) if self.operations.is_empty() && !self.progress.is_written() => Ok(()),
            Ok(()) => session.retry(async |client| job.attempt(client, deadline).await).await,
            Err(known) => {
                Err(self.objections(job, session, deadline).await.unwrap_or(known).into())
            }
        };
        let report = report(session, &self.changes, outcome.is_ok());
        let is_writing = self.progress.is_writing() && self.changes.changed();
        context.tell_peers(is_writing, &self.changes, &self.progress.jobs);
        if self.progress.is_written() {
            self.operations.clear();
        }
        let outcome = context.suspend(outcome, &self);
        let outcome = outcome.map(|()| self.outlines(session.target(), context.check_mode));
        context.connected(session.target(), extend(outcome, report))
    }

    /// A result that has the outlines of the manifests, as text, if the controller asked for them.
    fn outlines(&self, target: Option<&Target>, check_mode: bool) -> Value {
        let objects = self.changes.outlines();
        let Some(target) = target.filter(|_| !objects.is_empty()) else { return json!({}) };
        let cluster = format!("{} {}", target.address(), target.fingerprint().unwrap_or_default());
        json!({"muster_outlines": json!(Outlines { cluster, check_mode, objects }).to_string()})
    }

    /// The faults of the input with what a server has against the rest, if one is there now.
    async fn objections(
        &self,
        job: Job<'_>,
        session: &mut Session<'_>,
        deadline: &Deadline,
    ) -> Option<Failure> {
        let is_too_large = self.problems.iter().any(|problem| problem.cause == Cause::TooLarge);
        if is_too_large || self.operations.is_empty() {
            return None;
        }
        session.reach(Stage::Ready).await.ok()?;
        let checked =
            session.retry(async |client| Ok(job.check(client, deadline, &self.problems).await));
        checked.await.ok()?.ok()?.err()
    }
}

/// What `changes` adds to a result, with the server's warnings. See [`ChangeSet::report`].
pub fn report(session: &Session<'_>, changes: &ChangeSet, whole: bool) -> Map<String, Value> {
    session.client().iter().flat_map(|client| client.warnings()).for_each(|it| changes.warn(it));
    changes.report(whole)
}
