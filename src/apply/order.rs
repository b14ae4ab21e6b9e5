//! The order in which kinds are written. Deletion takes the reverse.

use crate::base::object::Id;
use crate::rbac::RBAC_GROUP;

/// Objects of one tier do not depend on one another, so they are written side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Namespaces,
    /// A set's parent, which goes before its members but may need its namespace.
    Records,
    Definitions,
    /// A token Secret that comes before its account is deleted again.
    AccountsAndRoles,
    /// Only an administrator may bind a role that does not exist.
    Bindings,
    /// What admission looks up when it sees a claim or a pod.
    Policies,
    Configuration,
    Workloads,
    CustomResources,
    /// They would intercept the writes that bring up the pods behind them.
    Webhooks,
}

/// The built-in API groups whose names have a dot, as every CRD's must.
const DOTTED_GROUPS: [&str; 14] = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    RBAC_GROUP,
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// Whether kube-apiserver itself serves `group`, so that no CRD will add to it.
pub fn is_built_in(group: &str) -> bool {
    !group.contains('.') || DOTTED_GROUPS.contains(&group)
}

pub fn tier(id: &Id) -> Tier {
    match id.group_kind() {
        ("", "Namespace") | ("project.openshift.io", "Project") => Tier::Namespaces,
        ("apiextensions.k8s.io", _) => Tier::Definitions,
        ("", "ServiceAccount") | (RBAC_GROUP, "Role" | "ClusterRole") => Tier::AccountsAndRoles,
        (RBAC_GROUP, _) => Tier::Bindings,
        ("", "ResourceQuota" | "LimitRange")
        | ("networking.k8s.io", "IngressClass")
        | ("policy", "PodSecurityPolicy")
        | ("node.k8s.io" | "scheduling.k8s.io" | "storage.k8s.io" | "security.openshift.io", _) => {
            Tier::Policies
        }
        ("", "Pod" | "ReplicationController")
        | ("apps" | "batch" | "autoscaling" | "extensions", _) => Tier::Workloads,
        ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Tier::Webhooks,
        (group, _) if is_built_in(group) => Tier::Configuration,
        _ => Tier::CustomResources,
    }
}
