//! What a task knows that it will read before it has heard from the server.

use std::collections::BTreeSet;

use http::Method;

use super::discovery;
use crate::client::{CONCURRENCY, Request};
use crate::kubeconfig::Target;

/// The reads with which a task that writes begins, beside that of the server's version.
#[derive(Default)]
pub struct FirstReads {
    /// The APIs whose kinds it needs.
    pub api_versions: BTreeSet<String>,
    /// The namespaces that must exist. `None` is the context's.
    pub namespaces: BTreeSet<Option<String>>,
}

impl FirstReads {
    pub(super) fn requests(self, target: &Target) -> Vec<Request> {
        let kinds = self.api_versions.iter().map(|api| discovery::kinds_request(api));
        let named = self.namespaces.iter().map(Option::as_deref);
        let names = BTreeSet::from_iter(named.map(|it| it.unwrap_or(target.default_namespace())));
        let all = [discovery::version_request()].into_iter().chain(kinds);
        all.chain(names.into_iter().map(namespace_request)).take(CONCURRENCY).collect()
    }
}

/// A GET of the namespace `name`.
pub fn namespace_request(name: &str) -> Request {
    Request::new(Method::GET, ["api", "v1", "namespaces", name])
}
