"""kube_apply checks everything before the first write, and destroys nothing by surprise."""

import json

import pytest

from lab.process import free_port, wait_until
from support import kinds
from support.applying import Applier

BASICS = kinds.rule("get create patch", "namespaces configmaps serviceaccounts")
RBAC_WRITER = kinds.rule("get create patch", "roles rolebindings", kinds.RBAC)
READ_SECRETS = kinds.rule("get list", "secrets")


@pytest.fixture(params=["1.34", "1.20"])
def anywhere(request, core, clusters):
    return Applier(core, clusters(request.param))


def user_with(apply, name, *rules):
    """The kubeconfig of a new user who has `rules` in the whole cluster."""
    grant = kinds.binding(name, name, name, role_kind="ClusterRole", kind="ClusterRoleBinding")
    apply(kinds.role(name, *rules, kind="ClusterRole"), grant)
    return apply.cluster.kubeconfig(user=name)


def missing(result):
    return {(right["verb"], right["resource"]) for right in result["missing"]}


@pytest.mark.parametrize("namespace_is_new", [False, True])
def test_an_install_that_would_escalate_writes_nothing(anywhere, unique, namespace_is_new):
    apply = anywhere
    kubeconfig = user_with(apply, unique, BASICS, RBAC_WRITER)
    if namespace_is_new:
        apply.namespace = unique
    bundle = [kinds.config_map(), kinds.account(), kinds.role("r", READ_SECRETS)]
    bundle += [kinds.binding("b", "r"), kinds.space(apply.namespace)]
    before = apply.writes()

    result = apply.attempt(*bundle, kubeconfig=kubeconfig)
    assert (result["cause"], result["objects"], result["changed"]) == ("rbac_escalation", [], False)
    assert (apply.writes(), apply.get("configmap", "c")) == (before, None)
    assert [problem["object"]["kind"] for problem in result["problems"]] == ["Role", "RoleBinding"]
    assert f'user "{unique}"' in result["msg"]
    assert f"get, list secrets in namespace {apply.namespace}" in result["msg"]

    # The fix is enough, as it is printed.
    apply.cluster.kubectl(
        "apply", "-f-", stdin=result["fix"].split("\n", 1)[1].rsplit("}", 1)[0] + "}"
    )
    assert apply(*bundle, kubeconfig=kubeconfig)[1:] == ["created"] * 4


def test_a_token_user_is_named(anywhere, unique):
    kubeconfig = anywhere.cluster.kubeconfig(user="carol")
    result = anywhere.attempt(kinds.config_map(), kinds.deployment(), kubeconfig=kubeconfig)
    assert (result["cause"], result["user"]) == ("forbidden", "carol")
    verbs, resources = ("get", "create", "patch"), ("configmaps", "deployments")
    assert missing(result) == {(verb, resource) for verb in verbs for resource in resources}


def test_escalate_and_bind_are_honoured(anywhere, unique):
    exempt = kinds.rule("escalate bind", "roles", kinds.RBAC)
    kubeconfig = user_with(anywhere, unique, BASICS, RBAC_WRITER, exempt)
    bundle = [kinds.space(unique), kinds.role("r", READ_SECRETS), kinds.binding("b", "r")]
    assert anywhere(*bundle, namespace=unique, kubeconfig=kubeconfig) == ["created"] * 3


def test_a_role_within_the_users_rights_can_be_bound_in_the_same_task(anywhere, unique):
    kubeconfig = user_with(anywhere, unique, BASICS, RBAC_WRITER)
    bundle = [kinds.role("r", kinds.rule("get", "configmaps")), kinds.binding("b", "r")]
    assert anywhere.thrice(*bundle, kubeconfig=kubeconfig) == ["created"] * 2


