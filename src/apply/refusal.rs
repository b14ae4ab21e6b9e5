//! What a server's "no" to one write means, in words that hold no secret.

use serde_json::Value;

use super::desired::invalid;
use super::immutable;
use super::mistyped::{self, Mistyped};
use super::redact::redact;
use crate::base::failure::{Cause, Failure};
use crate::base::secret::Secret;
use crate::client::diagnosis::answer;
use crate::client::{Request, Response};
use crate::kubeconfig::Target;

/// How server-side apply says that it cannot use the `managedFields` that an object has gathered,
/// as when they name a version that its CRD has dropped.
const BAD_HISTORY: [&str; 6] = [
    "request to convert CR",
    "failed to convert live object",
    "failed to decode managed fields",
    "failed to prune fields",
    "failed to merge config",
    "failed to update ManagedFields",
];
/// How a server says, with a 500, that a strategic merge patch makes no sense.
const BAD_PATCH: [&str; 7] = [
    "unknown patch type",
    "does not contain declared merge key",
    "merge key for",
    "list element types are not identical",
    "cannot yet be specified in the patch",
    "The order in patch list",
    "unable to find api field",
];
/// What a server puts before its reason, when it cannot decode an object that it has patched.
const UNDECODED: &str = r#""" is invalid: patch: "#;

/// A refusal that is about the object, and not about the server or the connection.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    /// What the server said, without secrets.
    pub message: String,
    /// The same with them, so that a secret which is also a word cannot change a decision.
    said: Secret,
    /// What the server's own validation has against each field.
    objections: Vec<Secret>,
    /// The values that it refuses for their type.
    mistyped: Vec<Mistyped>,
}

impl Refusal {
    /// Sorts an answer to a write. Trouble with the server itself is the `Err`.
    ///
    /// `objects` are the manifest and the live object, whose secrets the answer may quote.
    pub fn new(
        request: &Request,
        response: &Response,
        objects: &[&Value],
        target: &Target,
    ) -> Result<Self, Failure> {
        let (hold, objections) = (response.hold(), immutable::objections(&response.status()));
        let said = hold.clone().unwrap_or_else(|| response.message());
        let unechoed = redact(&said, &[]);
        let refusal = Self {
            code: response.code,
            message: redact(&said, objects),
            mistyped: mistyped::find(&unechoed, || request.sent()),
            said: unechoed.into(),
            objections: objections.into_iter().map(Secret::from).collect(),
        };
        match refusal.code {
            // Only Kubernetes's own word shows that an object which was just read has gone.
            404 if response.status().is_null()
                && objects.last().is_some_and(|it| !it.is_null()) =>
            {
                Err(answer::explain_message(target, 404, &refusal.message))
            }
            400 | 402..=428 => Ok(refusal),
            429 if hold.is_some() => Ok(refusal),
            500 if refusal.has_two_budgets() || refusal.is_bad_patch() => Ok(refusal),
            500 if refusal.may_be_applys_own() || refusal.says("webhook") => Ok(refusal),
            code => match answer::explain_message(target, code, &refusal.message) {
                failure if failure.cause == Cause::TooLarge => Ok(refusal),
                failure => Err(failure),
            },
        }
    }

    pub fn says(&self, words: &str) -> bool {
        self.said.expose().contains(words)
    }

    /// Whether server-side apply could not fit the object, or the live one, to its schema.
    fn is_about_schema(&self) -> bool {
        self.says("failed to create typed")
            || self.says("failed to convert new object")
            || self.says("failed to create manager")
    }

    fn is_bad_patch(&self) -> bool {
        BAD_PATCH.into_iter().any(|words| self.says(words))
    }

    /// Whether `kubectl apply`'s way of writing might be accepted where server-side apply was not.
    pub fn may_be_applys_own(&self) -> bool {
        // Before 1.22 a Service cannot be created by an apply that is guarded by a version.
        matches!(self.code, 400 | 415 | 422)
            || self.is_about_schema()
            || BAD_HISTORY.into_iter().any(|words| self.says(words))
            || self.says("resourceVersion should not be set")
    }

    /// Whether another writer came between our read and our write.
    pub fn is_race(&self) -> bool {
        self.code == 409
    }

