//! A drain: check every pod, evict them as their budgets allow, and wait until they have gone.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::budget::guarding;
use super::explain::{holds, names, still_terminating};
use super::find::of_kind;
use super::liveness::Liveness;
use super::pace::{Pace, STAGGER};
use super::pods::{Rules, belongs_to_its_node, blocked, has_finished, uid};
use crate::apply::{Job, Lock, Operation, Progress, Verb};
use crate::base::failure::{Cause, Evidence, Failure, Retry, Stage};
use crate::base::object::{Fields, Id};
use crate::base::retry::{Deadline, Stop};
use crate::client::Client;
use crate::cluster::Reflector;
use crate::cluster::selector::Selector;

/// How often the deadline is asked whether to go on.
const TICK: Duration = Duration::from_millis(250);
/// How long a guard's consent is relied on.
const CONSENT: Duration = Duration::from_millis(500);

/// How far a drain has come. A pause carries it.
#[derive(Default, Serialize, Deserialize)]
pub struct Evictions {
    /// The uids of the pods that were there once the Nodes were cordoned. Others are not chased.
    chosen: RefCell<Option<BTreeSet<String>>>,
    /// Those of them that the server has let go.
    granted: RefCell<BTreeSet<String>>,
    is_complete: Cell<bool>,
}

impl Evictions {
    /// Whether no pod is left to evict.
    pub fn is_complete(&self) -> bool {
        self.is_complete.get()
    }

    fn has_chosen(&self, pod: &Value) -> bool {
        self.chosen.borrow().as_ref().is_some_and(|uids| uids.contains(uid(pod)))
    }
}

/// One try at draining some Nodes.
pub struct Drain<'a> {
    client: &'a Client,
    deadline: &'a Deadline,
    rules: &'a Rules,
    /// The job that cordons. The evictions share its settings and its change set.
    job: Job<'a>,
    pods: Reflector<'a>,
    /// `None` if they may not be read, and only the server's refusals tell of them.
    budgets: Option<Reflector<'a>>,
    /// Why the guard has withdrawn its consent.
    veto: OnceCell<Failure>,
}

