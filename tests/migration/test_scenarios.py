"""What users of kubernetes.core do, in Muster's form. Where a hint gives the form, it is run."""

import re

import pytest
import yaml

from lab.process import wait_until
from support import kinds


@pytest.fixture
def hinted(review):
    """The options that the hints for a renamed task spell out."""

    def hinted(module, **options):
        spans = re.findall(r"`([a-z_]+: [^`]+)`", review(module, options)["fix"])
        return {name: value for span in spans for name, value in yaml.safe_load(span).items()}

    return hinted


@pytest.fixture
def patch(apply):
    return apply.with_module("kube_patch")


@pytest.fixture
def delete(apply):
    return apply.with_module("kube_delete")


@pytest.fixture
def ask(apply):
    """Runs kube_info or kube_wait in the test's namespace."""
    return lambda module, **options: apply.with_module(module).attempt(**options)


def labelled(manifest, **labels):
    manifest["metadata"]["labels"] = labels
    return manifest


def names(result):
    return [found["metadata"]["name"] for found in result["resources"]]


def test_objects_come_as_text_a_list_or_a_list_kind_and_go_the_same_way(apply):
    forms = [
        yaml.safe_dump_all([kinds.config_map("a"), kinds.secret("a", pin="1234")]) + "---\n",
        [kinds.config_map("b"), kinds.service("b")],
        {"apiVersion": "v1", "kind": "ConfigMapList", "items": [*map(kinds.config_map, "cd")]},
    ]
    for definition in forms:
        assert apply.thrice(definition=definition) == ["created"] * 2
        assert apply.thrice(definition=definition, state="absent") == ["deleted"] * 2


def test_a_key_or_a_port_that_leaves_the_definition_leaves_the_object(apply):
    ports = [{"name": "http", "port": 80}, {"name": "https", "port": 443}]
    apply(kinds.config_map(a="1", b="2"), kinds.service(ports=ports))
    result = apply.attempt(kinds.config_map(a="1"), kinds.service(ports=ports[1:]), diff=True)
    assert result["diff"]
    assert apply.get("cm", "c")["data"] == {"a": "1"}
    assert [port["port"] for port in apply.get("svc", "svc")["spec"]["ports"]] == [443]


def test_a_second_field_manager_conflicts_until_it_forces(apply, hinted):
    def manager(name, **more):
        return hinted("kube_apply", server_side_apply={"field_manager": name, **more})

    apply(kinds.config_map(a="1"), **manager("one"))
    assert apply.attempt(kinds.config_map(a="2"), **manager("two"))["cause"] == "field_conflict"
    assert apply(kinds.config_map(a="2"), **manager("two", force_conflicts="yes")) == ["updated"]


def test_force_replaces_what_cannot_be_changed(apply, hinted):
    frozen = [kinds.config_map(a=text) | {"immutable": True} for text in "12"]
    apply(frozen[0])
    assert apply(frozen[1], **hinted("kube_apply", force=True)) == ["recreated"]


def test_validation_and_generated_names_are_refused_before_any_write(apply):
    nameless = kinds.config_map() | {"metadata": {"generateName": "c-"}}
    for bad, said in ((kinds.config_map() | {"dta": {}}, "dta"), (nameless, "metadata.name")):
        result = apply.attempt(kinds.config_map("good"), bad)
        assert result["cause"] == "invalid_manifest" and said in result["msg"] + result["fix"]
    assert apply.get("cm", "good") is None


def test_a_partial_definition_is_a_patch_and_never_creates(apply, patch, review):
    apply(kinds.config_map(a="1"))
    partial = kinds.config_map(b="2")
    fix = review("kube_apply", {"state": "patched", "definition": partial})["fix"]
    target = yaml.safe_load(re.search(r"`(\{.*\})`", fix)[1])
    assert patch.thrice(patch=partial, **target) == ["updated"]
    assert apply.get("cm", "c")["data"] == {"a": "1", "b": "2"}
    missing = patch.attempt(kind="cm/none", patch={"data": {"b": "2"}}, timeout=0)
    assert missing["cause"] == "object_missing"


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


def test_a_job_is_scaled_by_its_parallelism(apply, patch, hinted):
    pod = {"spec": {"restartPolicy": "Never", "containers": [kinds.container()]}}
    apply(kinds.thing("batch/v1", "Job", "j", spec={"template": pod, "suspend": True}))
    patch(kind="job/j", **hinted("kube_patch", kind="Job", replicas=4))
    assert apply.get("job", "j")["spec"]["parallelism"] == 4


def test_a_condition_is_waited_for_with_its_status_and_reason(apply, ask, hinted):
    def wait(**condition):
        task = {"definition": paused, "wait": True, "wait_condition": condition}
        return hinted("kube_apply", **task)["kube_wait"]

    paused = kinds.deployment(paused=True)
    apply(paused)
    seen = wait(type="Progressing", status="Unknown", reason="DeploymentPaused")
    assert not ask("kube_wait", **seen).get("failed")
    assert ask("kube_wait", **wait(type="Progressing"), timeout=0)["cause"] == "object_not_ready"