@pytest.mark.parametrize("role", ["cluster-admin", "absent"])
def test_binding_a_cluster_role_in_a_new_namespace_is_checked(anywhere, unique, role):
    readers = [kinds.rule("get", "clusterroles", kinds.RBAC)] if role == "absent" else []
    kubeconfig = user_with(anywhere, unique, BASICS, RBAC_WRITER, *readers)
    bundle = [kinds.space(unique), kinds.binding("b", role, role_kind="ClusterRole")]
    result = anywhere.attempt(*bundle, namespace=unique, kubeconfig=kubeconfig)
    assert result["cause"] == "rbac_escalation"
    assert anywhere.get("namespace", unique) is None


def test_rights_to_one_named_object_in_one_namespace_are_enough(apply, unique):
    only = {**kinds.rule("get patch", "configmaps"), "resourceNames": ["c"]}
    apply(kinds.role("r", only), kinds.binding("b", "r", unique), kinds.config_map(a="1"))
    kubeconfig = apply.cluster.kubeconfig(user=unique)
    assert apply.thrice(kinds.config_map(a="2"), kubeconfig=kubeconfig) == ["updated"]
    result = apply.attempt(kinds.config_map(), kubeconfig=kubeconfig, state="absent")
    assert missing(result) == {("delete", "configmaps")}


def test_all_problems_come_at_once_with_file_line_and_object(anywhere, unique, tmp_path):
    group = f"{unique}.test"
    documents = [
        kinds.space(unique),
        kinds.definition(group, size="integer"),
        kinds.config_map("fine"),
        kinds.deployment("negative", replicas=-1),
        kinds.deployment("unknown", anywhere.namespace, pod={"bogus": 1}),
        kinds.foo(group, size="big"),
        kinds.thing("apps/v1beta1", "Deployment", "old"),
        {"apiVersion": "v1", "kind": "ConfigMap"},
    ]
    path = tmp_path / "all.yaml"
    path.write_text("".join(f"---\n{json.dumps(document)}\n" for document in documents))
    result = anywhere.attempt(src=path, namespace=unique)
    found = {problem["line"]: problem["msg"] for problem in result["problems"]}
    expected = {8: "replicas", 10: "bogus", 12: ".spec.size", 14: "apps/v1beta1", 16: "name"}
    assert found.keys() == expected.keys(), result["msg"]
    assert all(
        f"{path}:{line}: " in found[line] and word in found[line] for line, word in expected.items()
    )
    assert anywhere.get("namespace", unique) is None


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize(
    "fault",
    [{"stringdata": {"a": "s3cret-b"}}, {"immutable": "yes?"}, {"stringData": {"a": 31337}}],
)
def test_a_refused_secret_is_not_echoed(anywhere, fault, exists):
    if exists:
        anywhere.kubectl("apply", "-f-", stdin=kinds.secret(old="s3cret-old"))
    result = anywhere.attempt({**kinds.secret(a="s3cret-a"), **fault}, diff=True)
    assert result["cause"] == "invalid_manifest"
    for value in ("s3cret", "czNjcmV0", "31337"):
        assert value not in json.dumps(result)


def test_when_a_write_fails_after_the_checks_objects_says_what_was_written(apply):
    """A dry run passes an object that etcd then finds too large."""
    huge = kinds.deployment(replicas=0, pod={"args": ["x" * 1_700_000]})
    result = apply.attempt(kinds.config_map(), huge)
    assert (result["cause"], result["changed"]) == ("too_large", True)
    assert [(entry["kind"], entry["action"]) for entry in result["objects"]] == [
        ("ConfigMap", "created")
    ]


@pytest.mark.parametrize("size", [1_100_000, 3_200_000])
def test_an_object_over_the_servers_limits_is_refused_before_any_write(anywhere, size):
    result = anywhere.attempt(kinds.account(), kinds.config_map(a="x" * size))
    assert (result["cause"], result["objects"]) == ("too_large", [])


IMMUTABLE = {
    "selector": (kinds.deployment(replicas=0), kinds.deployment(replicas=0, app="other")),
    "role": (kinds.binding("b", "one"), kinds.binding("b", "other")),
    "address": (kinds.service(), kinds.service(clusterIP="None")),
    "type": (kinds.secret(a="1"), {**kinds.secret(a="1"), "type": "example.test/other"}),
}


