//! The stages after `ready`: who we are, and what must exist.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use http::Method;
use serde_json::Value;

use super::objects::{self, JobHistory, Wanted};
use crate::base::failure::{Cause, Failure, Retry, Stage};
use crate::base::object::{Fields, group_of};
use crate::base::retry::{Deadline, Stop};
use crate::client::{Client, Request};
use crate::cluster::discovery;
use crate::cluster::{Log, Session};
use crate::rbac::{self, Permission};

/// What `kube_wait` waits for.
pub struct Goal {
    /// The last stage to reach.
    pub last: Stage,
    /// The namespace, if not the context's.
    pub namespace: Option<String>,
    /// Rights that the user must have.
    pub permissions: Vec<Permission>,
    /// Groups, versions or kinds that must be served.
    pub apis: Vec<String>,
    /// Accounts that must exist in the namespace.
    pub service_accounts: Vec<String>,
    /// Objects that must be ready.
    pub objects: Vec<Wanted>,
    /// The Jobs among them that have been seen.
    pub jobs: JobHistory,
    /// In check mode, warnings of what was not waited for because an earlier task may bring it.
    pub assumptions: Option<RefCell<BTreeSet<String>>>,
}

/// One question to a ready server. Only the first that fails is asked again.
#[derive(Clone, Copy)]
pub enum Check<'a> {
    /// The server knows the user.
    User,
    /// The user has a right.
    Permission(&'a Permission),
    /// An API is served.
    Api(&'a str),
    /// The namespace is usable.
    Namespace,
    /// A service account exists.
    ServiceAccount(&'a str),
    /// The objects are ready.
    Objects,
}

impl Check<'_> {
    /// The stage that it belongs to.
    pub fn stage(self) -> Stage {
        match self {
            Self::User | Self::Permission(_) => Stage::Auth,
            Self::Api(_) => Stage::Apis,
            Self::Namespace => Stage::Namespace,
            Self::ServiceAccount(_) => Stage::ServiceAccounts,
            Self::Objects => Stage::Objects,
        }
    }
}

impl Goal {
    /// The stages up to `last`, with nothing asked for beyond what every cluster has.
    pub fn up_to(last: Stage) -> Self {
        Self {
            last,
            namespace: None,
            permissions: Vec::new(),
            apis: Vec::new(),
            service_accounts: vec!["default".to_owned()],
            objects: Vec::new(),
            jobs: JobHistory::default(),
            assumptions: None,
        }
    }

    /// Checks every stage up to the last, noting each in the session's log.
    pub async fn reach(&self, session: &mut Session<'_>, deadline: &Deadline) -> Result<(), Stop> {
        let log: Rc<Log> = session.log.clone();
        let checks = self.checks();
        let mut seen: Vec<String> = Vec::new();
        let attempt = async |client: &Client| {
            while let Some(&check) = checks.get(seen.len()) {
                let stage = check.stage();
                match self
                    .ask(check, client, deadline)
                    .await
                    .or_else(|stop| self.assume(check, stop))
                {
                    Ok(evidence) => seen.push(evidence),
                    Err(Stop::Failed(failure)) => {
                        let failure = waiting_for_rights(failure.at(stage));
                        // When an earlier stage gives way, what was seen since is void.
                        seen.truncate(match failure.stage {
                            Some(fallen) if fallen < stage => {
                                checks.partition_point(|check| check.stage() < fallen)
                            }
                            _ => seen.len(),
                        });
                        return Err(failure.into());
                    }
                    Err(stop) => return Err(stop.map(|failure| failure.at(stage))),
                }
                if checks.get(seen.len()).is_none_or(|next| next.stage() != stage) {
                    let own = checks.iter().zip(&seen).filter(|(check, _)| check.stage() == stage);
                    let own: Vec<&str> = own.map(|(_, seen)| seen.as_str()).collect();
                    log.pass(stage, own.join("; "), deadline.elapsed());
                }
            }
            Ok(())
        };
        session.retry_from(self.last, attempt).await
    }

    /// In check mode the tasks before this one have changed nothing, so waiting would be in vain.
    fn assume(&self, check: Check<'_>, stop: Stop) -> Result<String, Stop> {
        use Cause::{
            ApiMissing, Forbidden, NamespaceMissing, NamespaceTerminating, ObjectNotReady,
            ServiceAccountMissing,
        };
        let (Some(assumptions), Stop::Failed(failure)) = (&self.assumptions, &stop) else {
            return Err(stop);
        };
        match (check, failure.cause) {
            (Check::Permission(_), Forbidden)
            | (
                _,
                ApiMissing
                | NamespaceMissing
                | NamespaceTerminating
                | ServiceAccountMissing
                | ObjectNotReady,
            ) => {
                let assumption = "Check mode assumes that an earlier task sees to it.";
                assumptions.borrow_mut().insert(format!("{} {assumption}", failure.msg));
                Ok("assumed in check mode".to_owned())
            }
            _ => Err(stop),
        }
    }

    /// The questions to ask, in order.
    pub fn checks(&self) -> Vec<Check<'_>> {
        let mut checks = vec![Check::User];
        checks.extend(self.permissions.iter().map(Check::Permission));
        checks.push(Check::Api("v1"));
        checks.extend(self.apis.iter().filter(|api| *api != "v1").map(|api| Check::Api(api)));
        checks.push(Check::Namespace);
        checks.extend(self.service_accounts.iter().map(|name| Check::ServiceAccount(name)));
        checks.push(Check::Objects);
        checks.retain(|check| check.stage() <= self.last);
        checks
    }

    /// Asks one question, and says what was seen.
    pub async fn ask(
        &self,
        check: Check<'_>,
        client: &Client,
        deadline: &Deadline,
    ) -> Result<String, Stop> {
        let namespace = self.namespace.as_deref().unwrap_or(client.target().default_namespace());
        Ok(match check {
            Check::User => rbac::authenticated(client).await?,
            Check::Permission(permission) => permission.check(client, namespace).await?,
            Check::Api(api) => served(client, api).await?,
            Check::Namespace => self.usable(client, namespace).await?,
            Check::ServiceAccount(name) => {
                let account = client.find(&account_request(namespace, name)).await?;
                account.ok_or_else(|| service_account_missing(namespace, name))?;
                format!("{namespace}/{name} exists")
            }
            Check::Objects if self.objects.is_empty() => "none were named".to_owned(),
            Check::Objects if self.assumptions.is_some() => {
                objects::look_once(client, &self.objects, namespace, &self.jobs).await?
            }
            Check::Objects => {
                objects::until_wanted(client, deadline, &self.objects, namespace, &self.jobs)
                    .await?
            }
        })
    }

    async fn usable(&self, client: &Client, name: &str) -> Result<String, Failure> {
        match client.find(&Request::new(Method::GET, ["api", "v1", "namespaces", name])).await {
            Ok(None) => Err(namespace_missing(name)),
            Ok(Some(namespace)) if namespace.text("/status/phase") == "Terminating" => {
                // The installer may be about to make it again.
                Err(namespace_terminating(name, &namespace).retry_until_deadline())
            }
            Ok(Some(_)) => Ok(format!("{name} is active")),
            // A user whose rights are inside the namespace may not be allowed to read it.
            Err(failure) if failure.cause == Cause::Forbidden => {
                let account = self.service_accounts.first().map_or("default", String::as_str);
                match client.find(&account_request(name, account)).await {
                    Ok(Some(_)) => Ok(format!("{name} holds the account {account}")),
                    Ok(None) => Err(service_account_missing(name, account)),
                    Err(_) => Err(failure),
                }
            }
            Err(failure) => Err(failure),
        }
    }
}

