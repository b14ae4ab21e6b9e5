//! The requests that write, or that ask what a write would do.

use http::Method;
use serde_json::{Value, json};

use super::item::Item;
use super::{APPLY_SINCE, DRY_RUN_SINCE, Engine, STRICT_SINCE};
pub use crate::apply::choice::Write;
use crate::apply::redact::redact;
use crate::apply::refusal::Refusal;
use crate::apply::{Action, Manager, last_applied, patch};
use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::base::secret;
use crate::client::diagnosis::answer;
use crate::client::{Request, Response};
use crate::yaml::json_as_yaml;

/// No object has this version, so an apply guarded by it can create and cannot update.
const NO_VERSION: &str = "1";
/// Without this the server goes on with a write long after we have given up on it.
const SERVER_TIMEOUT: &str = "32s";

/// The object as the server now has it or would have it, or why not.
pub type Answer = Result<Value, Refusal>;

/// Whether a write is for real, and on what condition.
#[derive(Clone, Copy)]
pub enum Mode<'a> {
    DryRun,
    /// A dry run that counts only as a creation.
    DryRunOfNew,
    /// Only if the object is still at this version, or does not exist if there is none.
    IfAt(Option<&'a str>),
    Regardless,
    /// A write that changes no content, and so is never reported.
    Bookkeeping,
}

