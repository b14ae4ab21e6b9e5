//! What the modules that write manifests share: one job, from its input to the task's result.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Context, extend};
use crate::apply::{
    ChangeSet, Job, Operation, Outlines, Progress, Pruning, Settings, Verb, first_reads,
};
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
    pruning: Option<Pruning>,
}

impl Writing {
    /// The task that does `verb` to all that was read.
    pub fn new(verb: Verb, Read { manifests, mut problems, warnings, .. }: Read) -> Self {
        let operations = Operation::each(verb, manifests, &mut problems);
        let writing = Self { operations, problems, ..Self::default() };
        warnings.into_iter().for_each(|warning| writing.changes.warn(warning));
        writing
    }

    /// Has the task keep its objects in a set, unless it has none: then all would be pruned.
    pub fn with(mut self, pruning: Option<Pruning>) -> Self {
        match pruning {
            Some(_) if self.operations.is_empty() && !self.problems.is_empty() => {}
            Some(pruning) if self.operations.is_empty() && !pruning.is_removal() => {
                self.changes.warn("Nothing is pruned, because the input has no objects. To remove the whole set, use state: absent.");
            }
            pruning => self.pruning = pruning,
        }
        self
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
            writing.pruning.iter().for_each(Pruning::drop_plans);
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
        session.first_reads = first_reads(&self.operations, &settings, &self.progress);
        let mut outcome =
            self.advance(session, deadline, &context.settings(settings), context).await;
        if let Err(Stop::Failed(failure)) = &mut outcome
            && let Some(tally) = self.changes.tally().filter(|_| !context.check_mode)
        {
            failure.msg += &format!("\nBefore this failure: {tally}.");
        }
        let mut report = report(session, &self.changes, outcome.is_ok());
        let prunes = self.pruning.as_ref().is_some_and(Pruning::has_work_left);
        let is_writing = (self.progress.is_writing() || prunes) && self.changes.changed();
        context.tell_peers(is_writing, &self.changes, &self.progress.jobs);
        if self.progress.is_written() {
            self.operations.clear();
        }
        let outcome = context.suspend(outcome, &self).map(|resources| {
            let remark = self.pruning.as_ref().and_then(Pruning::remark);
            let said = [self.changes.summary()].into_iter().chain(remark);
            let mut result = json!({"msg": Vec::from_iter(said).join(": ")});
            resources.into_iter().for_each(|found| result["resources"] = found.into());
            result
        });
        if matches!(outcome, Ok(_) | Err(Stop::Failed(_))) {
            report.extend(self.outlines(session.target(), context.check_mode));
        }
        context.connected(session.target(), extend(outcome, report))
    }

    /// Does all that is left, and gives the live objects if they are asked for.
    async fn advance(
        &mut self,
        session: &mut Session<'_>,
        deadline: &Deadline,
        settings: &Settings,
        context: &Context,
    ) -> Result<Option<Vec<Value>>, Stop> {
        let Self { operations, problems, changes, pruning, .. } = self;
        if let Some(pruning) = pruning.as_mut().filter(|it| !it.has_begun() && problems.is_empty())
        {
            let plan =
                async |client: &Client| Ok(pruning.plan(client, operations, settings).await?);
            match session.retry(plan).await {
                // The rights that the objects themselves need are then named too.
                Err(Stop::Failed(failure)) if failure.cause == Cause::Forbidden => {
                    problems.push(failure);
                }
                plan => pruning.begin(plan?, operations, changes),
            }
        }
        let Self { operations, problems, progress, changes, pruning } = &*self;
        let job = Job { operations, settings, peers: &context.peers, progress, changes };
        if let Err(known) = Failure::gather(problems.clone()) {
            return Err(self.objections(job, session, deadline).await.unwrap_or(known).into());
        }
        if operations.is_empty() && !progress.is_written() && pruning.is_none() {
            return Ok(settings.return_resources.then(Vec::new));
        }
        let attempt = async |client: &Client| {
            match pruning {
                Some(pruning) => pruning.attempt(job, client, deadline).await?,
                None => job.attempt(client, deadline).await?,
            }
            Ok(if settings.return_resources {
                Some(changes.resources(client).await?)
            } else {
                None
            })
        };
        session.retry(attempt).await
    }

    /// The result's entry with the outlines of the manifests, if the controller asked for them.
    fn outlines(&self, target: Option<&Target>, check_mode: bool) -> Option<(String, Value)> {
        let objects = self.changes.outlines();
        let target = target.filter(|_| !objects.is_empty())?;
        let cluster = format!("{} {}", target.address(), target.fingerprint().unwrap_or_default());
        let text = json!(Outlines { cluster, check_mode, objects }).to_string();
        Some(("muster_outlines".to_owned(), text.into()))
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
