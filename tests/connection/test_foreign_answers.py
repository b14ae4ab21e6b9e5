"""What a proxy answers in the server's place is never taken for the server's word."""

import json

import pytest

from support import kinds
from support.balancer import rewriting

JSON = "status 200 content-type application/json string"
HTML = "status 200 content-type text/html string '<html>Sign in</html>'"
OBJECT = "{ path_end /configmaps/c }"


def version(major, minor, git):
    return f"{JSON} '{json.dumps({'major': major, 'minor': minor, 'gitVersion': git})}'"


@pytest.mark.parametrize(
    "answer",
    [
        "status 403",
        "status 404",
        HTML,
        f"{JSON} {{}}",
        version("", "", "v0.0.0-master"),
        version("2", "9", "v2.9.1"),
        version("1", "0", "v1.0.0"),
    ],
)
def test_dry_runs_go_on_when_the_version_cannot_be_read(apply, tmp_path, answer):
    rule = f"http-request return {answer} if {{ path /version }}"
    with rewriting(tmp_path, apply.cluster, rule) as url:
        kubeconfig = apply.cluster.kubeconfig(server=url)
        invalid = kinds.deployment(replicas=-1)
        refused = apply.attempt(kinds.config_map(), invalid, kubeconfig=kubeconfig)
        assert (refused["cause"], apply.writes()) == ("invalid_manifest", 0)
        assert apply(kinds.config_map(), kubeconfig=kubeconfig) == ["created"]


@pytest.mark.parametrize(("answer", "cause"), [("status 403", "forbidden"), (HTML, "not_ready")])
def test_a_server_that_may_be_old_gets_neither_dry_run_nor_write(apply, tmp_path, answer, cause):
    groups = {"kind": "APIGroupList", "groups": [{"versions": [{"groupVersion": "apps/v1"}]}]}
    rules = f"http-request return {answer} if {{ path /version }}\n"
    rules += f"http-request return {JSON} '{json.dumps(groups)}' if {{ path /apis }}"
    with rewriting(tmp_path, apply.cluster, rules) as url:
        kubeconfig = apply.cluster.kubeconfig(server=url)
        result = apply.attempt(kinds.config_map(), kubeconfig=kubeconfig, timeout=0)
    assert result["cause"] == cause
    assert "/version" in result["fix"]
    verbs = {event["verb"] for event in apply.cluster.requests(apply.namespace)}
    assert "patch" not in verbs
    assert apply.get("configmap", "c") is None


@pytest.mark.parametrize("body", ["{}", '{"kind":"Status","apiVersion":"v1","status":"Failure"}'])
@pytest.mark.parametrize(
    ("module", "options", "where"),
    [
        ("kube_info", {"kind": "ConfigMap", "name": "c"}, OBJECT),
        ("kube_info", {"kind": "ConfigMap"}, "{ path_end /configmaps }"),
        ("kube_apply", {"definition": kinds.config_map(a="new")}, "{ method PATCH }"),
        ("kube_apply", {"definition": kinds.config_map(), "state": "created"}, OBJECT),
        ("kube_apply", {"definition": kinds.config_map(), "state": "absent"}, "{ method DELETE }"),
        ("kube_apply", {"definition": kinds.config_map(), "state": "absent"}, "{ path /api/v1 }"),
        ("kube", {"resource": "deploy", "name": "d", "state": "absent"}, "{ path /apis }"),
        (
            "kube_wait",
            {"objects": [{"kind": "ConfigMap", "state": "absent"}], "service_accounts": []},
            "{ path_end /configmaps }",
        ),
    ],
    ids=["object", "list", "write", "exists", "deletion", "kinds", "groups", "gone"],
)
def test_an_empty_success_proves_nothing(apply, tmp_path, body, module, options, where):
    apply(kinds.config_map(a="old"))
    rule = f"http-request return {JSON} '{body}' if {where}"
    with rewriting(tmp_path, apply.cluster, rule) as url:
        task = {"kubeconfig": apply.cluster.kubeconfig(server=url), "namespace": apply.namespace}
        result = apply.core(module, **task, **options, timeout=0)
    assert (result.get("cause"), result.get("changed", False)) == ("not_ready", False), result
    assert "not a Kubernetes object" in result["msg"]


def test_a_gateways_404_for_a_deletion_is_not_taken_for_another_writer(apply, tmp_path):
    apply(kinds.config_map())
    rule = "http-request return status 404 if { method DELETE }"
    with rewriting(tmp_path, apply.cluster, rule) as url:
        through = {"kubeconfig": apply.cluster.kubeconfig(server=url), "timeout": 0}
        result = apply.attempt(kinds.config_map(), state="absent", **through)
    assert result["cause"] == "not_ready" and "answered 404" in result["msg"]
    assert apply.get("configmap", "c")
