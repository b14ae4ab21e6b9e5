//! One verb on one resource. `rbac` has the rules about these; a failure names those it lacks.

use serde::Serialize;

/// The smallest thing that RBAC grants.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Right {
    /// Where it holds. `None` is the whole cluster.
    pub namespace: Option<String>,
    /// The API group. The core group is empty.
    pub group: String,
    /// Such as `pods` or `pods/log`, or a URL's path such as `/metrics`.
    pub resource: String,
    /// The one object that it is limited to.
    pub name: Option<String>,
    /// Such as `get`.
    pub verb: String,
}
