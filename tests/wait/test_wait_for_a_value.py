"""`jsonpath` in kube_wait's `objects`, with `kubectl wait` as the judge."""

import json
import uuid

import pytest

from support.slices import Slices

SERVICE = {
    "apiVersion": "v1",
    "kind": "Service",
    "metadata": {
        "name": "web",
        "labels": {"app.kubernetes.io/part-of": "shop"},
        "annotations": {"empty": "", "words": "two words", "padded": "YQ=="},
    },
    "spec": {
        "type": "LoadBalancer",
        "allocateLoadBalancerNodePorts": False,
        "ports": [{"name": "http", "port": 80}, {"name": "tls", "port": 443, "appProtocol": "h2"}],
    },
}

HOLDS = r"""
{.spec.type}=LoadBalancer
{spec.type}='LoadBalancer'
.spec.type="LoadBalancer"
spec.type
{.status.loadBalancer}
{.spec.allocateLoadBalancerNodePorts}=false
{.metadata.labels.app\.kubernetes\.io/part-of}=shop
{.metadata.labels['app\.kubernetes\.io/part-of']}=shop
{.metadata.annotations.empty}
{.metadata.annotations.words}=two words
{.metadata.annotations.padded}=YQ==
{.metadata.labels.*}=shop
{.spec.ports[0].port}=80
{.spec.ports[-1].port}=443
{.spec.ports[1:].port}=443
{.spec.ports[0:2:2].port}=80
{.spec.ports[*].appProtocol}=h2
{.spec.ports[0,1].appProtocol}=h2
{.spec..appProtocol}=h2
{.spec.ports[?(@.name=="tls")].port}=443
{.spec.ports[?(@.name == 'tls')].port}=443
{.spec.ports[?(@.port>80)].name}=tls
{.spec.ports[?(@.port<443)].name}=http
{.spec.ports[?(@.appProtocol)].name}=tls
{.spec.ports[?(@.port==@.targetPort)].appProtocol}=h2
"""
WAITS = r"""
{.spec.type}=loadbalancer
{.spec.allocateLoadBalancerNodePorts}=False
{.status.loadBalancer.ingress}
{.status.loadBalancer.ingress[0].ip}
{.metadata.labels.app.kubernetes.io/part-of}
{.spec.ports[?(@.name=="dns")].port}
{.spec.ports[0].port}=080
"""
IS_WRONG = r"""
{.spec.ports[*].port}=80
{.spec.ports[*].port}
{.spec.ports}=80
{.spec.type[0]}
{.spec.ports[?(@.port=="80")].name}
{.spec.ports[?(@.name==tls)].port}
{.spec.ports[x]}
{.spec.type
{.spec.type}{.spec.type}
{.spec.type}=
{.spec.type}==LoadBalancer
{}
"""


@pytest.fixture
def wait(core, cluster, namespace):
    kubeconfig = cluster.kubeconfig()
    return lambda *objects, timeout=0: core(
        "kube_wait", kubeconfig=kubeconfig, namespace=namespace, objects=objects, timeout=timeout
    )


@pytest.fixture
def service(cluster, namespace):
    cluster.kubectl("create", "-n", namespace, "-f-", stdin=SERVICE)
    return {"kind": "Service", "name": "web"}


@pytest.mark.parametrize(
    ("paths", "cause"),
    [(HOLDS, None), (WAITS, "object_not_ready"), (IS_WRONG, "invalid_arguments")],
    ids=["holds", "waits", "is wrong"],
)
def test_a_path_means_what_it_does_to_kubectl(wait, service, cluster, namespace, paths, cause):
    def kubectl(path):
        flags = [f"--namespace={namespace}", f"--for=jsonpath={path}", "--timeout=0"]
        done = cluster.kubectl("wait", "service/web", *flags, check=False)
        if done.returncode:
            return "object_not_ready" if "not met" in done.stderr else "invalid_arguments"
        return None

    assert not wait(service, timeout=60).get("failed")
    for path in paths.strip().splitlines():
        result = wait({**service, "jsonpath": path})
        assert (result.get("cause"), kubectl(path)) == (cause, cause), (path, result)


def test_a_load_balancers_address_is_waited_for_and_then_another(service, cluster, namespace):
    def waiting(jsonpath):
        objects = [{**service, "jsonpath": jsonpath}]
        options = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace}
        return Slices("kube_wait", objects=objects, stage="objects", **options)

    def give(address):
        status = json.dumps({"status": {"loadBalancer": {"ingress": [{"ip": address}]}}})
        flags = ["--subresource=status", "--type=merge", f"--namespace={namespace}"]
        cluster.kubectl("patch", "service/web", *flags, "-p", status)

    cluster.kubectl("wait", "--for=create", "sa/default", "-n", namespace)
    path = "{.status.loadBalancer.ingress[0].ip}"
    first, other = waiting(path), waiting(f"'{path}'!=192.0.2.1")
    assert f"{path} is not set" in first.pause()["msg"]
    assert f"{path} is not set" in other.pause()["msg"]
    give("192.0.2.1")
    assert not first.finish().get("failed")
    assert f'{path} is still "192.0.2.1"' in other.pause()["msg"]
    give("192.0.2.2")
    assert not other.finish().get("failed")


def test_a_value_replaces_the_kinds_rule_and_adds_to_a_condition(wait, cluster, namespace):
    cluster.kubectl("create", "deployment", "web", "--image=x", "-n", namespace)
    web = {"kind": "Deployment", "name": "web", "jsonpath": "{.status.updatedReplicas}=1"}
    assert not wait(web, timeout=60).get("failed")
    assert "Available is False" in wait({**web, "condition": "Available"})["msg"]
    more = {**web, "condition": "Progressing", "jsonpath": "{.spec.replicas}=2"}
    assert '{.spec.replicas} is "1", not "2"' in wait(more)["msg"]


def test_neither_a_secrets_value_nor_the_one_wanted_is_shown(wait, cluster, namespace):
    held, wanted = "aHVudGVy", uuid.uuid4().hex
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
    cluster.kubectl("apply", "-n", namespace, "-f-", stdin={**secret, "data": {"word": held}})
    login = {"kind": "Secret", "name": "login"}
    assert not wait({**login, "jsonpath": f"{{.data.word}}={held}"}, timeout=60).get("failed")
    for path in (
        "{.data.word}",
        "{..word}",
        "{.data}",
        "{.data.x}",
        "{.metadata.annotations.*}",
        "{",
    ):
        result = wait({**login, "jsonpath": f"{path}={wanted}"})
        assert result["failed"]
        assert held not in json.dumps(result) and wanted not in json.dumps(result)
    assert held not in json.dumps(wait({**login, "jsonpath": f"{{.data.word}}!={held}"}))
    assert 'is "Opaque"' in wait({**login, "jsonpath": "{.type}=tls"})["msg"]


def test_a_malformed_path_is_refused_before_any_request(core, tmp_path):
    objects = [{"kind": "Node"}, {"kind": "Node", "jsonpath": "{.status.conditions[0.type}"}]
    result = core("kube_wait", kubeconfig=tmp_path / "not-yet", objects=objects)
    assert result["cause"] == "invalid_arguments"
    assert "objects[1].jsonpath: ] is missing at character 22" in result["msg"]
