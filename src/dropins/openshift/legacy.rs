//! OpenShift's kinds, and the `apiVersion: v1` that its 3.x manifests give them.

use serde_json::{Value, json};

use super::grant::{RBAC, group, user};
use crate::base::object::{Fields, remove};
use crate::rbac::RBAC_GROUP;

/// The kinds that `oc` took without a group, under the start of their group's name.
const GROUPS: [(&str, &[&str]); 12] = [
    ("apps", &["DeploymentConfig"]),
    ("authorization", &["RoleBindingRestriction"]),
    ("build", &["Build", "BuildConfig"]),
    ("image", &["Image", "ImageStream", "ImageStreamTag"]),
    ("network", &["ClusterNetwork", "EgressNetworkPolicy", "HostSubnet", "NetNamespace"]),
    ("oauth", &["OAuthClient", "OAuthClientAuthorization"]),
    ("project", &["Project"]),
    ("quota", &["ClusterResourceQuota"]),
    ("route", &["Route"]),
    ("security", &["SecurityContextConstraints"]),
    ("template", &["Template", "TemplateInstance"]),
    ("user", &["Group", "Identity", "User"]),
];

/// What `all` stands for in a list of kinds.
const ALL: &str = "pod,replicationcontroller,service,daemonset.apps,deployment.apps,\
    replicaset.apps,statefulset.apps,horizontalpodautoscaler.autoscaling,job.batch,cronjob.batch,\
    dc,bc,build.build.openshift.io,is,route.route.openshift.io";

/// The kinds that a list such as `all,sa,dc` names, and whether the server must have each.
pub fn kinds(list: &str) -> Vec<(&str, bool)> {
    let named = |kind, is_required| match kind {
        "bc" => ("buildconfig.build.openshift.io", is_required),
        "dc" => ("deploymentconfig.apps.openshift.io", is_required),
        "is" => ("imagestream.image.openshift.io", is_required),
        "istag" => ("imagestreamtag.image.openshift.io", is_required),
        "scc" => ("securitycontextconstraints.security.openshift.io", is_required),
        kind => (kind, is_required),
    };
    let expand = |kind| match kind {
        "all" => ALL.split(',').map(|kind| named(kind, false)).collect(),
        kind => vec![named(kind, true)],
    };
    list.split(',').map(str::trim).flat_map(expand).collect()
}

/// Rewrites a manifest of the ungrouped API as the object that OpenShift stores for it.
pub fn modernise(object: &mut Value) {
    let (version, kind) = (object.text("/apiVersion"), object.text("/kind"));
    let is_legacy = version == "v1";
    let is_own_rbac = is_legacy || version == "authorization.openshift.io/v1";
    match kind {
        "Role" | "ClusterRole" if is_own_rbac => role(object),
        "RoleBinding" | "ClusterRoleBinding" if is_own_rbac => binding(object),
        _ => {
            if let Some((start, _)) =
                GROUPS.into_iter().find(|(_, own)| is_legacy && own.contains(&kind))
            {
                object["apiVersion"] = format!("{start}.openshift.io/v1").into();
            }
        }
    }
}

fn role(role: &mut Value) {
    role["apiVersion"] = RBAC.into();
    if let Some(Value::Array(rules)) = role.get_mut("rules") {
        *rules = rules.drain(..).flat_map(rule).collect();
    }
}

/// The RBAC rules for one of OpenShift's, which may mix resources with URLs and omit the group.
fn rule(mut rule: Value) -> Vec<Value> {
    if !rule.is_object() {
        return vec![rule];
    }
    // RBAC cannot say this, and the rule without it would grant more.
    if remove(&mut rule, "/attributeRestrictions").is_some_and(|limit| !limit.is_null()) {
        return Vec::new();
    }
    let is_empty = |list: &Value| list.is_null() || *list == json!([]);
    let urls = remove(&mut rule, "/nonResourceURLs").filter(|urls| !is_empty(urls));
    let for_urls = urls.map(|urls| json!({"nonResourceURLs": urls, "verbs": rule["verbs"]}));
    if is_empty(&rule["apiGroups"]) {
        let is_everything = rule["resources"] == json!(["*"]) && rule["verbs"] == json!(["*"]);
        rule["apiGroups"] = json!([if is_everything { "*" } else { "" }]);
    }
    let for_resources = (for_urls.is_none() || !is_empty(&rule["resources"])).then_some(rule);
    for_resources.into_iter().chain(for_urls).collect()
}

fn binding(binding: &mut Value) {
    binding["apiVersion"] = RBAC.into();
    // A reference to a local role has a namespace, and seldom a kind.
    let is_local =
        !binding.text("/roleRef/namespace").is_empty() || binding["roleRef"]["kind"] == "Role";
    let kind = if is_local && binding["kind"] == "RoleBinding" { "Role" } else { "ClusterRole" };
    binding["roleRef"] =
        json!({"apiGroup": RBAC_GROUP, "kind": kind, "name": binding["roleRef"]["name"]});

    let users = binding.texts("/userNames").into_iter().map(user);
    let named: Vec<Value> =
        users.chain(binding.texts("/groupNames").into_iter().map(group)).collect();
    let subject = |subject: &Value| match subject.text("/kind") {
        "User" | "SystemUser" => user(subject.text("/name")),
        "Group" | "SystemGroup" => group(subject.text("/name")),
        _ => subject.clone(),
    };
    // The older fields win where a manifest has both.
    binding["subjects"] = match named.is_empty() {
        true => binding.list("/subjects").iter().map(subject).collect(),
        false => named.into(),
    };
    remove(binding, "/userNames");
    remove(binding, "/groupNames");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modern(mut object: Value) -> Value {
        modernise(&mut object);
        object
    }

    #[test]
    fn only_openshifts_kinds_leave_the_core_group() {
        for (version, kind, expected) in [
            ("v1", "Route", "route.openshift.io/v1"),
            ("v1", "Group", "user.openshift.io/v1"),
            ("v1", "Service", "v1"),
            ("serving.knative.dev/v1", "Route", "serving.knative.dev/v1"),
        ] {
            let object = modern(json!({"apiVersion": version, "kind": kind}));
            assert_eq!(object["apiVersion"], expected);
        }
    }

    #[test]
    fn rules_get_their_group_are_split_and_never_grant_more() {
        let rules = json!([
            {"resources": ["pods"], "nonResourceURLs": ["/a"], "verbs": ["get"], "attributeRestrictions": null},
            {"resources": ["*"], "verbs": ["*"]},
            {"resources": ["reviews"], "verbs": ["create"], "attributeRestrictions": {"kind": "Own"}},
        ]);
        assert_eq!(
            modern(json!({"apiVersion": "v1", "kind": "ClusterRole", "rules": rules}))["rules"],
            json!([
                {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
                {"nonResourceURLs": ["/a"], "verbs": ["get"]},
                {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]},
            ])
        );
    }

    #[test]
    fn a_role_with_a_namespace_is_local_and_user_names_beat_subjects() {
        let binding = modern(json!({
            "apiVersion": "v1",
            "kind": "RoleBinding",
            "roleRef": {"name": "reader", "namespace": "logs"},
            "subjects": [{"kind": "SystemGroup", "name": "stale"}],
            "userNames": ["system:serviceaccount:logs:agent"],
        }));
        assert_eq!(binding["roleRef"]["kind"], "Role");
        assert_eq!(
            binding["subjects"],
            json!([{"kind": "ServiceAccount", "namespace": "logs", "name": "agent"}])
        );
    }
}