impl Engine<'_> {
    pub fn has_dry_run(&self) -> bool {
        self.release >= DRY_RUN_SINCE
    }

    pub fn can_apply(&self, item: &Item) -> bool {
        match item.id.group_kind() {
            _ if item.edit().is_some() => false,
            // Older servers drop the connection at every apply of one.
            ("apiregistration.k8s.io", _) => self.release >= 23,
            _ => self.release >= APPLY_SINCE,
        }
    }

    /// Sends `item` in the way `write`. `live` is the object as it was read.
    pub async fn send(
        &self,
        item: &Item<'_>,
        live: Option<&Value>,
        write: &Write,
        mode: Mode<'_>,
    ) -> Result<Answer, Failure> {
        let mut body = match write {
            Write::Merge(patch) | Write::Patch(_, patch) => patch.clone(),
            Write::Apply | Write::Post => item.body(live),
        };
        // The server's own record serves for a creation, which thus adds no annotation.
        let key = item.manager.record_key();
        if (write, &item.manager) == (&Write::Apply, &Manager::Create)
            && live.is_none_or(|live| last_applied::text(live, &key).is_none())
        {
            last_applied::erase(&mut body, &key);
        }
        let guard = match mode {
            Mode::IfAt(version) => Some(version.unwrap_or(NO_VERSION)),
            Mode::DryRunOfNew => Some(NO_VERSION),
            Mode::Bookkeeping => live.map(|live| live.text("/metadata/resourceVersion")),
            Mode::DryRun | Mode::Regardless => None,
        };
        if let Some(version) = guard.filter(|_| *write != Write::Post) {
            body = patch::guarded(body, version);
        }
        let mut request = match write {
            Write::Apply => item
                .request(Method::PATCH)
                .query("force", "true")
                .body("application/apply-patch+yaml", json_as_yaml(&body)),
            Write::Post => item.request(Method::POST).json(&body),
            Write::Patch(kind, _) => {
                item.request(Method::PATCH).body(kind.media_type(), body.to_string())
            }
            Write::Merge(_) => {
                item.request(Method::PATCH).body("application/merge-patch+json", body.to_string())
            }
        };
        request = request.query("fieldManager", item.manager.name());
        // For an apply this only adds a second parse, to find duplicate keys that JSON cannot have.
        if self.release >= STRICT_SINCE && item.edit().is_none() && item.patch.is_none() {
            request = request.query(
                "fieldValidation",
                if matches!(write, Write::Apply) { "Ignore" } else { "Strict" },
            );
        }
        match (mode, live) {
            (Mode::DryRun | Mode::DryRunOfNew, _) => {
                self.answer(item, live, request.query("dryRun", "All"), None).await
            }
            (Mode::Bookkeeping, _) => self.answer(item, live, request, None).await,
            (_, None) if item.is_self_deleting_job() => {
                self.answer(item, live, request.unrepeatable(), Some(Action::Created)).await
            }
            (_, None) => self.answer(item, live, request, Some(Action::Created)).await,
            (_, Some(_)) => self.answer(item, live, request, Some(Action::Updated)).await,
        }
    }

    /// Deletes the incarnation `live`, and no other of the same name.
    pub async fn delete(
        &self,
        item: &Item<'_>,
        live: &Value,
        dry_run: bool,
    ) -> Result<Answer, Failure> {
        let mut options = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            // Always stated, since a Job's own default is to orphan its pods.
            "propagationPolicy": self.settings.cascade,
            "preconditions": {"uid": live["metadata"]["uid"]},
        });
        if let Some(seconds) = self.settings.grace_period.filter(|seconds| *seconds >= 0) {
            options["gracePeriodSeconds"] = seconds.into();
        }
        if item.edit().is_some() || (item.is_pruned() && !dry_run) {
            options["preconditions"]["resourceVersion"] =
                live["metadata"]["resourceVersion"].clone();
        }
        let mut request = item.request(Method::DELETE);
        if dry_run {
            // The server reads the body's options and then ignores the query's; proxies see the query.
            options["dryRun"] = json!(["All"]);
            request = request.query("dryRun", "All");
        }
        self.answer(item, Some(live), request.json(&options), (!dry_run).then_some(Action::Deleted))
            .await
    }

    /// The live object. Only Kubernetes's own "not found", or a namesake, is taken for absence.
    pub async fn get(&self, item: &Item<'_>) -> Result<Option<Value>, Failure> {
        let response = self.client.send(&item.request(Method::GET)).await?;
        if response.is_not_found() {
            return Ok(None);
        }
        Ok(Some(self.object(item, &response)?).filter(|live| !item.is_namesake(live)))
    }

    /// Sends `request`. A `write` is in doubt until an answer shows what became of it.
    pub async fn answer(
        &self,
        item: &Item<'_>,
        live: Option<&Value>,
        mut request: Request,
        write: Option<Action>,
    ) -> Result<Answer, Failure> {
        let has_secrets = !secret::fields(&item.id).is_empty();
        let patched = item.patch.filter(|_| has_secrets).map(|patch| patch.as_secret(&item.id));
        let objects =
            [patched.as_ref().unwrap_or(&item.desired.value), live.unwrap_or(&Value::Null)];
        if has_secrets {
            let [wanted, live] = objects.map(Value::clone);
            request = request.redacting(move |warning| redact(warning, &[&wanted, &live]));
        }
        let earlier = write.map(|action| self.changes.sending(&item.id, action));
        let request = request.query("timeout", SERVER_TIMEOUT);
        let response = self.client.send(&request).await?;
        let answer = if response.is_success() {
            Ok(self.object(item, &response)?)
        } else {
            Err(Refusal::new(&request, &response, &objects, self.client.target())?)
        };
        // The refusal of a second copy says nothing about the first.
        if let Some(earlier) = earlier.filter(|_| !response.resent || answer.is_ok()) {
            self.changes.doubt(&item.id, earlier);
        }
        Ok(answer)
    }

    /// The object in `response`, unless that is only what a proxy says to everything.
    fn object(&self, item: &Item<'_>, response: &Response) -> Result<Value, Failure> {
        let object = self.client.object(response)?;
        // A deletion may be answered with a Status in place of the object.
        let name = if object["kind"] == "Status" { "/details/name" } else { "/metadata/name" };
        let is_it = object.text(name) == item.id.name
            || (item.verb.deletes() && object["status"] == "Success");
        if is_it { Ok(object) } else { Err(answer::explain(self.client.target(), response)) }
    }
}
