"""kube_delete."""

import pytest

from lab.process import wait_until
from support import kinds


def test_by_name_and_by_selector_in_one_namespace(apply, delete, unique, cluster):
    apply(*(kinds.config_map(name) for name in "abc"), kinds.config_map(unique, "default"))
    apply.kubectl("label", "cm", "a", "b", f"app={unique}")
    cluster.kubectl("label", "cm", unique, f"app={unique}")
    assert delete.thrice(kind="cm", name="c", wait=True) == ["deleted"]
    matching = {"kind": "cm", "label_selectors": [f"app={unique}"]}
    assert delete(**matching, namespace=None, check_mode=True) == ["deleted"]
    assert (delete(**matching), delete(**matching)) == (["deleted"] * 2, [])
    assert delete(**matching, namespace=None, all_namespaces=True) == ["deleted"]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"name": ""},
        {"name": "", "label_selectors": ["!a"]},
        {"label_selectors": []},
        {"label_selectors": [""]},
        {"label_selectors": [], "field_selectors": ["metadata.name!=x"]},
        {"field_selectors": [","]},
        {"name": "c", "namespace": ""},
        {"name": "c", "all": True},
    ],
    ids=str,
)
def test_what_is_empty_never_means_all(apply, delete, options):
    apply(kinds.config_map())
    assert delete.attempt(kind="cm", **options)["cause"] == "invalid_arguments"
    assert apply.get("cm", "c")


def test_a_null_name_never_means_all(ansible, apply):
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace, "kind": "cm"}
    task |= {"name": None, "label_selectors": ["!a"]}
    run = ansible.module("muster.cluster.kube_delete", task, check=False)
    assert run.result["cause"] == "invalid_arguments"


def test_an_unknown_kind_is_gone_only_if_it_was_an_add_ons(delete):
    assert delete.attempt(kind="Deploymnet", name="d", timeout=0)["cause"] == "api_missing"
    assert "Nothing was deleted" in delete.attempt(kind="foos.gone.test", name="f")["warnings"][0]


def test_three_masters_restart_a_pod_once(ansible, apply):
    apply(kinds.deployment())
    wait_until(lambda: apply.kubectl("get", "pods", "-oname").stdout, "a pod")
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace, "kind": "Pod"}
    task |= {"label_selectors": ["app=a"], "wait": True, "timeout": 40}
    run = ansible.play([{"muster.cluster.kube_delete": task}], ["m1", "m2", "m3"], "--forks=1")
    assert run.changed() == ["m1"]
    again = ansible.play([{"muster.cluster.kube_delete": task}], ["m1", "m2", "m3"], serial=2)
    assert len(again.changed()) == 2


def test_no_grace_period_removes_a_pod_that_is_stuck(apply, delete, node):
    apply(node.pod("stuck", grace=600))
    assert (delete(kind="pod/stuck"), delete(kind="pod/stuck")) == (["deleted"], ["unchanged"])
    assert delete.thrice(kind="pod/stuck", grace_period=0, wait=True) == ["deleted"]


@pytest.mark.parametrize("cascade", ["orphan", "foreground"])
def test_cascade_reaches_an_owner_that_is_being_deleted(apply, delete, cascade):
    owner, dependent = kinds.config_map("owner"), kinds.config_map("dependent")
    owner["metadata"]["finalizers"] = ["ex.test/hold"]
    apply(owner)
    uid = apply.get("cm", "owner")["metadata"]["uid"]
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}
    # Else the collector may end the foreground deletion first, and then finds the owner alive.
    dependent["metadata"]["ownerReferences"] = [{**reference, "blockOwnerDeletion": True}]
    apply(dependent)
    assert delete(kind="cm/owner") == ["deleted"]
    before = apply.writes()
    assert delete(kind="cm/owner", cascade=cascade, check_mode=True) == ["unchanged"]
    assert apply.writes() == before
    result = delete.attempt(kind="cm/owner", cascade=cascade)
    assert not result["changed"] and "deleted already" in result["warnings"][0]

    def is_settled():
        left = apply.get("cm", "dependent")
        return not left if cascade == "foreground" else "ownerReferences" not in left["metadata"]

    wait_until(is_settled, "the garbage collector")