/// A wait is for rights too: kubeadm, for one, binds its administrator after the server is ready.
fn waiting_for_rights(failure: Failure) -> Failure {
    match (failure.cause, failure.retry) {
        (Cause::Forbidden, Retry::Briefly) => failure.retry_until_deadline(),
        _ => failure,
    }
}

fn account_request(namespace: &str, name: &str) -> Request {
    Request::new(Method::GET, ["api", "v1", "namespaces", namespace, "serviceaccounts", name])
}

/// Checks a `group/version`, a `group/version/Kind`, a group, or a kind as kubectl takes it.
async fn served(client: &Client, api: &str) -> Result<String, Failure> {
    let api_version = match api.rsplit_once('/') {
        Some((api_version, kind)) if api_version.contains('/') || api_version == "v1" => {
            discovery::find(client, kind, Some(api_version)).await?;
            return Ok(format!("{api} is served"));
        }
        None if api != "v1" => {
            let mut served = discovery::api_versions(client).await?.into_iter();
            match served.find(|api_version| group_of(api_version) == api) {
                Some(api_version) => api_version,
                None => {
                    return discovery::find(client, api, None)
                        .await
                        .map(|_| format!("{api} is served"));
                }
            }
        }
        _ => api.to_owned(),
    };
    match discovery::resources(client, &api_version).await? {
        Some(kinds) if !kinds.is_empty() => Ok(format!("{api_version} is served")),
        _ => Err(discovery::missing(api)),
    }
}

/// The namespace `name` does not exist yet.
pub fn namespace_missing(name: &str) -> Failure {
    Failure::new(
        Cause::NamespaceMissing,
        format!("The namespace {name} does not exist."),
        "Check its spelling, or create it first. kube_apply does that when the Namespace is among its objects.",
    )
    .at(Stage::Namespace)
    .retry_until_deadline()
}

/// The namespace `name`, which is `live`, is being deleted.
pub fn namespace_terminating(name: &str, live: &Value) -> Failure {
    let holding =
        live.list("/status/conditions").iter().filter(|condition| condition["status"] == "True");
    let reasons: String =
        holding.map(|condition| format!(" {}.", condition.text("/message"))).collect();
    Failure::new(
        Cause::NamespaceTerminating,
        format!("The namespace {name} is being deleted, and what is put in it would be lost.{reasons}"),
        "Wait until it is gone, then create it again. If it stays, look for finalizers on what is left in it.",
    )
    .at(Stage::Namespace)
}

/// The service account `name` does not exist yet.
pub fn service_account_missing(namespace: &str, name: &str) -> Failure {
    let lack = format!("The service account {namespace}/{name} does not exist.");
    let (msg, fix) = match name {
        "default" => (
            format!(
                "{lack} kube-controller-manager makes it, so that is not running or cannot reach the API server."
            ),
            "Check that kube-controller-manager is running, holds its leader lease, and has a working kubeconfig.",
        ),
        _ => (lack, "Check its spelling, or create it first."),
    };
    Failure::new(Cause::ServiceAccountMissing, msg, fix)
        .at(Stage::ServiceAccounts)
        .retry_until_deadline()
}
