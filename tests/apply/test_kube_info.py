"""kube_info against a real API server."""

import json

import pytest

from lab.process import free_port


@pytest.fixture
def info(core, cluster):
    kubeconfig = cluster.kubeconfig()
    return lambda **options: core("kube_info", **{"kubeconfig": kubeconfig, **options})


def names(result):
    assert not result.get("failed"), result
    return [found["metadata"]["name"] for found in result["resources"]]


def config_map(name, **labels):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": labels}}


def test_kinds_are_named_as_kubectl_names_them(info, cluster, namespace):
    cluster.kubectl("-n", namespace, "create", "deployment", "x", "--image=x", "--replicas=0")
    cluster.kubectl("-n", namespace, "create", "configmap", "x")
    spellings = "cm ConfigMap configmaps CONFIGMAP deploy deploy.apps Deployment.v1.apps cm,deploy"
    for kind in spellings.split():
        printed = json.loads(cluster.kubectl("-n", namespace, "get", kind, "x", "-ojson").stdout)
        wanted = [(it["apiVersion"], it["kind"]) for it in printed.get("items", [printed])]
        found = info(kind=kind, name="x", namespace=namespace)["resources"]
        assert [(it["apiVersion"], it["kind"]) for it in found] == wanted
    assert names(info(kind="deploy/x", namespace=namespace)) == ["x"]
    assert names(info(kind="ns", name=namespace, namespace="ignored")) == [namespace]


def test_selectors_narrow_a_list_of_one_namespace_or_of_all(info, cluster, namespace):
    items = [config_map(name, test=namespace, tier=name) for name in "abc"]
    cluster.kubectl("-n", namespace, "create", "-f-", stdin="".join(map(json.dumps, items)))
    mine = [f"test={namespace}", "tier in (a, b)"]
    assert names(info(kind="cm", label_selectors=mine)) == ["a", "b"]
    assert names(info(kind="cm", label_selectors=mine, namespace="default")) == []
    assert names(info(kind="cm", label_selectors=mine, field_selectors=["metadata.name!=a"])) == [
        "b"
    ]
    assert names(info(kind="cm", label_selectors=mine, name="c", namespace=namespace)) == []
    assert info(kind="cm", label_selectors=["a=b&watch=1"])["cause"] == "invalid_arguments"


def test_a_long_list_comes_whole_in_pages(info, cluster, namespace):
    wanted = [f"c{number:03}" for number in range(520)]
    items = "".join(json.dumps(config_map(name, paged="yes")) for name in wanted)
    cluster.kubectl("-n", namespace, "create", "--validate=false", "-f-", stdin=items)
    result = info(kind="cm", namespace=namespace, label_selectors=["paged"])
    assert names(result) == wanted
    assert {(it["apiVersion"], it["kind"]) for it in result["resources"]} == {("v1", "ConfigMap")}
    pages = [it["requestURI"] for it in cluster.requests(namespace) if it["verb"] == "list"]
    assert ["continue=" in page for page in pages] == [False, True]


def test_only_a_missing_object_is_an_empty_list(info, cluster, unique):
    assert names(info(kind="cm", name=unique)) == []
    assert (
        info(kind="cm", name=unique, kubeconfig=cluster.kubeconfig(user=unique), timeout=0)["cause"]
        == "forbidden"
    )
    assert info(kind="configmpa", timeout=0)["cause"] == "api_missing"
    assert (
        info(kind="cm", server=f"https://127.0.0.1:{free_port()}", timeout=0)["cause"]
        == "tcp_refused"
    )
    for name in ("", "..", "../secrets"):
        assert info(kind="cm", name=name)["cause"] == "invalid_arguments"


def test_a_playbook_reads_a_value_as_text(ansible, cluster, namespace):
    cluster.kubectl("-n", namespace, "create", "cm", "x", "--from-literal=a={{ 7 * 7 }}")
    options = {
        "kubeconfig": cluster.kubeconfig(),
        "kind": "cm",
        "name": "x",
        "namespace": namespace,
    }
    tasks = [
        {"muster.cluster.kube_info": options, "register": "found"},
        {"name": "Show", "debug": {"msg": "{{ found.resources[0].data.a }}"}},
    ]
    run = ansible.play(tasks, ["m1"], "--check")
    assert run.task("Show")["m1"]["msg"] == "{{ 7 * 7 }}"
    assert not run.changed()


def test_a_category_is_the_kinds_that_kubectl_lists_for_it(info, cluster, namespace):
    cluster.kubectl("-n", namespace, "create", "service", "clusterip", "x", "--tcp=80")
    cluster.kubectl("-n", namespace, "create", "cronjob", "x", "--image=x", "--schedule=0 0 1 1 *")
    printed = json.loads(cluster.kubectl("-n", namespace, "get", "all", "-ojson").stdout)["items"]
    found = info(kind="all,svc", namespace=namespace)["resources"]
    assert [it["kind"] for it in found] == [it["kind"] for it in printed] == ["Service", "CronJob"]


def test_the_servers_warnings_are_shown_once(info):
    result = info(kind="endpoints,componentstatuses", namespace="default")
    assert [text.split(" is deprecated")[0] for text in result["warnings"]] == [
        "v1 Endpoints",
        "v1 ComponentStatus",
    ]
    assert "warnings" not in info(kind="cm", namespace="default")
