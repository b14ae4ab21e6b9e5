"""A word means the kind that kubectl takes it for, with either form of discovery."""

import json

import pytest

from support import kinds
from support.applying import Applier
from support.gateways import haproxy_gateway

BY_GROUP = "http-request set-header Accept application/json if { path /apis }"


@pytest.fixture(scope="module")
def rivals(core, cluster):
    """`Riv` is called as `Rival` is for short, and `Cs` as a core kind is for short."""
    apply = Applier(core, cluster)
    first, last = (f"{letter}.{apply.namespace}.test" for letter in "az")
    definitions = [
        kinds.definition(first, "rivals", "Rival"),
        kinds.definition(last, "rivs", "Riv"),
        kinds.definition(last, "cses", "Cs"),
    ]
    definitions[0]["spec"]["names"] |= {"shortNames": ["riv", "rvl"], "categories": ["rivalry"]}
    definitions[1]["spec"]["names"] |= {"categories": ["rivalry"]}
    named = [(first, "Rival"), (last, "Riv"), (last, "Cs")]
    apply.objects = [kinds.thing(f"{group}/v1", kind, "x") for group, kind in named]
    apply(*definitions, *apply.objects, kinds.config_map("x"))
    yield apply
    cluster.kubectl("delete", "crd", "--wait=false", *(d["metadata"]["name"] for d in definitions))


@pytest.fixture(params=["", BY_GROUP], ids=["aggregated", "by-group"])
def gateway(request, cluster, tmp_path):
    with haproxy_gateway(tmp_path, cluster, request.param) as gateway:
        yield gateway


def found(rivals, gateway, kind):
    task = {"kubeconfig": gateway.kubeconfig, "namespace": rivals.namespace, "name": "x"}
    result = rivals.core("kube_info", kind=kind, **task)
    return [each["kind"] for each in result["resources"]]


def test_a_kinds_own_name_beats_a_short_name(rivals, gateway, tmp_path):
    wanted = {"riv": ["Riv"], "rvl": ["Rival"], "cs": ["Cs"], "rivalry": ["Rival", "Riv"]}
    wanted[f"riv.a.{rivals.namespace}.test"] = ["Rival"]
    for word, meant in wanted.items():
        fresh = f"--cache-dir={tmp_path / 'kubectl'}"
        printed = json.loads(rivals.kubectl("get", word, "-ojson", fresh).stdout)
        assert [each["kind"] for each in printed["items"]] == meant
        assert found(rivals, gateway, word) == meant


def test_a_deletion_by_a_kinds_own_name_leaves_the_other_kind(rivals):
    task = {"kubeconfig": rivals.kubeconfig, "namespace": rivals.namespace, "name": "x"}
    result = rivals.core("kube", **task, resource="riv", state="absent")
    assert [each["kind"] for each in result["objects"]] == ["Riv"]
    assert rivals(*rivals.objects) == ["unchanged", "created", "unchanged"]


def test_a_core_kind_is_found_without_asking_kubernetes_own_groups(rivals, gateway):
    def discovery():
        return [url for _, _, url in gateway.requests() if url.startswith("/apis")]

    assert found(rivals, gateway, "ConfigMap") == ["ConfigMap"]
    assert discovery() == []
    assert found(rivals, gateway, "cm") == ["ConfigMap"]
    assert not [url for url in discovery() if ".k8s.io" in url or "/apps/" in url]


def test_a_newer_server_is_asked_for_its_groups_once(rivals, cluster, tmp_path):
    with haproxy_gateway(tmp_path, cluster) as gateway:
        assert found(rivals, gateway, "cm,deploy,riv") == ["ConfigMap", "Riv"]
        urls = [url for _, _, url in gateway.requests() if rivals.namespace not in url]
    assert [url for url in urls if url != "/readyz"] == ["/api/v1", "/apis"]


def test_a_gateways_fault_does_not_hand_a_word_to_the_short_name(rivals, cluster, tmp_path):
    rules = (
        f"{BY_GROUP}\nhttp-request return status 502 if {{ path_beg /apis/z.{rivals.namespace} }}"
    )
    with haproxy_gateway(tmp_path, cluster, rules) as gateway:
        task = {"kubeconfig": gateway.kubeconfig, "namespace": rivals.namespace, "timeout": 0}
        assert rivals.core("kube_info", kind="riv", **task)["cause"] == "not_ready"
