//! Whether a kind that the server does not have is a misspelling of one that it has.
//!
//! Deleting an object of an unknown kind is usually done already: its CRD has gone. But for
//! `kind: secret` it is not, and the task must not say so.

use strsim::damerau_levenshtein as distance;

use crate::base::object::Id;
use crate::cluster::discovery::Resource;

/// How sure it is that a manifest means another kind than it says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// The same kind in an unrelated group, such as Knative's Service and Kubernetes's own.
    Namesake,
    Misspelling,
}

/// How `served` resembles the kind of `id`, if it does.
pub fn likeness(id: &Id, served: &Resource) -> Option<Likeness> {
    let (group, kind) = id.group_kind();
    let (group, lower) = (group.to_lowercase(), kind.to_lowercase());
    let mut names = [&served.plural].into_iter().chain(&served.aliases);
    // At a distance of two, TCPRoute would be a misspelling of UDPRoute.
    let is_like_kind =
        distance(&lower, &served.kind.to_lowercase()) <= 1 || names.any(|name| *name == lower);
    // Every CRD's group has a dot, so one without cannot be an add-on that has been removed.
    let is_like_group = !group.contains('.') || distance(&group, served.group()) <= 2;
    match (is_like_kind, is_like_group) {
        (true, true) => Some(Likeness::Misspelling),
        (true, false) if kind == served.kind => Some(Likeness::Namesake),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Likeness::{Misspelling, Namesake};
    use super::*;
    use crate::apply::engine::defined_by;

    #[test]
    fn a_slip_is_told_from_another_add_ons_kind() {
        let cases = [
            ("app/v1", "Deployment", "apps", "Deployment", Some(Misspelling)),
            ("v1", "Deployment", "apps", "Deployment", Some(Misspelling)),
            ("apps/v1", "deployments", "apps", "Deployment", Some(Misspelling)),
            ("apps/v1", "Deploymnet", "apps", "Deployment", Some(Misspelling)),
            ("cert-manger.io/v1", "Issuer", "cert-manager.io", "Issuer", Some(Misspelling)),
            ("istio.io/v1", "Gateway", "gateway.networking.k8s.io", "Gateway", Some(Namesake)),
            ("gateway.test/v1", "TCPRoute", "gateway.test", "UDPRoute", None),
        ];
        for (api_version, kind, group, served, expected) in cases {
            let names = json!({"kind": served, "plural": served.to_lowercase() + "s"});
            let served =
                defined_by(&json!({"spec": {"group": group, "version": "v1", "names": names}}));
            let id = Id::of(&json!({"apiVersion": api_version, "kind": kind}));
            assert_eq!(likeness(&id, &served[0]), expected, "{api_version} {kind}");
        }
    }
}
