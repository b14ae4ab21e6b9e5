"""What `state: patched`, `k8s_json_patch` and `k8s_scale` do, in Muster's form."""

import pytest

from support import kinds


def labelled(manifest, **labels):
    manifest["metadata"]["labels"] = labels
    return manifest


def test_a_partial_definition_is_a_patch_and_never_creates(apply, patch, named):
    apply(kinds.config_map(a="1"))
    partial = kinds.config_map(b="2")
    target = named("kube_apply", state="patched", definition=partial)
    assert patch.thrice(patch=partial, **target) == ["updated"]
    assert apply.get("cm", "c")["data"] == {"a": "1", "b": "2"}
    missing = patch.attempt(kind="cm/none", patch={"data": {"b": "2"}}, timeout=0)
    assert missing["cause"] == "object_missing"


def test_a_part_that_cannot_be_applied_is_pointed_to_kube_patch_if_the_object_exists(apply):
    part = kinds.thing("apps/v1", "Deployment", "d", spec={"paused": True})
    assert "kube_patch" not in apply.attempt(part)["fix"]
    apply(kinds.deployment(replicas=0))
    assert "kube_patch" in apply.attempt(part)["fix"]


def test_the_definition_says_which_object_it_is_for_where_the_options_differ(apply, patch, named):
    apply(kinds.deployment(replicas=0))
    partial = {"metadata": {"name": "d", "namespace": apply.namespace}, "spec": {"paused": True}}
    theirs = {"kind": "Deployment", "api_version": "v1", "namespace": "other"}
    target = named("kube_patch", **theirs, definition=partial)
    assert target == {"kind": "Deployment", "name": "d", "namespace": apply.namespace}
    assert patch(patch=partial, **target) == ["updated"]


@pytest.mark.parametrize(("merge_type", "count"), [("strategic-merge", 2), ("merge", 1)])
def test_the_merge_type_decides_whether_a_list_is_replaced(apply, patch, hinted, merge_type, count):
    apply(kinds.deployment(replicas=0))
    more = {"spec": {"template": {"spec": {"containers": [{"name": "side", "image": "x"}]}}}}
    patch(kind="deploy/d", patch=more, **hinted("kube_patch", merge_type=[merge_type]))
    assert len(apply.get("deploy", "d")["spec"]["template"]["spec"]["containers"]) == count


def test_a_custom_resource_follows_its_definition_at_once_and_takes_patches(apply, patch, unique):
    group = f"{unique}.example.org"
    definition = kinds.definition(group, size="integer")
    apply(kinds.foo(group, size=1), definition)
    foo = {"kind": f"foos.{group}", "name": "f"}
    assert patch.thrice(**foo, patch={"spec": {"size": 2}}) == ["updated"]
    operations = [{"op": "replace", "path": "/spec/size", "value": 3}]
    assert patch.thrice(**foo, patch=operations) == ["updated"]
    assert apply.get(f"foos.{group}", "f")["spec"] == {"size": 3}
    apply(definition, state="absent")


def test_a_json_patch_changes_a_running_pod_and_waits(node, apply, patch):
    node.run(node.pod("web"))
    operations = [
        {"op": "add", "path": "/metadata/labels/track", "value": "canary"},
        {"op": "replace", "path": "/spec/containers/0/image", "value": "example.invalid/x:2"},
    ]
    assert patch.thrice(kind="Pod", name="web", patch=operations, wait=True) == ["updated"]
    pod = apply.get("pod", "web")
    assert pod["metadata"]["labels"] == {"app": "web", "track": "canary"}
    assert pod["spec"]["containers"][0]["image"] == "example.invalid/x:2"


def test_scaling_by_name_by_label_and_on_a_condition(apply, patch, hinted):
    def scale(**theirs):
        return hinted("kube_patch", **theirs, wait=False)

    apply(*(labelled(kinds.deployment(name, app=name, replicas=1), tier="web") for name in "ab"))
    assert patch.thrice(kind="deploy/a", **scale(replicas="2")) == ["updated"]
    refused = patch.attempt(kind="deploy/a", **scale(replicas=3, current_replicas=1))
    stale = patch.attempt(kind="deploy/a", **scale(replicas=3, resource_version="1"))
    assert refused["cause"] == stale["cause"] == "field_conflict"
    assert patch.thrice(kind="deploy/a", **scale(replicas=3, current_replicas=2)) == ["updated"]
    waiting = hinted("kube_patch", replicas=0)
    assert waiting["wait"]
    assert patch(kind="deploy", label_selectors=["tier=web"], **waiting) == ["updated"] * 2
    assert not apply.get("deploy", "a")["status"].get("replicas")


def test_a_manifest_takes_its_count_back_from_a_scale(apply, patch, hinted, named):
    manifest = kinds.deployment(replicas=1)
    apply(manifest)
    theirs = {"definition": manifest, "replicas": 0, "wait": False}
    assert patch(**named("kube_patch", **theirs), **hinted("kube_patch", **theirs)) == ["updated"]
    assert apply(manifest) == ["updated"]
    assert apply.get("deploy", "d")["spec"]["replicas"] == 1


@pytest.mark.parametrize("strategy", ["RollingUpdate", "OnDelete"])
def test_a_stateful_set_is_scaled_down_and_up_with_a_wait(node, apply, patch, hinted, strategy):
    spec = kinds.deployment(replicas=1, updateStrategy={"type": strategy})["spec"]
    apply(kinds.thing("apps/v1", "StatefulSet", "db", spec=spec))
    assert patch(kind="sts/db", **hinted("kube_patch", replicas=0)) == ["updated"]
    assert apply.get("sts", "db")["status"]["replicas"] == 0
    one = hinted("kube_patch", replicas=1)
    assert patch.attempt(kind="sts/db", **one, timeout=0)["cause"] == "object_not_ready"
    node.report("db-0")
    assert patch(kind="sts/db", **one) == ["unchanged"]


def test_a_job_is_scaled_by_its_parallelism(apply, patch, hinted):
    pod = {"spec": {"restartPolicy": "Never", "containers": [kinds.container()]}}
    apply(kinds.thing("batch/v1", "Job", "j", spec={"template": pod, "suspend": True}))
    patch(kind="job/j", **hinted("kube_patch", kind="Job", replicas=4))
    assert apply.get("job", "j")["spec"]["parallelism"] == 4
