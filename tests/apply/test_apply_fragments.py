"""Manifests that are only a part of an object: what stays, what is listed and what is warned of."""

import base64
import json

import pytest

from lab import programs
from support import kinds
from support.applying import Applier
from support.histories import LAST_APPLIED
from support.manifests import encoded

LITERALS = "secret generic s --from-literal=a=1 --from-literal=b=2"


@pytest.fixture(params=["1.34", "1.20"])
def anywhere(request, core, clusters):
    return Applier(core, clusters(request.param))


def labelled(manifest, **labels):
    return {**manifest, "metadata": {**manifest["metadata"], "labels": labels}}


def label(kind="Secret", name="s"):
    return labelled(kinds.thing("v1", kind, name), team="shop")


def line(apply, rest, **options):
    cmd = f"{programs.kubectl()} create {rest}"
    usual = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace}
    result = apply.core("kube_create", cmd=cmd, **usual, **options)
    assert not result.get("failed"), result["msg"]
    return result["objects"][0]


def as_the_first_release(apply):
    """0.1.0 stored this for a kube_create line, and for a kube_apply."""
    record = kinds.thing("v1", "Secret", "s", apply.namespace, data={"a": "", "b": ""})
    stored = kinds.thing("v1", "Secret", "s", data=encoded({"a": "1", "b": "2"}))
    stored["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(record) + "\n"}
    apply.kubectl("apply", "--server-side", "--field-manager=muster", "-f-", stdin=stored)


MAKERS = {
    "kubectl create": lambda apply: apply.kubectl("create", *LITERALS.split()),
    "kube_create": lambda apply: line(apply, LITERALS),
    "state: created": lambda apply: apply(kinds.secret(a="1", b="2"), state="created"),
    "a drop-in": lambda apply: apply.kubectl("create", *LITERALS.split(), "--field-manager=muster"),
    "0.1.0": as_the_first_release,
}


def keys(apply):
    return "".join(apply.get("secret", "s").get("data", {}))


def outcome(apply, manifest, **options):
    """What is removed and warned of, which check mode must predict."""
    results = [apply.attempt(manifest, check_mode=mode, **options) for mode in (True, False)]
    assert not results[1].get("failed"), results[1]["msg"]
    predicted, real = ((it["objects"][0].get("removed"), it.get("warnings")) for it in results)
    assert predicted == real
    return real


@pytest.mark.parametrize("maker", MAKERS)
def test_a_label_does_not_empty_a_secret(anywhere, maker):
    MAKERS[maker](anywhere)
    assert anywhere.thrice(label()) == ["updated"]
    assert anywhere.thrice(labelled(label(), team="other")) == ["updated"]
    assert keys(anywhere) == "ab"


@pytest.mark.parametrize("maker", ["kubectl create", "kube_create", "0.1.0"])
@pytest.mark.parametrize("is_labelled", [False, True])
def test_a_key_that_left_a_line_is_removed(apply, maker, is_labelled):
    MAKERS[maker](apply)
    if is_labelled:
        apply(label())
    start = "secret generic s --from-literal=c=3"
    assert line(apply, f"{start} --from-literal=a=1", update=True)["removed"] == [".data.b"]
    assert line(apply, start, update=True)["removed"] == [".data.a"]
    assert line(apply, start, update=True)["action"] == "unchanged"
    assert ("labels" in apply.get("secret", "s")["metadata"]) == is_labelled
    apply(label())
    assert keys(apply) == "c"


def test_a_key_that_left_a_manifest_of_the_first_release_is_removed(apply):
    as_the_first_release(apply)
    assert apply(kinds.secret(a="1", b="2")) == ["unchanged"]
    assert outcome(apply, kinds.secret(a="1")) == ([".data.b"], None)


def test_a_label_does_not_uncordon_a_node_and_a_lost_taint_is_warned_of(apply, unique):
    node = kinds.thing("v1", "Node", unique)
    apply(node)
    try:
        apply.kubectl("cordon", unique)
        apply.kubectl("taint", "node", unique, "theirs:NoSchedule")
        assert outcome(apply, label("Node", unique)) == (None, None)
        tainted = {
            **label("Node", unique),
            "spec": {"taints": [{"key": "a", "effect": "NoSchedule"}]},
        }
        removed, [warning] = outcome(apply, tainted)
        assert removed == ['.spec.taints[key="theirs"]']
        assert "theirs:NoSchedule" in warning
        assert apply(tainted) == ["unchanged"]
        assert apply.get("node", unique)["spec"]["unschedulable"]
    finally:
        apply(node, state="absent")


def test_stripping_all_that_was_applied_is_listed_and_warned_of(apply):
    role = kinds.role("r", kinds.rule("get", "pods"))
    space = kinds.space(apply.namespace)
    cases = [
        (kinds.secret(pin="s3cret"), label(), ".data.pin", "data"),
        (role, {**label("Role", "r"), "apiVersion": role["apiVersion"]}, ".rules", "rules"),
        (kinds.config_map(a="1"), kinds.config_map(b="2"), ".data.a", "data"),
        (labelled(space, team="shop"), space, ".metadata.labels.team", "labels"),
    ]
    for whole, fragment, path, what in cases:
        assert outcome(apply, whole) == (None, None)
        removed, [warning] = outcome(apply, fragment)
        assert removed == [path]
        assert warning.startswith(whole["kind"])
        assert f"all of its {what}" in warning


def test_a_label_is_added_where_the_rest_cannot_be_removed_and_kubectl_would_not_try(apply):
    apply.kubectl("apply", "--server-side", "-f-", stdin=kinds.service())
    assert apply.thrice(label("Service", "svc")) == ["updated"]
    assert apply.get("service", "svc")["spec"]["ports"]


def test_rules_that_replace_all_the_others_are_warned_of(apply):
    apply.kubectl("create", "role", "r", "--verb=get", "--resource=pods")
    assert outcome(apply, kinds.role("r", kinds.rule("list", "pods")))[1] is None
    [warning] = outcome(apply, kinds.role("r", kinds.rule("list", "services")))[1]
    assert "replaces all of its rules" in warning


def test_two_managers_each_own_a_part(anywhere):
    one, other = {"field_manager": "one"}, {"field_manager": "the other/2"}
    assert anywhere.thrice(kinds.secret(a="1", z="0"), **one) == ["created"]
    assert anywhere.thrice(kinds.secret(b="2", z="0"), **other) == ["updated"]
    assert anywhere.thrice(kinds.secret(c="3")) == ["updated"]
    assert anywhere(kinds.secret(a="1", z="0"), **one) == ["unchanged"]
    assert anywhere(kinds.secret(b="2", z="0"), **other) == ["unchanged"]
    assert outcome(anywhere, kinds.secret(d="4"), **one) == ([".data.a"], None)
    assert outcome(anywhere, label(), **other) == ([".data.b", ".data.z"], None)
    assert keys(anywhere) == "cd"
    metadata = anywhere.get("secret", "s")["metadata"]
    assert "one" in {entry["manager"] for entry in metadata["managedFields"]}
    assert base64.b64encode(b"4").decode() not in json.dumps(metadata)


def test_two_managers_share_a_map_that_the_server_replaces_whole(anywhere):
    for manager in ("one", "other"):
        anywhere.thrice(kinds.service(selector={manager: "1"}), field_manager=manager)
    assert anywhere.thrice(kinds.service(selector={"new": "1"}), field_manager="one") == ["updated"]
    assert anywhere.get("service", "svc")["spec"]["selector"] == {"new": "1", "other": "1"}


@pytest.mark.parametrize("name", ["", "x" * 129, "a\tb", "kubectl"])
def test_a_managers_name_is_checked_first(apply, name):
    result = apply.attempt(kinds.config_map(), field_manager=name)
    assert result["cause"] == "invalid_arguments"
    assert result["msg"].startswith("field_manager: ")


def test_a_status_that_is_dropped_gets_a_word_unless_it_says_nothing(apply):
    assert outcome(apply, {**kinds.service("generated"), "status": {"loadBalancer": {}}})[1] is None
    hopeful = {**kinds.service(), "status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}
    for _ in ("created", "unchanged"):
        [warning] = outcome(apply, hopeful)[1]
        assert "its status is not written" in warning


def test_a_map_of_a_custom_resource_can_be_emptied(apply, unique):
    group = f"{unique}.test"
    definition = kinds.definition(group)
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema
    apply(definition, kinds.foo(group, kept={"a": 1}, outer={"inner": {"a": 1}}))
    assert apply.thrice(kinds.foo(group, kept={}, outer={})) == ["updated"]
    assert apply.get(f"foos.{group}", "f")["spec"] == {"kept": {}, "outer": {}}


def test_a_block_that_is_emptied_is_written_once(apply):
    apply(kinds.deployment(replicas=0, pod={"securityContext": {"runAsUser": 1}}))
    assert apply.thrice(kinds.deployment(replicas=0, pod={"securityContext": {}})) == ["updated"]


def test_a_pod_that_cannot_lose_its_account_gets_the_rest(apply):
    def pod(image, **spec):
        return kinds.thing(
            "v1", "Pod", "p", spec={"containers": [kinds.container(image=image)], **spec}
        )

    apply(kinds.account("a"), pod("one", serviceAccountName="a"))
    assert "keeps the service account a" in apply.attempt(pod("two"))["warnings"][0]
    assert apply.get("pod", "p")["spec"]["containers"][0]["image"] == "two"
    assert apply(pod("two")) == ["unchanged"]
