"""kube_wait against real control planes."""

import json
import time

import pytest

from lab.process import free_port
from support.elsewhere import background, failure

STAGES = ["dns", "tcp", "tls", "ready", "auth", "apis", "namespace", "service_accounts"]


def names(result):
    return [stage["name"] for stage in result["stages"]]


@pytest.mark.parametrize("version", ["1.34", "1.20"])
def test_a_ready_cluster_passes_every_stage_in_order(ansible, clusters, version):
    cluster = clusters(version)
    kubeconfig = str(cluster.kubeconfig())
    result = ansible.module("muster.cluster.kube_wait", {"kubeconfig": kubeconfig}).result
    assert names(result) == STAGES
    assert not result["changed"]
    assert (result["kubeconfig"], result["server"]) == (kubeconfig, cluster.urls[0])


@pytest.mark.parametrize("stage", STAGES[:-1])
def test_the_wait_ends_at_the_stage_asked_for(core, cluster, stage):
    result = core("kube_wait", kubeconfig=cluster.kubeconfig(), stage=stage)
    assert names(result) == STAGES[: STAGES.index(stage) + 1]


def test_a_wait_that_starts_before_everything_outlasts_it(core, control_plane, tmp_path):
    """No kubeconfig, no server, no roles and no anonymous access, and then no controller."""
    plane = control_plane(controller_manager=True, flags=["--anonymous-auth=false"])
    kubeconfig = tmp_path / "admin.conf"
    waiting = background(core, "kube_wait", kubeconfig=kubeconfig, timeout=120)
    whole = json.dumps(plane.config())
    for content in ("", whole[:50], whole):
        time.sleep(0.3)
        kubeconfig.write_text(content)
    plane.start()
    assert names(waiting.result()) == STAGES
    assert plane.get("serviceaccount", "default", "default")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"namespace": "absent"}, ("namespace", "namespace_missing")),
        ({"apis": ["apps/v1", "absent.example/v1"]}, ("apis", "api_missing")),
        ({"apis": ["apps/v1/Absent"]}, ("apis", "api_missing")),
        ({"service_accounts": ["absent"]}, ("service_accounts", "service_account_missing")),
        ({"kubeconfig": "/absent/admin.conf"}, (None, "invalid_kubeconfig")),
        ({"namespace": "../nodes"}, ("namespace", "invalid_arguments")),
    ],
)
def test_what_never_comes_is_named(core, cluster, options, expected):
    result = core("kube_wait", **{"kubeconfig": cluster.kubeconfig(), "timeout": 1, **options})
    assert failure(result) == expected


def test_apis_are_named_in_any_of_kubectls_ways(core, cluster):
    apis = ["v1", "apps", "apps/v1", "apps/v1/Deployment", "v1/Pod", "cronjobs.batch", "cm"]
    assert not core("kube_wait", kubeconfig=cluster.kubeconfig(), apis=apis, timeout=5).get(
        "failed"
    )


def test_rights_granted_during_the_wait_end_it(core, cluster, namespace, unique):
    task = {
        "kubeconfig": cluster.kubeconfig(user=unique),
        "namespace": namespace,
        "permissions": ["create deploy", {"verbs": ["get"], "resource": "pods/log"}],
    }
    refused = core("kube_wait", **task, timeout=1)
    assert failure(refused) == ("auth", "forbidden")
    assert f'"{unique}" may not create deployments.apps in namespace {namespace}' in refused["msg"]

    waiting = background(core, "kube_wait", **task, timeout=60)
    time.sleep(3)  # Longer than a cause that waiting cannot cure is given.
    binding = ["rolebinding", "r", "-n", namespace, "--clusterrole=admin", f"--user={unique}"]
    cluster.kubectl("create", *binding)
    assert names(waiting.result()) == STAGES


@pytest.mark.parametrize(("require", "holds"), [("any", True), ("quorum", True), ("all", False)])
def test_several_servers_are_asked_one_by_one(core, cluster, require, holds):
    good = cluster.urls[0]
    servers = [f"https://127.0.0.1:{free_port()}", good, good.replace("127.0.0.1", "localhost")]
    task = {"kubeconfig": cluster.kubeconfig(), "servers": servers, "require": require}
    result = core("kube_wait", **task, timeout=3)
    assert result.get("cause") == (None if holds else "tcp_refused")
    assert result["servers"][0]["cause"] == "tcp_refused"
    assert any(server["ready"] for server in result["servers"])


def test_an_unknown_option_is_refused_without_showing_the_token(ansible):
    task = {"server": f"https://127.0.0.1:{free_port()}", "token": "s3cret-token", "stag": "ready"}
    run = ansible.module("muster.cluster.kube_wait", task, check=False)
    assert run.result["cause"] == "invalid_arguments"
    assert "stag" in run.result["msg"]
    assert "s3cret-token" not in run.output
