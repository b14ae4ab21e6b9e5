"""What `k8s` does with `state: absent`, in Muster's form."""

import pytest

from lab.process import wait_until
from support import kinds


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


def test_in_the_foreground_an_owner_outlasts_its_dependents(node, apply, patch, delete, hinted):
    node.owner["blockOwnerDeletion"] = True
    node.run(node.pod("slow", metadata={"finalizers": ["example.org/hold"]}))
    options = {"kind": "cm/owner", "wait": True, **hinted("kube_delete", **policy("Foreground"))}
    assert delete(**options, check_mode=True) == ["deleted"]
    assert "deletionTimestamp" not in apply.get("cm", "owner")["metadata"]
    assert delete.attempt(**options, timeout=0)["cause"] == "object_not_ready"
    wait_until(lambda: "deletionTimestamp" in apply.get("pod", "slow")["metadata"], "the collector")
    assert apply.get("cm", "owner")
    patch(kind="pod/slow", patch={"metadata": {"finalizers": None}})
    delete(**options)
    assert not (node.pods() or apply.get("cm", "owner"))


def test_a_jobs_pod_goes_with_it_unless_it_is_orphaned(node, apply, delete, ask, hinted, named):
    def job(name):
        pod = {"spec": {"restartPolicy": "Never", "containers": [kinds.container()]}}
        return kinds.thing("batch/v1", "Job", name, spec={"template": pod})

    def wait_for_pods(name, state):
        pods = {"kind": "Pod", "label_selectors": [f"job-name={name}"], "state": state}
        assert not ask("kube_wait", objects=[pods]).get("failed")

    apply(job("kept"), job("lost"))
    for name in ("kept", "lost"):
        wait_for_pods(name, "present")
    theirs = {"state": "absent", "definition": job("kept"), **policy("Orphan")}
    delete(**named("kube_apply", **theirs), **hinted("kube_apply", **theirs), wait=True)
    delete(kind="job/lost", wait=True)
    wait_for_pods("lost", "absent")
    [orphan] = ask("kube_info", kind="Pod")["resources"]
    assert orphan["metadata"]["name"].startswith("kept-")
    assert "ownerReferences" not in orphan["metadata"]


def test_a_pod_that_is_slow_to_stop_outlasts_a_wait_but_not_a_grace_period(node, delete, hinted):
    node.run(node.pod("slow", grace=600))
    assert delete.attempt(kind="pod/slow", wait=True, timeout=0)["cause"] == "object_not_ready"
    at_once = hinted("kube_delete", delete_options={"gracePeriodSeconds": 0})
    assert delete(kind="pod/slow", wait=True, **at_once) == ["deleted"]
