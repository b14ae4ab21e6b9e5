//! `kube_token`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::writing::report;
use super::{Context, extend, options};
use crate::apply::{ChangeSet, Edit, Job, Lock, Operation, Progress, Settings, Verb};
use crate::base::failure::{Cause, Failure};
use crate::base::retry::{Deadline, Stop};
use crate::base::secret::Secret;
use crate::client::Client;
use crate::cluster::{ClusterInfo, Session};
use crate::kubeconfig::{Options, Target};
use crate::manifest::{Manifest, Origin};
use crate::node::join::{self, Join};
use crate::rbac::token::account::{self, Account, Issued};
use crate::rbac::token::bootstrap::{self, Choice, Token};
use crate::rbac::token::{Ttl, timestamp};
use crate::wait::service_account_missing;

/// The defaults of `kubeadm token create` and of `kubectl create token`.
const BOOTSTRAP_TTL: Ttl = Ttl::hours(24);
const ACCOUNT_TTL: Ttl = Ttl::hours(1);
const LAST_LOOK: Duration = Duration::from_secs(3);
/// Lists an object as unchanged. Unlike a creation, it cannot bring back a token just revoked.
const KEEP: Verb = Verb::Edit(Edit { revise: |live, _| live.clone(), creates: false });

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    ttl: Option<Ttl>,
    service_account: Option<String>,
    namespace: Option<String>,
}

/// The task's checkpoint. It holds no secret: the token is read from the server.
#[derive(Default, Serialize, Deserialize)]
struct Work {
    /// The id of the token, once that exists. Until then each try chooses anew, because another
    /// master may have made one.
    id: Option<String>,
    changes: ChangeSet,
}

pub async fn run(args: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(args.clone())?;
    let Args { ttl, service_account, namespace } = options(args)?;
    let namespace = namespace.filter(|name| !name.is_empty());
    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let mut work: Work = context.resume()?.unwrap_or_default();
    let outcome = match (named_account(service_account)?, namespace) {
        (Some(name), namespace) => {
            let ttl = account::check(ttl.unwrap_or(ACCOUNT_TTL))?;
            let attempt = async |client: &Client| {
                let namespace = namespace.as_deref().unwrap_or(client.target().default_namespace());
                let account = Account { namespace, name: &name, ttl };
                let Issued { token, expires, .. } =
                    issue(&account, client, context, &work.changes).await?;
                let (token, msg) =
                    (token.as_ref().map(Secret::expose), format!("a token of {account}"));
                Ok(json!({"token": token, "expires": expires, "msg": msg}))
            };
            session.retry(attempt).await
        }
        (None, Some(_)) => {
            let msg = "namespace is that of service_account. A bootstrap token takes neither.";
            return Err(Failure::arguments(msg).into());
        }
        (None, None) => {
            let ttl = ttl.unwrap_or(BOOTSTRAP_TTL);
            let attempt =
                async |client: &Client| work.attempt(client, ttl, &deadline, context).await;
            match session.retry(attempt).await {
                Err(Stop::Failed(failure)) if work.changes.is_in_doubt() => {
                    Err(work.settle(failure, session.target(), ttl, context).await.into())
                }
                outcome => outcome,
            }
        }
    };
    let report = report(&session, &work.changes, outcome.is_ok());
    context.tell_peers(false, &work.changes, &Default::default());
    context.connected(session.target(), extend(context.suspend(outcome, &work), report))
}

/// The option `service_account`. An unset variable must not get another, stronger credential.
pub(super) fn named_account(option: Option<String>) -> Result<Option<String>, Failure> {
    match option {
        Some(name) if name.trim().is_empty() => {
            Err(Failure::arguments("service_account is empty. Name an account, or leave it out."))
        }
        name => Ok(name),
    }
}