impl<'a> Drain<'a> {
    /// Lists the pods of `nodes`, and the budgets.
    pub async fn survey(
        job: Job<'a>,
        client: &'a Client,
        deadline: &'a Deadline,
        rules: &'a Rules,
        nodes: &'a [&'a str],
    ) -> Result<Self, Failure> {
        let mut pods = of_kind("pods");
        pods.labels = rules.pod_selectors.clone().unwrap_or_default();
        if let [node] = nodes {
            pods.fields.push(format!("spec.nodeName={node}"));
        }
        let is_to_go =
            |pod: &Value| nodes.contains(&pod.text("/spec/nodeName")) && !belongs_to_its_node(pod);
        let budgets = async {
            let kinds = vec!["poddisruptionbudgets.policy".to_owned()];
            match Reflector::list(client, &Selector { kinds, ..Selector::default() }, |_| true)
                .await
            {
                Err(failure) if failure.cause == Cause::Forbidden => Ok(None),
                listed => listed.map(|it| Some(it).filter(|_| !rules.eviction().by_deletion)),
            }
        };
        let (pods, budgets) = tokio::try_join!(Reflector::list(client, &pods, is_to_go), budgets)?;
        Ok(Self { client, deadline, rules, job, pods, budgets, veto: OnceCell::new() })
    }

    /// Fails with every pod that may not or cannot be removed. Writes nothing.
    pub async fn check(&self) -> Result<(), Failure> {
        let (mut pods, budgets) = (self.pods.objects(), self.budgets());
        pods.retain(|pod| !self.job.peers.spares(pod));
        let mut problems = Vec::from_iter(pods.iter().flat_map(|pod| self.rules.objections(pod)));
        for pod in &pods {
            if let several @ [_, _, ..] = guarding(pod, &budgets).as_slice() {
                let why = format!(
                    "it is under the disruption budgets {}, and the server evicts no pod that has more than one.",
                    names(several)
                );
                problems.push(blocked(pod, &why, "Make their selectors exclude one another."));
            }
        }
        let staying = pods.iter().map(Rc::as_ref).filter(|pod| self.rules.has_to_evict(pod));
        let operations = self.operations(staying)?;
        if operations.is_empty() {
            return Ok(());
        }
        let job = Job { operations: &operations, progress: &Progress::default(), ..self.job };
        job.check(self.client, self.deadline, &problems).await?
    }

    /// Evicts the pods of the cordoned Nodes for as long as `guard` passes, and waits for them to go.
    pub async fn run(
        &self,
        evictions: &Evictions,
        guard: impl AsyncFn() -> Result<(), Failure>,
    ) -> Result<(), Stop> {
        if evictions.chosen.borrow().is_none() {
            // A pod may have arrived between the first check and the cordon.
            self.check().await?;
            let chosen = self.pods.objects().iter().map(|pod| uid(pod).to_owned()).collect();
            self.job.changes.choose(&chosen);
            evictions.chosen.replace(Some(chosen));
        }
        if self.job.settings.check_mode {
            return self.predict(evictions).await;
        }
        guard().await?;
        let news = Notify::new();
        // It runs beside the evictions, which may hold every turn to send, and cuts none short.
        let vetoing = async {
            while self.veto.get().is_none() {
                sleep(CONSENT).await;
                guard().await.unwrap_or_else(|failure| drop(self.veto.set(failure)));
            }
            std::future::pending().await
        };
        let budgets = async {
            match &self.budgets {
                Some(budgets) => budgets.follow(&news).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            failure = self.pods.follow(&news) => Err(failure.into()),
            failure = budgets => Err(failure.into()),
            never = vetoing => never,
            outcome = self.see_through(evictions, &news) => outcome,
        }
    }

    async fn predict(&self, evictions: &Evictions) -> Result<(), Stop> {
        let pods = self.left(evictions);
        let staying =
            Vec::from_iter(pods.iter().map(Rc::as_ref).filter(|pod| self.rules.has_to_evict(pod)));
        self.evict(&staying).await?;
        let (holds, _) = holds(self.client, &staying, &self.budgets()).await;
        for hold in holds.into_iter().filter(|hold| hold.is_for_good) {
            self.job.changes.warn(hold.failure.msg);
        }
        Ok(())
    }

    async fn see_through(&self, evictions: &Evictions, news: &Notify) -> Result<(), Stop> {
        let (mut pace, mut liveness) = (Pace::default(), Liveness::default());
        let mut refusals = HashMap::new();
        loop {
            self.evict_while_due(evictions, &mut pace, &mut refusals).await?;
            let pods = self.left(evictions);
            let (staying, leaving): (Vec<_>, Vec<_>) =
                pods.iter().map(Rc::as_ref).partition(|pod| self.is_staying(pod, evictions));
            let (mut stranded, mut awaited) = (Vec::new(), Vec::new());
            for pod in leaving {
                let is_stranded = liveness.is_stranded(self.client, pod).await?;
                if is_stranded { &mut stranded } else { &mut awaited }.push(pod);
            }
            if staying.is_empty() {
                self.job.changes.confirm(self.job.peers);
                evictions.is_complete.set(true);
                if awaited.is_empty() {
                    self.leave(&stranded, evictions);
                    return Ok(());
                }
                if self.job.peers.lock == Lock::Held {
                    return Err(Stop::ReleasesLock);
                }
            }
            let cause =
                if staying.is_empty() { Cause::ObjectNotReady } else { Cause::DrainBlocked };
            // The reasons cost requests, so they are found only when someone is to read them.
            let pending = Failure::new(cause, "", "").at(Stage::Objects).retry_until_deadline();
            if let Err(stop) = self.deadline.judge(pending) {
                let reasons = self.reasons(&staying, &awaited, &refusals).await;
                return Err(explained(stop, &reasons));
            }
            timeout(TICK, news.notified()).await.ok();
        }
    }

    /// Evicts pods as `pace` has them due, until none is, and notes in `refusals` why some stay.
    async fn evict_while_due(
        &self,
        evictions: &Evictions,
        pace: &mut Pace,
        refusals: &mut HashMap<String, Failure>,
    ) -> Result<(), Stop> {
        let evict = async |pods: Vec<Value>| {
            self.evict(&Vec::from_iter(&pods)).await.map(|refused| (pods, refused))
        };
        // After a refusal only an eviction makes it go on, so that the deadline gets its say.
        let (mut under_way, mut advances) = (FuturesUnordered::new(), true);
        let stop = loop {
            if let Some(failure) = self.veto.get() {
                break failure.clone().into();
            }
            if advances {
                let pods = self.left(evictions);
                let staying =
                    pods.iter().map(Rc::as_ref).filter(|pod| self.is_staying(pod, evictions));
                let due = pace.ask(&Vec::from_iter(staying), &self.budgets(), Instant::now());
                under_way
                    .extend((!due.is_empty()).then(|| evict(due.into_iter().cloned().collect())));
            }
            let (pods, mut refused) = match timeout(STAGGER, under_way.next()).await {
                Err(_) => continue,
                Ok(None) => return Ok(()),
                Ok(Some(Ok(answers))) => answers,
                Ok(Some(Err(stop))) => break stop,
            };
            advances = refused.len() < pods.len();
            for pod in &pods {
                let refusal = refused.remove(&Id::of(pod));
                pace.answered(pod, refusal.is_none(), Instant::now());
                match refusal {
                    Some(refusal) => drop(refusals.insert(uid(pod).to_owned(), refusal)),
                    None => drop(evictions.granted.borrow_mut().insert(uid(pod).to_owned())),
                }
            }
        };
        // What is under way finishes, so that its outcome is known.
        under_way.count().await;
        Err(stop)
    }

    fn is_staying(&self, pod: &Value, evictions: &Evictions) -> bool {
        self.rules.has_to_evict(pod) && !evictions.granted.borrow().contains(uid(pod))
    }

    /// The chosen pods that are still there.
    fn left(&self, evictions: &Evictions) -> Vec<Rc<Value>> {
        let mut pods = self.pods.objects();
        pods.retain(|pod| evictions.has_chosen(pod) && !self.job.peers.spares(pod));
        pods
    }

    fn budgets(&self) -> Vec<Value> {
        self.budgets.iter().flat_map(Reflector::objects).map(Rc::unwrap_or_clone).collect()
    }

    fn operations<'p>(
        &self,
        pods: impl Iterator<Item = &'p Value>,
    ) -> Result<Vec<Operation>, Failure> {
        pods.map(|pod| Operation::on(Verb::Evict(self.rules.eviction()), pod)).collect()
    }

    /// Evicts `pods` side by side, and returns why some have to stay for now.
    async fn evict(&self, pods: &[&Value]) -> Result<HashMap<Id, Failure>, Stop> {
        if pods.is_empty() {
            return Ok(HashMap::new());
        }
        let operations = self.operations(pods.iter().copied())?;
        let job = Job { operations: &operations, progress: &Progress::default(), ..self.job };
        let failure = match job.attempt(self.client, self.deadline).await {
            Err(Stop::Failed(failure)) => failure,
            outcome => return outcome.map(|()| HashMap::new()),
        };
        let for_now = |problem: &Failure| match &problem.evidence {
            Evidence::Held(pod) => Some((Id::clone(pod), problem.clone())),
            _ => None,
        };
        match &failure.evidence {
            Evidence::Problems(problems) => problems.iter().map(for_now).collect(),
            _ => None,
        }
        .ok_or(failure.into())
    }

    /// Warns of the pods that a finished drain leaves on the Nodes.
    fn leave(&self, stranded: &[&Value], evictions: &Evictions) {
        let pods = self.pods.objects();
        let is_late = |pod: &&Value| !evictions.has_chosen(pod) && !has_finished(pod);
        let late = Vec::from_iter(pods.iter().map(Rc::as_ref).filter(is_late));
        if !late.is_empty() {
            self.job.changes.warn(format!(
                "Pod {}: arrived after the cordon, and was not evicted. A pod can if it tolerates the cordon or names its Node.",
                names(&late)
            ));
        }
        if !stranded.is_empty() {
            self.job.changes.warn(format!(
                "Pod {}: not waited for, because the Node's kubelet is not reporting. They stay Terminating, and may still run, until it returns or the Node is deleted.",
                names(stranded)
            ));
        }
    }

    async fn reasons(
        &self,
        staying: &[&Value],
        awaited: &[&Value],
        refusals: &HashMap<String, Failure>,
    ) -> Vec<Failure> {
        let (holds, rest) = holds(self.client, staying, &self.budgets()).await;
        let refused = rest.iter().filter_map(|pod| refusals.get(uid(pod)).cloned());
        let terminating = (!awaited.is_empty()).then(|| still_terminating(awaited));
        holds
            .into_iter()
            .map(|hold| hold.failure)
            .chain(refused.take(5))
            .chain(terminating)
            .collect()
    }
}

/// `stop`, with `reasons` before what the deadline has said.
fn explained(stop: Stop, reasons: &[Failure]) -> Stop {
    let said = Vec::from_iter(reasons.iter().map(|reason| reason.msg.as_str())).join(" ");
    let mut fixes = Vec::from_iter(reasons.iter().map(|reason| reason.fix.as_str()));
    fixes.dedup();
    stop.map(|failure| Failure {
        cause: if failure.retry == Retry::Never { Cause::DrainBlocked } else { failure.cause },
        msg: said + &failure.msg,
        fix: fixes.join("\n"),
        ..failure
    })
}
