//! Asking the server about the user's rights, once for each question.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Right, user_name};
use crate::base::failure::Failure;
use crate::base::object::Fields;
use crate::client::{Client, Request};

/// No namespace can have this name, so the rules that hold in it are those of the whole cluster.
const NO_NAMESPACE: &str = "muster:cluster";

/// Answers questions about the user's rights, and remembers the answers.
pub struct Reviewer<'a> {
    client: &'a Client,
    verdicts: RefCell<HashMap<Right, Rc<OnceCell<bool>>>>,
    rules: RefCell<HashMap<String, Vec<Value>>>,
    user: OnceCell<String>,
}

impl<'a> Reviewer<'a> {
    /// A reviewer that knows nothing yet.
    pub fn new(client: &'a Client) -> Self {
        Self {
            client,
            verdicts: RefCell::default(),
            rules: RefCell::default(),
            user: OnceCell::new(),
        }
    }

    /// The user's name.
    pub async fn user(&self) -> &str {
        self.user.get_or_init(|| user_name(self.client)).await
    }

    /// Whether the user has `right`.
    pub async fn allows(&self, right: &Right) -> Result<bool, Failure> {
        // The answer for all names serves many objects, and is usually yes.
        Ok(self.ask(&Right { name: None, ..right.clone() }).await? || self.ask(right).await?)
    }

    /// The server's words on why the user has `right`, which under RBAC name a binding and its role.
    pub async fn reason(&self, right: &Right) -> Result<String, Failure> {
        Ok(self.access(right).await?.text("/status/reason").to_owned())
    }

    /// The rights in `rules` that the user does not hold in `namespace`, and so may not hand on.
    pub async fn not_held(
        &self,
        rules: &[Value],
        namespace: Option<&str>,
    ) -> Result<Vec<Right>, Failure> {
        let place = namespace.unwrap_or(NO_NAMESPACE);
        if !self.rules.borrow().contains_key(place) {
            let review = self.review("SelfSubjectRulesReview", json!({"namespace": place})).await?;
            let held =
                [review.list("/status/resourceRules"), review.list("/status/nonResourceRules")];
            self.rules.borrow_mut().insert(place.to_owned(), held.concat());
        }
        let held = &self.rules.borrow()[place];
        let wanted = rules.iter().flat_map(|rule| Right::all_in(rule, namespace));
        Ok(wanted.filter(|right| !held.iter().any(|rule| right.is_granted_by(rule))).collect())
    }

    async fn ask(&self, right: &Right) -> Result<bool, Failure> {
        // Objects that are checked side by side share the one request.
        let verdict = self.verdicts.borrow_mut().entry(right.clone()).or_default().clone();
        let ask = async || Ok(self.access(right).await?["status"]["allowed"] == true);
        verdict.get_or_try_init(ask).await.copied()
    }

    async fn access(&self, right: &Right) -> Result<Value, Failure> {
        let (resource, subresource) =
            right.resource.split_once('/').unwrap_or((&right.resource, ""));
        let spec = if right.is_url() {
            json!({"nonResourceAttributes": {"verb": right.verb, "path": right.resource}})
        } else {
            json!({"resourceAttributes": {
                "verb": right.verb, "group": right.group, "resource": resource,
                "subresource": subresource, "namespace": right.namespace, "name": right.name,
            }})
        };
        self.review("SelfSubjectAccessReview", spec).await
    }

    async fn review(&self, kind: &str, spec: Value) -> Result<Value, Failure> {
        let body = json!({"apiVersion": "authorization.k8s.io/v1", "kind": kind, "spec": spec});
        let path = ["apis", "authorization.k8s.io", "v1", &format!("{}s", kind.to_lowercase())];
        self.client.fetch(&Request::new(http::Method::POST, path).json(&body)).await
    }
}