    pub fn has_two_budgets(&self) -> bool {
        self.says("more than one PodDisruptionBudget")
    }

    pub fn finds_unknown_field(&self) -> bool {
        self.says("field not declared in schema")
    }

    /// Whether any other write of the object would be refused in the same way.
    pub fn is_regardless_of_content(&self) -> bool {
        self.is_race()
            || self.is_denial()
            || self.lacks_dry_run()
            || self.says("failed calling webhook")
    }

    /// What the server's own validation has against each field. A policy's words are not here.
    pub fn objections(&self) -> impl Iterator<Item = &str> {
        self.objections.iter().map(Secret::expose)
    }

    pub fn is_immutable(&self) -> bool {
        self.objections().any(immutable::forbids_change)
    }

    /// Whether a fixed address or port is in use, perhaps by this very object.
    pub fn is_allocated(&self) -> bool {
        self.code == 422 && self.says("already allocated")
    }

    pub fn is_escalation(&self) -> bool {
        let wordings = [
            "RBAC permissions not currently held",
            "grant extra privileges",
            "must have cluster-admin privileges",
        ];
        self.code == 403 && wordings.into_iter().any(|words| self.says(words))
    }

    /// Whether the authorizer said no, rather than an admission plugin.
    pub fn is_denial(&self) -> bool {
        self.code == 403 && self.says("User \"") && self.says("\" cannot ")
    }

    /// Whether the object itself is at fault, and not just by the policies of one namespace.
    pub fn is_invalid_anywhere(&self) -> bool {
        let is_policy = self.says("denied") || self.says("is forbidden:") || self.lacks_dry_run();
        (matches!(self.code, 400 | 413 | 422) || self.is_about_schema()) && !is_policy
    }

    pub fn lacks_dry_run(&self) -> bool {
        self.code == 400 && self.says("does not support dry run")
    }

    /// The values that it refuses for their type, if the object itself is at fault.
    pub fn mistyped(&self) -> &[Mistyped] {
        if self.is_invalid_anywhere() { &self.mistyped } else { &[] }
    }

    /// The failure for the values `found`: those of [`Self::mistyped`], and any more.
    pub fn failure_of_types(&self, found: &[Mistyped]) -> Failure {
        let mut failure = mistyped::failure(found);
        if !self.objections().all(mistyped::explains) {
            failure.msg += &format!(" The server says: {}", self.sentence());
        }
        failure
    }

    fn sentence(&self) -> String {
        let reason = self.message.split_once(UNDECODED).map_or(&*self.message, |(_, rest)| rest);
        format!("{}.", reason.trim_end_matches('.'))
    }

    /// The failure, for a refusal that is not about the user's rights.
    pub fn failure(&self, target: &Target) -> Failure {
        let said = self.sentence();
        match self.code {
            _ if !self.mistyped().is_empty() => self.failure_of_types(&self.mistyped),
            403 if self.says("service account") && (self.says("not found") || self.says("No API token")) => Failure::new(
                Cause::ServiceAccountMissing,
                said,
                "Create the account first. kube-controller-manager makes the one called default.",
            )
            .retry_until_deadline(),
            403 if !self.says("being terminated") && !self.is_denial() => {
                let fix = "Change the object, or the quota or admission policy that refuses it.";
                let failure = Failure::new(Cause::Forbidden, said, fix);
                // A new quota refuses everything until its controller has counted.
                if self.says("status unknown for quota") { failure.retry_until_deadline() } else { failure.retry_briefly() }
            }
            // A new kind or namespace takes a moment to reach every server, and the loser of a
            // race for a fixed address is told so before the winner's object can be read.
            404 | 405 | 409 => invalid(said).retry_briefly(),
            422 if self.is_allocated() => invalid(said).retry_briefly(),
            422 if self.says("1048576 bytes") => {
                let fix = "Split it: a ConfigMap or a Secret holds 1 MiB.";
                Failure::new(Cause::TooLarge, said, fix)
            }
            400 | 415 | 422 => invalid(said),
            500 if self.is_about_schema() || self.is_bad_patch() => invalid(said),
            code => answer::explain_message(target, code, &self.message),
        }
    }
}
