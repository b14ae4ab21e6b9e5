"""What `recreate` must not delete, and what a policy's denial must not show."""

import base64
import json
import time

import pytest

from support import kinds

ADMISSION = "admissionregistration.k8s.io/v1"


@pytest.fixture
def deny(apply):
    """`deny(message)` has a policy refuse every change to a Secret, in the words of that CEL."""
    name, scope = apply.namespace, {"kubernetes.io/metadata.name": apply.namespace}

    def install(message, action="Deny"):
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"]}
        policy = {
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": scope},
                "resourceRules": [{**rule, "operations": ["UPDATE", "DELETE"]}],
            },
            "validations": [
                {"expression": "has(oldObject.metadata.labels)", "messageExpression": message}
            ],
        }
        binding = {"policyName": name, "validationActions": [action]}
        apply(
            kinds.thing(ADMISSION, "ValidatingAdmissionPolicy", name, spec=policy),
            kinds.thing(ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=binding),
        )
        probe = ["annotate", "secret/s", "a=1", "--dry-run=server"]
        while name not in apply.kubectl(*probe, check=False).stderr:
            time.sleep(0.2)

    yield install
    apply.kubectl("delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", name)


def uid(apply, kind, name):
    return apply.get(kind, name)["metadata"]["uid"]


def test_a_policys_words_do_not_get_a_secret_deleted(apply, deny):
    apply(kinds.secret(a="1"))
    deny("'data: Forbidden: field is immutable and cannot be changed'")
    result = apply.attempt(kinds.secret(a="2"), recreate=True)
    assert result["cause"] == "invalid_manifest"
    assert "cannot be changed" in result["msg"]
    assert "delete" not in {event["verb"] for event in apply.cluster.requests(apply.namespace)}


@pytest.mark.parametrize("state", ["present", "absent"])
def test_a_denial_does_not_show_the_live_secret(apply, deny, state):
    apply.kubectl("create", "secret", "generic", "s", "--from-literal=old=live-s3cret")
    deny("'it was ' + string(oldObject.data.old) + '!'")
    result = apply.attempt(kinds.secret(new="1"), state=state)
    assert "it was <hidden>!" in result["msg"]
    for form in ("s3cret", base64.b64encode(b"live-s3cret").decode()):
        assert form not in json.dumps(result)


def test_a_policys_warning_does_not_show_a_secret(apply, deny):
    apply(kinds.secret(a="live-s3cret"))
    deny("string(oldObject.data.a) + ' becomes ' + string(object.data.a)", action="Warn")
    for check_mode in (True, False):
        result = apply.attempt(kinds.secret(a="new-s3cret"), check_mode=check_mode)
        [warning] = result["warnings"]
        assert warning.endswith(": <hidden> becomes <hidden>")


@pytest.fixture
def group(apply, unique):
    """That of a kind with a rule of each sort."""
    definition = kinds.definition(f"{unique}.test", bare="integer", told="integer", size="integer")
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    rules = {
        "bare": {"rule": "self == oldSelf"},
        "told": {"rule": "self == oldSelf", "message": "is set for good"},
        "size": {"rule": "self >= oldSelf", "message": "may only grow"},
    }
    for field, rule in rules.items():
        schema["properties"]["spec"]["properties"][field]["x-kubernetes-validations"] = [rule]
    apply(definition)
    yield f"{unique}.test"
    apply(definition, state="absent")


def test_a_definitions_rule_counts_if_it_demands_sameness(apply, group):
    spec = {"bare": 2, "told": 2, "size": 2}
    apply(kinds.foo(group, **spec))
    for field in ("bare", "told"):
        spec[field] = 1
        refused = apply.attempt(kinds.foo(group, **spec))
        assert refused["cause"] == "immutable_field"
        assert "recreate: true" in refused["fix"]
        assert apply(kinds.foo(group, **spec), recreate=True) == ["recreated"]
    shrunk = apply.attempt(kinds.foo(group, **{**spec, "size": 1}), recreate=True)
    assert shrunk["cause"] == "invalid_manifest"


def owned(manifest, apply, owner):
    name = owner["metadata"]["name"]
    resource = f"foos.{owner['apiVersion'].split('/')[0]}" if owner["kind"] == "Foo" else None
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": name, "uid": uid(apply, resource or owner["kind"], name)}
    return {**manifest, "metadata": {**manifest["metadata"], "ownerReferences": [reference]}}


