"""Projects, grants and labels: changes to objects that others write too."""

from concurrent.futures import ThreadPoolExecutor

from support.openshift import Modules, the

pytest_plugins = ["support.openshift"]

VIEW = {"resource_kind": "role", "resource_name": "view"}


def subjects(oc, namespace=None):
    """The names in each binding of a namespace."""
    listed = oc("obj", state="list", kind="rolebinding", namespace=namespace or oc.namespace)
    return {
        binding["metadata"]["name"]: sorted(subject["name"] for subject in binding["subjects"])
        for binding in the(listed)["items"]
    }


def test_on_plain_kubernetes_a_project_is_a_namespace_and_no_scc_is_needed(core, cluster, unique):
    oc, name = Modules(core, cluster, unique), f"{unique}-p"
    made = the(oc.thrice("project", name=name, node_selector="", admin="alice"))
    assert made["kind"] == "Namespace"
    assert made["metadata"]["annotations"] == {"openshift.io/node-selector": ""}
    assert subjects(oc, name) == {"admin": ["alice"]}
    grant = oc("adm_policy_user", resource_kind="scc", resource_name="privileged", user="alice")
    assert not grant["changed"]
    assert "no SecurityContextConstraints" in grant["warnings"][0]


def test_on_openshift_a_project_is_made_through_its_api(old):
    name = f"{old.namespace}-p"
    old.thrice("project", name=name, description="Logs", node_selector=["a=1", "b=2"])
    assert subjects(old, name) == {
        "system:deployer": ["deployer"],
        "system:image-builder": ["builder"],
        "system:image-puller": [f"system:serviceaccounts:{name}"],
    }
    old.thrice("project", name=name, display_name="Logging")
    for kind in ("project", "namespace"):
        assert old.get(kind, name)["metadata"]["annotations"] == {
            "openshift.io/description": "Logs",
            "openshift.io/display-name": "Logging",
            "openshift.io/node-selector": "a=1,b=2",
        }
    old.thrice("project", name=name, state="absent")
    assert (old.get("project", name), old.get("namespace", name)) == (None, None)


def test_each_grant_gets_a_binding_that_goes_when_it_is_revoked(oc):
    account = f"system:serviceaccount:{oc.namespace}:agent"
    binding = the(oc.thrice("adm_policy_user", user=account, **VIEW))
    assert binding["subjects"] == [
        {"kind": "ServiceAccount", "name": "agent", "namespace": oc.namespace}
    ]
    oc.thrice("adm_policy_group", group="ops", **VIEW)
    local = the(oc.thrice("adm_policy_user", user=account, role_namespace=oc.namespace, **VIEW))
    assert local["roleRef"]["kind"] == "Role"
    oc.thrice("adm_policy_user", user=account, state="absent", **VIEW)
    assert subjects(oc) == {"view-0": ["ops"], "view-1": ["agent"]}

    wide = {"resource_kind": "cluster-role", "resource_name": oc.namespace, "user": "alice"}
    assert the(oc.thrice("adm_policy_user", **wide))["kind"] == "ClusterRoleBinding"
    oc.thrice("adm_policy_user", state="absent", **wide)


def test_a_named_binding_of_another_role_is_refused(old):
    old("adm_policy_user", user="alice", rolebinding_name="team", **VIEW)
    other = {**VIEW, "resource_name": "edit", "rolebinding_name": "team"}
    assert old.attempt("adm_policy_user", user="bob", **other)["cause"] == "immutable_field"
    assert subjects(old) == {"team": ["alice"]}


def test_grants_made_side_by_side_are_all_kept(oc):
    users = [f"user{number}" for number in range(6)]

    def grant(user):
        return oc("adm_policy_user", user=user, rolebinding_name="team", **VIEW)["changed"]

    with ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(grant, users * 2)) == len(users)
    assert subjects(oc) == {"team": users}


def test_a_rival_who_takes_the_bindings_name_does_not_lend_it_their_role(old):
    rival = [
        "create",
        "rolebinding",
        "view",
        "--clusterrole=admin",
        "--user=bob",
        "-n",
        old.namespace,
    ]
    old.cluster.before_write.append(lambda: old.cluster.kubectl(*rival))
    assert old("adm_policy_user", user="alice", **VIEW)["changed"]
    assert subjects(old) == {"view": ["bob"], "view-0": ["alice"]}


def test_an_scc_keeps_a_user_that_a_rival_adds_between_the_read_and_the_write(old):
    scc = {"resource_kind": "scc", "resource_name": old.namespace}
    assert old.attempt("adm_policy_user", user="alice", **scc)["cause"] == "object_not_ready"
    old.create("security.openshift.io/v1", "SecurityContextConstraints", old.namespace, priority=3)
    old.cluster.before_write.append(lambda: old("adm_policy_user", user="bob", **scc))
    assert the(old.thrice("adm_policy_user", user="alice", **scc))["users"] == ["bob", "alice"]
    old.thrice("adm_policy_group", group="ops", **scc)
    left = the(old.thrice("adm_policy_user", user="bob", state="absent", **scc))
    assert (left["users"], left["groups"], left["priority"]) == (["alice"], ["ops"], 3)


def test_labels_are_added_removed_and_set(oc):
    node = oc.namespace
    oc.create("v1", "Node", node, metadata={"labels": {"pool": node, "zone": "a"}})

    def labels():
        listed = oc("label", state="list", name=node)["module_results"]
        assert listed["item_count"] == 1
        return listed["labels"][0]

    oc.thrice("label", state="add", selector=f"pool={node}", labels=[{"key": "disk", "value": 2}])
    oc.thrice("label", state="absent", name=node, labels=[{"key": "zone", "value": ""}])
    assert labels() == {"pool": node, "disk": "2"}
    oc.thrice("label", name=node, labels=[{"key": "only", "value": "this"}])
    assert labels() == {"only": "this"}
    oc.thrice("label", kind="namespace", name=node, labels=[{"key": "only", "value": "this"}])
    oc.cluster.kubectl("delete", "node", node)


def test_labelling_never_creates_the_object(old):
    label = {"name": old.namespace, "labels": [{"key": "a", "value": "b"}]}
    assert old.attempt("label", state="add", **label)["cause"] == "object_not_ready"
    assert not old("label", state="absent", **label)["changed"]
    old.create("v1", "Node", old.namespace)
    old.cluster.before_write.append(lambda: old.cluster.kubectl("delete", "node", old.namespace))
    assert not old("label", state="add", **label)["changed"]
    assert old.get("node", old.namespace) is None
