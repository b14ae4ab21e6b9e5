"""kube_node's edits, and which Node they go to."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import kinds
from support.nodes import Node


def taints(node):
    """Those that the controller-manager does not set."""
    found = node.get()["spec"].get("taints", [])
    own = [taint for taint in found if not taint["key"].startswith("node.kubernetes.io/")]
    return sorted(f"{t['key']}={t.get('value', '')}:{t['effect']}" for t in own)


def thrice(node, **options):
    before = node.is_cordoned(), taints(node)
    assert node(**options, check_mode=True)["changed"]
    assert (node.is_cordoned(), taints(node)) == before
    result = node(**options)
    assert result["changed"], result
    again = node(**options)
    assert not again["changed"] and not again.get("failed"), again
    return result


def test_only_the_named_labels_annotations_and_taints_change(apply, node):
    apply.kubectl("label", "node", node.name, "kept=1", "old=1")
    apply.kubectl("taint", "node", node.name, "kept:NoExecute", "old:NoSchedule", "v=1:NoSchedule")
    apply.kubectl("cordon", node.name)
    edits = {"labels": {"old": None, "new": 2}, "annotations": {"note": "a"}}
    thrice(node, **edits, taints=["old:NoSchedule-", "v=2:NoSchedule", "new:NoSchedule", "none-"])
    assert node.get()["metadata"]["labels"] == {"kept": "1", "new": "2"}
    assert node.get()["metadata"]["annotations"]["note"] == "a"
    assert taints(node) == ["kept=:NoExecute", "new=:NoSchedule", "v=2:NoSchedule"]
    assert node.is_cordoned()


def test_concurrent_taints_are_all_kept(node):
    wanted = [f"t{n}=:NoSchedule" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda taint: node(taints=[taint])["changed"], wanted))
    assert taints(node) == wanted


def test_cordon_uncordon_and_delete(node):
    [entry] = thrice(node, state="cordoned")["nodes"]
    assert entry == {"name": node.name, "was_cordoned": False, "cordoned": True}
    assert node.is_cordoned()
    assert thrice(node, state="uncordoned")["nodes"][0]["was_cordoned"]
    assert not node.is_cordoned()
    assert [node(state="absent")["changed"] for _ in range(2)] == [True, False]
    assert node(state="cordoned", timeout=0)["cause"] == "object_missing"
    assert "Check mode assumes" in node(state="drained", check_mode=True)["warnings"][0]
    assert node.get() is None


@pytest.mark.parametrize(
    "options",
    [
        {"name": ""},
        {"name": "Not_A_Name"},
        {"label_selectors": ["a=b"]},
        {"name": None, "label_selectors": []},
        {"name": None, "label_selectors": [" "]},
        {"state": "drained", "pod_selectors": [""]},
        {"taints": ["a=b"]},
        {"taints": ["a:NoSchedule", "a-"]},
        {"state": "absent", "labels": {"a": "b"}},
    ],
    ids=str,
)
def test_bad_options_change_nothing(node, options):
    assert node(**{"state": "cordoned", **options})["cause"] == "invalid_arguments"
    assert not node.is_cordoned()


def test_the_default_is_the_play_hosts_node_even_under_delegation(ansible, apply, node, unique):
    others = [Node(apply, name=f"{unique}-{suffix}") for suffix in ("a", "b")]
    addresses = {"status": {"addresses": [{"type": "InternalDNS", "address": f"{unique}.test"}]}}
    patch = apply.with_module("kube_patch")
    patch(kind="node", name=others[1].name, subresource="status", patch=addresses)
    hosts = {"m1": {"kube_override_hostname": node.name}, f"{unique}_A": {}, f"{unique}.test": {}}
    labels = {"of": "{{ inventory_hostname }}", "test": unique}
    connection = {"kubeconfig": apply.kubeconfig}
    tasks = [
        {"muster.cluster.kube_node": connection | {"labels": labels}, "delegate_to": "m1"},
        {
            "name": "Delete",
            "muster.cluster.kube_node": connection
            | {"label_selectors": [f"test={unique}", "of!=m1"], "state": "absent"},
        },
    ]
    run = ansible.play(tasks, hosts, "--diff")
    assert node.get()["metadata"]["labels"]["of"] == "m1"
    [deleted] = [result for result in run.task("Delete").values() if result["changed"]]
    assert {entry["name"] for entry in deleted["objects"]} == {other.name for other in others}


def test_a_refusal_that_all_nodes_share_is_said_once(apply, node, unique):
    nodes = [kinds.thing("v1", "Node", f"{unique}-{number}") for number in range(5)]
    for each in nodes:
        each["metadata"]["labels"] = {"test": unique}
    apply(*nodes)
    result = node(name=None, label_selectors=[f"test={unique}"], labels={"a": "b c"})
    apply(*nodes, state="absent")
    assert (len(result["problems"]), result["msg"].count("is invalid")) == (5, 1)
    assert f"The same holds for Node {unique}-1" in result["msg"]