def test_reading_waits_in_a_task_of_its_own(node, ask, hinted):
    selector = {"kind": "Pod", "label_selectors": ["app in (web, db)"]}
    wait = hinted("kube_info", **selector, wait=True)["kube_wait"]
    assert ask("kube_wait", **wait, timeout=0)["cause"] == "object_not_ready"
    node.run(node.pod("web"), node.pod("db"))
    assert not ask("kube_wait", **wait).get("failed")
    assert names(ask("kube_info", **selector)) == ["db", "web"]


def test_deleting_by_label_or_all_and_never_all_by_accident(apply, delete):
    apply(labelled(kinds.secret("a"), old="yes"), kinds.secret("b"), kinds.secret("c"))
    assert delete.attempt(kind="Secret")["cause"] == "invalid_arguments"
    assert delete(kind="Secret", label_selectors=["old"]) == ["deleted"]
    assert delete(kind="Secret", all=True, check_mode=True) == ["deleted"] * 2
    assert delete(kind="Secret", all=True, wait=True) == ["deleted"] * 2


def test_dependents_are_waited_for_or_orphaned(node, patch, delete, ask, hinted):
    node.run(node.pod("kept"), node.pod("lost"))
    orphan = hinted("kube_delete", delete_options={"propagationPolicy": "Orphan"})
    patch(kind="pod/kept", **orphan)
    delete(kind="cm/owner")
    gone = hinted("kube_delete", delete_options={"propagationPolicy": "Foreground"})
    assert not ask("kube_wait", objects=[{"kind": "pod/lost", **gone}]).get("failed")
    assert node.pods() == ["kept"]


def test_taints_are_added_changed_and_removed(node, hinted):
    def taint(*taints, **more):
        assert node(**hinted("kube_node", name="a", taints=taints, **more))["changed"]
        own = [it for it in node.get()["spec"].get("taints", []) if "/" not in it["key"]]
        return sorted(own, key=lambda it: it["key"])

    gpu = {"key": "gpu", "value": "a100", "effect": "NoSchedule"}
    spot = {"key": "spot", "effect": "PreferNoSchedule"}
    assert taint(gpu, spot) == [gpu, spot]
    assert taint(gpu | {"value": "h100"}) == [gpu | {"value": "h100"}, spot]
    assert taint(gpu, state="absent") == [spot]
    assert taint({"key": "spot"}, state="absent") == []


def test_a_node_is_cordoned_drained_and_uncordoned(node, hinted):
    def run(**theirs):
        return node(**hinted("kube_node", name="a", **theirs))

    scratch = [{"name": "scratch", "emptyDir": {}}]
    node.run(node.pod("bare", metadata={"ownerReferences": []}), node.pod("tmp", volumes=scratch))
    assert run(state="cordon")["changed"] and node.is_cordoned()
    assert run(state="drain")["cause"] == "drain_blocked"
    leave = {"force": "yes", "delete_emptydir_data": True, "ignore_daemonsets": True}
    options = hinted("kube_node", name="a", delete_options=leave | {"terminate_grace_period": 0})
    assert node(**options, pod_selectors=["app=bare"])["changed"] and node.pods() == ["tmp"]
    assert run(delete_options=leave | {"disable_eviction": True})["changed"] and not node.pods()
    assert run(state="uncordon")["changed"] and not node.is_cordoned()


def test_impersonation_and_an_access_review(apply, ask, cluster, unique):
    config = cluster.config()
    config["users"][0]["user"] |= {"as": unique, "as-groups": ["readers"]}
    acting = {"kubeconfig": config, "timeout": 0}
    may_list = {"permissions": ["list configmaps"], "stage": "auth", **acting}
    assert ask("kube_wait", **may_list)["cause"] == "forbidden"
    assert unique in ask("kube_info", kind="cm", **acting)["msg"]
    apply(kinds.role("r", kinds.rule("list", "configmaps")), kinds.binding("b", "r", unique))
    wait_until(lambda: not ask("kube_wait", **may_list).get("failed"), "the grant")
    assert "resources" in ask("kube_info", kind="cm", **acting)


def test_a_task_asks_whether_a_kind_is_installed(apply, ask, cluster, unique):
    def info(**options):
        return ask("kube_info", allow_missing_kind=True, timeout=3600, **options)

    apply(kinds.secret())
    for unknown in ({"kind": unique}, {"kind": "Foo", "api_version": f"{unique}.org/v1"}):
        result = info(**unknown)
        assert (result["api_found"], result["resources"]) == (False, [])
    assert info(kind="secret", name="none")["api_found"]
    some = info(kind=f"{unique},secret")
    assert (some["api_found"], names(some)) == (False, ["s"])
    assert "allow_missing_kind" in ask("kube_info", kind=unique, timeout=0)["fix"]
    stranger = {"kubeconfig": cluster.kubeconfig(user=unique), "timeout": 0}
    denied = ask("kube_info", kind="secret", allow_missing_kind=True, **stranger)
    assert denied["cause"] == "forbidden"