@pytest.mark.parametrize("field", IMMUTABLE)
def test_an_immutable_field_fails_unless_recreate_is_set(anywhere, field):
    first, second = IMMUTABLE[field]
    anywhere(first)
    uid = anywhere.get(first["kind"], first["metadata"]["name"])["metadata"]["uid"]
    assert anywhere.attempt(second)["cause"] == "immutable_field"
    assert anywhere.get(first["kind"], first["metadata"]["name"])["metadata"]["uid"] == uid
    assert anywhere.thrice(second, recreate=True) == ["recreated"]


@pytest.mark.parametrize("app", ["a", "other"])
def test_recreate_never_trades_an_object_for_an_invalid_one(apply, app):
    apply(kinds.deployment(replicas=0))
    before = apply.writes()
    result = apply.attempt(kinds.deployment(replicas=-1, app=app), recreate=True)
    assert (result["cause"], apply.writes()) == ("invalid_manifest", before)


def test_recreate_spares_claims_volumes_and_definitions(apply, unique):
    def volume(path):
        spec = {
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadOnlyMany"],
            "hostPath": {"path": path},
        }
        return kinds.thing("v1", "PersistentVolume", unique, spec=spec)

    definition = kinds.definition(f"{unique}.test")
    apply(kinds.claim(), volume("/a"), definition)
    definition["spec"]["scope"] = "Cluster"
    result = apply.attempt(kinds.claim("ReadWriteMany"), volume("/b"), definition, recreate=True)
    assert [problem["cause"] for problem in result["problems"]] == ["immutable_field"] * 3
    assert "deletionTimestamp" not in apply.get("pvc", "data")["metadata"]


def test_a_server_that_cannot_say_is_not_taken_for_absence(apply):
    cluster, gone = apply.cluster, {"state": "absent", "timeout": 1}
    for kubeconfig, cause in [
        (cluster.kubeconfig(server=f"https://127.0.0.1:{free_port()}"), "tcp_refused"),
        (cluster.kubeconfig(user="carol"), "forbidden"),
        (cluster.kubeconfig(server=f"{cluster.urls[0]}/wrong/path"), "not_ready"),
    ]:
        assert apply.attempt(kinds.config_map(), kubeconfig=kubeconfig, **gone)["cause"] == cause


def test_an_object_is_deleted_under_the_version_that_is_served_now(apply):
    apply(kinds.deployment(replicas=0))
    assert apply.thrice(kinds.thing("extensions/v1beta1", "Deployment", "d"), state="absent") == [
        "deleted"
    ]


def test_nothing_is_put_in_a_namespace_that_is_being_deleted(apply):
    held = kinds.config_map()
    held["metadata"]["finalizers"] = ["example.test/hold"]
    apply(held)
    apply.kubectl("delete", "namespace", apply.namespace, "--wait=false")
    assert apply.attempt(held)["cause"] == "namespace_terminating"
    assert (
        apply.attempt(kinds.space(apply.namespace), held, timeout=1)["cause"]
        == "namespace_terminating"
    )
    apply.kubectl("patch", "cm/c", "--type=merge", "-p", '{"metadata": {"finalizers": null}}')


def test_a_dead_webhook_stops_every_write_but_its_own_removal(apply, unique):
    webhook = kinds.webhook(unique, free_port())
    caught = kinds.config_map()
    caught["metadata"]["labels"] = {"test": unique}
    apply(webhook, caught)
    rehearsal = ["delete", "cm/c", "--dry-run=server"]
    wait_until(lambda: apply.kubectl(*rehearsal, check=False).returncode, "the webhook")

    result = apply.attempt(kinds.account(), {**caught, "data": {"a": "1"}}, timeout=1)
    assert (result["cause"], result["objects"]) == ("webhook_unavailable", [])
    assert "hook.ex.test" in result["msg"]
    assert apply(webhook, caught, state="absent") == ["deleted", "deleted"]
