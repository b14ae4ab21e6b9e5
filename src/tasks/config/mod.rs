//! `kube_config`: the host drafts a context, and the machine that has `dest` saves it.
//!
//! With `on_controller` that is three calls: [`held`] on the controller, [`run`] on the host, and
//! [`save`] on the controller. The draft travels encrypted, and no stored token travels at all.

mod dest;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::cluster_of::namespace_uid;
use super::token::{issue, named_account};
use super::{Context, options};
use crate::apply::ChangeSet;
use crate::base::failure::Failure;
use crate::base::retry::Stop;
use crate::client::Client;
use crate::cluster::{Session, endpoint};
use crate::kubeconfig::export::{Export, Subject, Wanted};
use crate::kubeconfig::{Options, is_local, parse_server};
use crate::rbac::token::account::{self, Account};
use crate::rbac::token::{Claims, Standard, Ttl};
use dest::Dest;

/// As long as the client certificates that kubeadm issues.
const TTL: Ttl = Ttl::hours(365 * 24);
const UID_LIMIT: Duration = Duration::from_secs(5);

/// The claims of each context's token in `dest`.
type Held = BTreeMap<String, Claims>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    name: Option<String>,
    endpoint: Option<String>,
    service_account: Option<String>,
    namespace: Option<String>,
    ttl: Option<Ttl>,
    /// Given by a controller that has `dest`.
    held: Option<Held>,
}

/// What the host has found out. It holds secrets.
#[derive(Serialize, Deserialize)]
struct Draft {
    /// For an account, its user is empty if `dest` was seen to have a token that will do.
    export: Export,
    /// For an account, what a token in `dest` must be like to stay.
    standard: Option<Standard>,
}

pub async fn run(given: Value, context: &Context) -> Result<Value, Stop> {
    let connection: Options = options(given.clone())?;
    let mut args = options::<Args>(given.clone())?.checked()?;
    let endpoint = args.endpoint.as_deref().map(parse_endpoint).transpose()?;
    let (held, dest) = match args.held.take() {
        Some(held) => (held, None),
        None => {
            let dest = Dest::new(given).await?;
            (dest.held()?, Some(dest))
        }
    };
    let deadline = context.deadline(&connection);
    let mut session = Session::new(&connection, &deadline);
    let notes = ChangeSet::default();
    let attempt = async |client: &Client| {
        let found = match &endpoint {
            Some(given) => crate::rbac::authenticated(client).await.map(|_| given.clone())?,
            None => endpoint::for_outsiders(client).await?,
        };
        let subject = args.subject(client).await?;
        let mut export = Export::new(&connection, client.target(), &found, args.wanted(), subject)?;
        if dest.is_none() && endpoint.is_none() && is_local(&found) {
            export.warnings.push(format!(
                "The only address known for the cluster is {}, which works only on the host that \
                 ran this task. To use the file on another machine, set endpoint.",
                export.endpoint
            ));
        }
        Ok(args.draft(export, &held, client, context, &notes).await?)
    };
    let outcome = session.retry(attempt).await.and_then(|draft| match &dest {
        Some(dest) => Ok(dest.save(draft, context)?),
        None => Ok(json!({"muster_draft": context.seal(&draft)?})),
    });
    let heard = super::writing::report(&session, &notes, false).remove("warnings");
    let outcome = outcome.map(|result| with_warnings(result, heard));
    context.connected(session.target(), outcome)
}

/// The option `held` for the `dest` of this machine.
pub async fn held(args: Value) -> Result<Value, Stop> {
    Ok(json!({"held": Dest::new(args).await?.held()?}))
}

/// Saves on this machine the draft that is given as the checkpoint.
pub async fn save(args: Value, context: &Context) -> Result<Value, Stop> {
    let draft = context.resume()?.ok_or_else(|| Failure::internal("there is no draft"))?;
    Ok(Dest::new(args).await?.save(draft, context)?)
}

impl Args {
    fn checked(self) -> Result<Self, Failure> {
        let given = |option: Option<String>| option.filter(|text| !text.trim().is_empty());
        let service_account = named_account(self.service_account)?;
        if service_account.is_none() && self.ttl.is_some() {
            return Err(Failure::arguments("ttl is that of a token, and needs service_account."));
        }
        Ok(Self {
            name: given(self.name),
            endpoint: given(self.endpoint),
            namespace: given(self.namespace),
            ttl: self.ttl.map(account::check).transpose()?,
            service_account,
            held: self.held,
        })
    }

    fn wanted(&self) -> Wanted<'_> {
        Wanted {
            name: self.name.as_deref(),
            namespace: self.namespace.as_deref(),
            account: self.service_account.as_deref(),
        }
    }

    fn account<'a>(&'a self, client: &'a Client) -> Option<Account<'a>> {
        let namespace = self.namespace.as_deref().unwrap_or(client.target().default_namespace());
        let name = self.service_account.as_deref()?;
        Some(Account { namespace, name, ttl: self.ttl.unwrap_or(TTL) })
    }

    async fn subject(&self, client: &Client) -> Result<Subject, Failure> {
        let user = match self.account(client) {
            Some(Account { namespace, name, .. }) => {
                format!("system:serviceaccount:{namespace}:{name}")
            }
            None => crate::rbac::user_name(client).await,
        };
        Ok(Subject { cluster: namespace_uid(client, UID_LIMIT).await?, user })
    }

    /// Gets a token for the account, if there is one and none that is `held` will do.
    async fn draft(
        &self,
        mut export: Export,
        held: &Held,
        client: &Client,
        context: &Context,
        notes: &ChangeSet,
    ) -> Result<Draft, Failure> {
        let Some(account) = self.account(client) else {
            return Ok(Draft { export, standard: None });
        };
        let mut standard = account.standard(client).await?;
        if !held.iter().any(|(name, it)| export.may_be_called(name) && standard.is_met_by(it)) {
            let issued = issue(&account, client, context, notes).await?;
            let token = issued.token.as_ref().map_or("not issued in check mode", |it| it.expose());
            // The server may grant less than was asked, and the stored token be as good after all.
            standard.lifetime = issued.lifetime.unwrap_or(standard.lifetime);
            standard = Claims::of(token).map_or(standard, Standard::from);
            export.user = json!({"token": token});
            export.token_end = Some(standard.end());
        }
        Ok(Draft { export, standard: Some(standard) })
    }
}

fn parse_endpoint(text: &str) -> Result<Url, Failure> {
    let why = match parse_server(text) {
        Ok(url) if url.scheme() == "https" => return Ok(url),
        Ok(_) => "is not https, and kubectl sends credentials no other way".to_owned(),
        Err(why) => why,
    };
    Err(Failure::arguments(format!("The value of the endpoint option {why}.")))
}

fn with_warnings(mut result: Value, more: Option<Value>) -> Value {
    match (result.get_mut("warnings"), more) {
        (Some(Value::Array(own)), Some(Value::Array(more))) => own.extend(more),
        (_, Some(more)) => result["warnings"] = more,
        (_, None) => {}
    }
    result
}
