"""`fresh` in kube_wait's `objects`. The tests play the kubelets."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.heartbeats import Api, Kubelet
from support.slices import Slices

SILENT = "its kubelet has not reported since the wait began"


@pytest.fixture
def kubelet(cluster, unique):
    """`kubelet(suffix)` registers a Node with the label test=`unique`."""
    started = []

    def start(suffix="a"):
        started.append(Kubelet(Api(cluster), f"{unique}-{suffix}", {"test": unique}))
        return started[-1]

    yield start
    for one in started:
        one.remove()


@pytest.fixture
def waiting(cluster):
    """A wait that runs slice by slice, so each step of a test also crosses a pause."""
    return lambda user="admin", **entry: Slices(
        "kube_wait",
        kubeconfig=cluster.kubeconfig(user=user),
        objects=[{"kind": "Node", "fresh": True, **entry}],
        timeout=20,
    )


@pytest.fixture
def user(cluster, unique):
    """`user(*rules)` may read Nodes and service accounts, and has `rules` too."""

    def with_rules(*rules):
        resources = ["nodes", "namespaces", "serviceaccounts"]
        reads = {"apiGroups": [""], "resources": resources, "verbs": ["get", "list", "watch"]}
        role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
        role |= {"metadata": {"name": unique}, "rules": [reads, *rules]}
        cluster.kubectl("create", "-f-", stdin=role)
        binding = [unique, f"--clusterrole={unique}", f"--user={unique}"]
        cluster.kubectl("create", "clusterrolebinding", *binding)
        return unique

    yield with_rules
    cluster.kubectl("delete", "clusterrole,clusterrolebinding", unique)


def holds(result):
    assert not result.get("failed"), result


def test_a_node_whose_kubelet_has_just_stopped_is_ready_but_not_fresh(core, cluster, kubelet):
    node = {"kind": "no", "name": kubelet().name}
    holds(core("kube_wait", kubeconfig=cluster.kubeconfig(), objects=[node]))
    objects = [{**node, "fresh": True}]
    result = core("kube_wait", kubeconfig=cluster.kubeconfig(), objects=objects, timeout=1)
    assert result["cause"] == "object_not_ready"
    assert [entry["reason"] for entry in result["waiting_for"]] == [SILENT]


@pytest.mark.parametrize("report", [Kubelet.renew, Kubelet.post])
def test_a_report_counts_and_no_other_write_does(waiting, kubelet, report):
    node = kubelet()
    wait = waiting(name=node.name)
    wait.pause()
    for path in (node.node, node.lease):
        node.api("PATCH", path, {"metadata": {"labels": {"touched": "yes"}}})
    assert SILENT in wait.pause()["msg"]
    report(node)
    holds(wait.finish())


def test_a_renewal_is_seen_by_watch(core, cluster, kubelet):
    node = kubelet()

    def requests(verb):
        events = cluster.requests("kube-node-lease")
        return [it for it in events if it["verb"] == verb and node.name in it["requestURI"]]

    objects = [{"kind": "Node", "name": node.name, "fresh": True}]
    with ThreadPoolExecutor() as pool:
        wait = pool.submit(core, "kube_wait", kubeconfig=cluster.kubeconfig(), objects=objects)
        while not requests("list"):
            assert not wait.done(), wait.result()
            time.sleep(0.1)
        node.renew()
        holds(wait.result())
    assert len(requests("list")) == 1


def test_a_node_that_reports_must_still_be_ready_and_have_the_value(waiting, kubelet):
    node = kubelet()
    wait = waiting(name=node.name, jsonpath="{.status.nodeInfo.bootID}!=first")
    wait.pause()
    node.renew()
    assert 'is still "first"' in wait.pause()["msg"]
    node.post(ready="False", boot_id="second")
    assert "Ready is False" in wait.pause()["msg"]
    node.post(boot_id="second")
    holds(wait.finish())


def test_nodes_are_counted_by_selector_and_a_late_one_is_fresh(waiting, kubelet, unique):
    first, second = kubelet("a"), kubelet("b")
    selected = {"label_selectors": [f"test={unique}"]}
    every, two, late = (
        waiting(**selected),
        waiting(**selected, count=2),
        waiting(name=f"{unique}-c"),
    )
    for wait in (every, two, late):
        wait.pause()
    first.renew()
    assert [entry["name"] for entry in two.pause()["waiting_for"]] == [second.name]
    kubelet("c")
    holds(two.finish())
    holds(late.finish())
    assert [entry["name"] for entry in every.pause()["waiting_for"]] == [second.name]


def test_a_user_who_may_not_read_leases_is_told_and_goes_by_the_status(waiting, kubelet, user):
    node = kubelet()
    wait = waiting(user(), name=node.name)
    while "may not read Leases" not in wait.pause()["msg"]:
        time.sleep(0.1)
    node.post()
    holds(wait.finish())


def test_the_right_to_get_one_lease_is_enough(waiting, kubelet, user):
    node = kubelet()
    rule = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": ["get"]}
    wait = waiting(user({**rule, "resourceNames": [node.name]}), name=node.name)
    while SILENT not in wait.pause()["msg"]:
        time.sleep(0.1)
    node.renew()
    holds(wait.finish())


@pytest.mark.parametrize("entry", [{"kind": "Pod"}, {"state": "absent"}])
def test_fresh_is_refused_where_it_means_nothing(waiting, entry):
    result = waiting(**entry).finish()
    assert result["cause"] == "invalid_arguments"
    assert "fresh" in result["msg"]
