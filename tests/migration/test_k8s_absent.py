"""What `k8s` does with `state: absent`, in Muster's form."""

import pytest


def policy(name):
    return {"delete_options": {"propagationPolicy": name}}


def test_deleting_by_label_or_all_and_never_all_by_accident(node, delete):
    node.run(*map(node.pod, ("web", "db", "cache", "queue")))
    for unnamed in ({"kind": "Pod"}, {"all": True}):
        assert delete.attempt(**unnamed)["cause"] == "invalid_arguments"
    assert delete(kind="Pod", label_selectors=["app in (mail, ftp)"]) == []
    assert delete(kind="Pod", label_selectors=["app in (web, db)", "app != db"]) == ["deleted"]
    assert delete(kind="Pod", all=True, check_mode=True) == ["deleted"] * 3
    assert delete(kind="Pod", all=True, wait=True) == ["deleted"] * 3
    assert not node.pods()


@pytest.mark.parametrize("beside", [{"name": "a"}, {"src": "a.yaml"}, {"definition": {}}])
def test_what_had_no_effect_is_not_turned_into_a_deletion(review, beside):
    assert "delete_all: remove it." in review("kube_apply", {"delete_all": True, **beside})["fix"]
    fix = review("kube_apply", {"src": "a.yaml", **policy("Orphan"), **beside})["fix"]
    assert "delete_options: remove it." in fix


def test_dependents_are_waited_for_or_orphaned(node, patch, delete, ask, hinted):
    node.run(node.pod("kept"), node.pod("lost"))
    patch(kind="pod/kept", **hinted("kube_delete", **policy("Orphan")))
    delete(kind="cm/owner")
    gone = hinted("kube_delete", **policy("Foreground"))
    assert not ask("kube_wait", objects=[{"kind": "pod/lost", **gone}]).get("failed")
    assert node.pods() == ["kept"]


def test_a_pod_that_is_slow_to_stop_outlasts_a_wait_but_not_a_grace_period(node, delete, hinted):
    node.run(node.pod("slow", grace=600))
    assert delete.attempt(kind="pod/slow", wait=True, timeout=0)["cause"] == "object_not_ready"
    at_once = hinted("kube_delete", delete_options={"gracePeriodSeconds": 0})
    assert delete(kind="pod/slow", wait=True, **at_once) == ["deleted"]