def test_what_owns_a_claim_through_another_object_is_spared(apply, group):
    apply(kinds.foo(group, bare=1), kinds.foo(group, "unrelated", bare=1))
    apply(owned(kinds.config_map(), apply, kinds.foo(group)))
    apply(owned(kinds.claim(), apply, kinds.config_map()))
    for check_mode in (True, False):
        result = apply.attempt(kinds.foo(group, bare=2), recreate=True, check_mode=check_mode)
        assert (result["cause"], result["objects"]) == ("immutable_field", [])
        assert f"PersistentVolumeClaim {apply.namespace}/data" in result["fix"]
    assert apply(kinds.foo(group, "unrelated", bare=2), recreate=True) == ["recreated"]


def test_what_owns_the_namespace_of_a_claim_is_spared(apply, unique):
    def storage_class(provisioner):
        return kinds.thing("storage.k8s.io/v1", "StorageClass", unique, provisioner=provisioner)

    apply(storage_class("a.test/a"), kinds.claim())
    apply(owned(kinds.space(apply.namespace), apply, storage_class("")))
    result = apply.attempt(storage_class("a.test/b"), recreate=True)
    apply(storage_class(""), state="absent")
    assert "PersistentVolumeClaim" in result["fix"]


def test_a_user_who_may_not_look_for_claims_recreates_nothing(apply, unique):
    apply(kinds.role("r", kinds.rule("*", "secrets")), kinds.binding("b", "r", user=unique))
    apply(kinds.secret(a="1"))
    retyped = {**kinds.secret(a="1"), "type": "example.test/other"}
    result = apply.attempt(retyped, recreate=True, kubeconfig=apply.cluster.kubeconfig(user=unique))
    assert (result["cause"], result["objects"]) == ("forbidden", [])
    assert "persistentvolumeclaims" in result["msg"]


def test_what_a_recreation_loses_is_listed_and_warned_of(apply):
    apply.kubectl("create", "-f-", stdin=kinds.config_map(a="1", b="2") | {"immutable": True})
    for check_mode in (True, False):
        result = apply.attempt(kinds.config_map(a="9"), recreate=True, check_mode=check_mode)
        [entry], [warning] = result["objects"], result["warnings"]
        assert (entry["action"], entry["removed"]) == ("recreated", [".data.b", ".immutable"])
        assert "drops what no apply named: .data.b, .immutable" in warning


def test_what_owns_the_definition_of_a_claims_owner_is_spared(apply, group, unique):
    def storage_class(provisioner):
        return kinds.thing("storage.k8s.io/v1", "StorageClass", unique, provisioner=provisioner)

    apply(storage_class("a.test/a"), kinds.foo(group))
    apply(owned(kinds.claim(), apply, kinds.foo(group)))
    owners = owned(kinds.definition(group), apply, storage_class(""))["metadata"]
    apply.kubectl("patch", "crd", f"foos.{group}", "-p", json.dumps({"metadata": owners}))
    result = apply.attempt(storage_class("a.test/b"), recreate=True)
    apply(storage_class(""), state="absent")
    assert "PersistentVolumeClaim" in result["fix"]


def test_a_service_is_not_deleted_for_an_address_that_another_has(apply):
    apply(kinds.service("a"), kinds.service("b"))
    taken, before = apply.get("svc", "b")["spec"]["clusterIP"], uid(apply, "svc", "a")
    result = apply.attempt(kinds.service("a", clusterIP=taken), recreate=True)
    assert f"already allocated, to Service {apply.namespace}/b" in result["msg"]
    assert uid(apply, "svc", "a") == before


def test_a_user_does_not_delete_the_binding_that_lets_them_create_it(apply, unique):
    everything = kinds.rule("*", "*", group="*")
    apply(*(kinds.role(name, everything) for name in "ab"), kinds.binding("own", "a", user=unique))
    task = {"recreate": True, "kubeconfig": apply.cluster.kubeconfig(user=unique)}
    result = apply.attempt(kinds.binding("own", "b", user=unique), **task)
    assert (result["cause"], result["objects"]) == ("immutable_field", [])


def test_a_replacement_is_checked_again_after_the_tasks_earlier_writes(apply):
    def pod(**spec):
        return kinds.thing("v1", "Pod", "p", spec={"containers": [kinds.container()], **spec})

    apply(kinds.account("default"), pod())
    before, strict = uid(apply, "pod", "p"), kinds.space(apply.namespace)
    strict["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "baseline"}
    assert apply.attempt(strict, pod(hostPID=True), recreate=True)["cause"] == "forbidden"
    assert uid(apply, "pod", "p") == before