/// A token of `account`, which is waited for. Check mode only asks whether there would be one.
pub(super) async fn issue(
    account: &Account<'_>,
    client: &Client,
    context: &Context,
    changes: &ChangeSet,
) -> Result<Issued, Failure> {
    let missing = service_account_missing(account.namespace, account.name);
    match account.issue(client, context.check_mode).await? {
        Some(issued) => Ok(issued),
        None if context.check_mode => {
            changes
                .warn(format!("{} Check mode assumes that an earlier task adds it.", missing.msg));
            Ok(Issued::default())
        }
        None => Err(missing),
    }
}

impl Work {
    /// Tries once to get to a bootstrap token for which `cluster-info` is signed.
    async fn attempt(
        &mut self,
        client: &Client,
        ttl: Ttl,
        deadline: &Deadline,
        context: &Context,
    ) -> Result<Value, Stop> {
        let info = ClusterInfo::read(client).await?;
        let join = Join::new(client.target(), info.as_ref());
        let id = match &self.id {
            Some(id) => id,
            None => {
                let choice = bootstrap::choose(client, ttl, info.as_ref()).await?;
                self.write(&choice, client, deadline, context).await?;
                match choice {
                    Choice::Create(token) if context.check_mode => {
                        return Ok(self.result(&token, None, &join));
                    }
                    Choice::Create(token) | Choice::Reuse(token) => self.id.insert(token.id),
                }
            }
        };
        let token = bootstrap::get(client, id, ttl).await?.ok_or_else(|| gone(id))?;
        match info.filter(|info| !token.has_signed(info)).map(|_| join::unsigned(id)) {
            Some(unsigned) if context.check_mode => self.changes.warn(unsigned.msg),
            Some(_) if context.peers.lock == Lock::Held => return Err(Stop::ReleasesLock),
            Some(unsigned) => return Err(unsigned.into()),
            None => {}
        }
        Ok(self.result(&token, Some(&token.whole()), &join))
    }

    async fn write(
        &self,
        choice: &Choice,
        client: &Client,
        deadline: &Deadline,
        context: &Context,
    ) -> Result<(), Stop> {
        let operation = match choice {
            Choice::Reuse(token) => Operation::named(KEEP, &token.object())?,
            Choice::Create(token) => {
                let manifest = Manifest { origin: Origin::default(), value: token.manifest() };
                Operation::new(Verb::Create, manifest)?
            }
        };
        let job = Job {
            operations: &[operation],
            settings: &context.settings(Settings::default()),
            peers: &context.peers,
            progress: &Progress::default(),
            changes: &self.changes,
        };
        job.attempt(client, deadline).await
    }

    /// Looks once more, over a new connection, for a token whose creation got no answer.
    async fn settle(
        &self,
        mut failure: Failure,
        target: Option<&Target>,
        ttl: Ttl,
        context: &Context,
    ) -> Failure {
        let look = async {
            let client = Client::new(target?.clone()).await.ok()?;
            bootstrap::choose(&client, ttl, None).await.ok()
        };
        failure.msg += match timeout(LAST_LOOK, look).await {
            Ok(Some(Choice::Reuse(_))) => {
                self.changes.confirm(&context.peers);
                " The token has been made, and the next run returns it."
            }
            _ => " A token may have been made. If so, the next run returns it.",
        };
        failure
    }

    /// `whole` is `None` for a token that check mode has not made.
    fn result(&self, token: &Token, whole: Option<&Secret>, join: &Join) -> Value {
        join.warning().into_iter().for_each(|warning| self.changes.warn(warning));
        let whole = whole.map(Secret::expose);
        json!({
            "msg": self.changes.summary(),
            "token": whole,
            "expires": token.expires.map(timestamp),
            "ca_cert_hash": join.pins.first(),
            "ca_cert_hashes": join.pins,
            "join_command": join.command(whole.unwrap_or("TOKEN")),
        })
    }
}

fn gone(id: &str) -> Failure {
    Failure::new(
        Cause::ObjectMissing,
        format!("The bootstrap token {id} was deleted or changed before it could be handed out."),
        "Raise ttl if it has expired, and run the task again.",
    )
}
