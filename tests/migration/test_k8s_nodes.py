"""What `k8s_taint` and `k8s_drain` do, in Muster's form."""

import pytest


@pytest.fixture
def thrice(node, hinted):
    """Whether the hinted task changes the Node. Check mode must say so, and a rerun be idle."""

    def thrice(**theirs):
        same = {name: theirs[name] for name in ["pod_selectors"] if name in theirs}
        options = hinted("kube_node", name="a", **theirs) | same
        runs = [node(**options, check_mode=mode) for mode in (True, False, False)]
        assert not any(run.get("failed") for run in runs), runs
        predicted, changed, again = (run["changed"] for run in runs)
        assert predicted == changed and not again
        return changed

    return thrice


def test_taints_are_added_changed_and_removed(node, thrice):
    def taints():
        own = [it for it in node.get()["spec"].get("taints", []) if "/" not in it["key"]]
        return sorted(own, key=lambda it: (it["key"], it["effect"]))

    gpu = {"key": "gpu", "value": "a100", "effect": "NoSchedule"}
    evict, avoid = ({"key": "spot", "effect": it} for it in ("NoExecute", "PreferNoSchedule"))
    assert thrice(taints=[gpu, evict, avoid]) and taints() == [gpu, evict, avoid]
    for changed in (gpu | {"value": "h100"}, {"key": "gpu", "effect": "NoSchedule"}):
        assert thrice(taints=[changed]) and taints() == [changed, evict, avoid]
    assert not thrice(state="absent", taints=[{"key": "none"}, gpu | {"effect": "NoExecute"}])
    assert thrice(state="absent", taints=[gpu, evict]) and taints() == [avoid]
    assert thrice(state="absent", taints=[{"key": "spot"}, {"key": "none"}]) and not taints()


@pytest.mark.parametrize("taints", [[], None, "", [{"key": "gpu"}]])
def test_removing_no_taints_does_not_delete_the_node(review, taints):
    fix = review("kube_node", {"name": "a", "state": "absent", "taints": taints})["fix"]
    assert "state: remove it, because here it deletes the Node." in fix


def test_nor_does_it_where_no_hint_came_first(node):
    assert node(state="absent", taints=[])["cause"] == "invalid_arguments" and node.get()


def test_a_node_is_cordoned_drained_and_uncordoned(node, hinted, thrice):
    scratch = [{"name": "scratch", "emptyDir": {}}]
    node.run(node.pod("bare", metadata={"ownerReferences": []}), node.pod("tmp", volumes=scratch))
    for mode in (True, False):
        refused = node(**hinted("kube_node", name="a", state="drain"), check_mode=mode)
        assert refused["cause"] == "drain_blocked" and not node.is_cordoned()
    assert thrice(state="cordon") and node.is_cordoned()
    assert thrice(state="uncordon") and not node.is_cordoned()

    leave = {"force": "yes", "delete_emptydir_data": True, "ignore_daemonsets": True}
    assert thrice(delete_options=leave, pod_selectors=["app=none"])
    assert node.is_cordoned() and node.pods() == ["bare", "tmp"]
    at_once = leave | {"terminate_grace_period": 0, "wait_timeout": 0}
    assert thrice(delete_options=at_once, pod_selectors=["app=bare"]) and node.pods() == ["tmp"]
    assert thrice(delete_options=leave | {"disable_eviction": True}) and not node.pods()
