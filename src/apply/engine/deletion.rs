//! Plans for an object that is to go.

use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde_json::Value;

use super::item::Item;
use super::plan::{Plan, Step};
use super::{Engine, is_about_the_server};
use crate::apply::job::Cascade;
use crate::apply::lookalike::{Likeness, likeness};
use crate::base::failure::{Cause, Failure, Retry};
use crate::base::object::{Fields, Id};
use crate::client::CONCURRENCY;
use crate::cluster::discovery::{self, Resource};

impl Engine<'_> {
    pub async fn plan_deletion(&self, item: &Item<'_>, live: Value) -> Result<Plan, Failure> {
        self.check_deletion(item, &live).await?;
        Ok(Plan::new(Step::Delete, Some(live)))
    }

    /// A deletion that is under way takes up another `cascade` if it is asked for again.
    ///
    /// That counts as no change, since the collector soon takes its finalizer off again, and then
    /// nothing shows that it was asked for.
    pub async fn plan_cascade(&self, item: &Item<'_>, live: Value) -> Result<Plan, Failure> {
        let (finalizer, fate) = match self.settings.cascade {
            Cascade::Background => return Ok(Plan::KEEP),
            Cascade::Foreground => ("foregroundDeletion", "are deleted now"),
            Cascade::Orphan => ("orphan", "stay"),
        };
        // The server heeds no second deletion within a grace period.
        if live.count("/metadata/deletionGracePeriodSeconds") > 0
            || live.texts("/metadata/finalizers").contains(&finalizer)
        {
            return Ok(Plan::KEEP);
        }
        self.check_deletion(item, &live).await?;
        let warning = format!("it was being deleted already. Any dependents that it has {fate}.");
        Ok(Plan { warnings: vec![item.warning(&warning)], ..Plan::new(Step::Cascade, Some(live)) })
    }

    pub async fn check_deletion(&self, item: &Item<'_>, live: &Value) -> Result<(), Failure> {
        if self.has_dry_run() {
            match self.delete(item, live, true).await? {
                Err(refusal) if refusal.lacks_dry_run() || self.is_own_webhook(&refusal) => {}
                Err(refusal) if !refusal.is_race() && refusal.code != 404 => {
                    return Err(self.explain(item, &refusal, &["delete"]).await);
                }
                _ => return Ok(()),
            }
        }
        self.check_rights(item, &["delete"]).await
    }

    /// An object of a kind that the server lacks is gone, unless the kind is only misspelt.
    pub async fn plan_deletion_of_unknown(&self, item: &Item<'_>) -> Result<Plan, Failure> {
        let mut plan = Plan::KEEP;
        let unknown = format!("{} in {}", item.id.kind, item.id.api_version);
        for resource in self.all_kinds.get_or_try_init(|| self.discover_all()).await? {
            let Some(likeness) = likeness(&item.id, resource) else { continue };
            let namespace = item.id.namespace.as_deref().unwrap_or(&self.bundle.namespace);
            let meant = Id {
                api_version: resource.api_version.clone(),
                kind: resource.kind.clone(),
                namespace: resource.namespaced.then(|| namespace.to_owned()),
                name: item.id.name.clone(),
            };
            let request = resource.request(Method::GET, Some(namespace), Some(&meant.name));
            let exists = match self.client.find(&request).await {
                Ok(live) => live.is_some(),
                Err(failure) if is_about_the_server(&failure) => return Err(failure),
                Err(failure) => {
                    failure.cause == Cause::Forbidden && likeness == Likeness::Misspelling
                }
            };
            let fix = format!(
                "If {meant} is meant, write apiVersion: {} and kind: {}.",
                meant.api_version, meant.kind
            );
            match likeness {
                Likeness::Misspelling if exists => {
                    return Err(Failure {
                        fix,
                        retry: Retry::Never,
                        ..discovery::missing(&unknown)
                    });
                }
                Likeness::Namesake if !exists => {}
                _ => plan.warnings.push(
                    format!("The server has no {unknown}, so nothing was deleted. {fix}").into(),
                ),
            }
        }
        Ok(plan)
    }

    /// Each kind once, in its preferred version. An API that does not answer is left out.
    async fn discover_all(&self) -> Result<Vec<Resource>, Failure> {
        let versions =
            [vec!["v1".to_owned()], discovery::api_versions(self.client).await?].concat();
        let ask = async |version: &String| match discovery::resources(self.client, version).await {
            Err(failure) if is_about_the_server(&failure) => Err(failure),
            answer => Ok(answer.ok().flatten().unwrap_or_default()),
        };
        let mut kinds: Vec<Resource> =
            stream::iter(&versions).map(ask).buffered(CONCURRENCY).try_concat().await?;
        let mut seen = std::collections::HashSet::new();
        kinds.retain(|kind| seen.insert((kind.group().to_owned(), kind.kind.clone())));
        Ok(kinds)
    }
}
