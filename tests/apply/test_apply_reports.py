"""A result says what happened, and not less or more."""

import pytest

from support import kinds
from support.balancer import rewriting


@pytest.mark.parametrize(
    ("made", "slip"),
    [
        (kinds.secret(), {"kind": "secret"}),
        (kinds.secret(), {"kind": "Secrets"}),
        (kinds.secret(), {"kind": "Secert"}),
        (kinds.secret(), {"apiVersion": "core/v1"}),
        (kinds.deployment(), {"apiVersion": "app/v1"}),
        (kinds.deployment(), {"apiVersion": "v1"}),
        (kinds.role("r"), {"apiVersion": "rbac.authorization.k8s.com/v1"}),
    ],
    ids=lambda case: "" if "metadata" in case else next(iter(case.values())),
)
def test_a_misspelt_kind_is_not_taken_for_gone(apply, made, slip):
    apply(made)
    result = apply.attempt(made | slip, state="absent")
    assert result["cause"] == "api_missing"
    assert f"apiVersion: {made['apiVersion']} and kind: {made['kind']}" in result["fix"]
    assert apply(made, state="absent") == ["deleted"]
    assert "nothing was deleted" in apply.attempt(made | slip, state="absent")["warnings"][0]


def test_the_kind_of_a_removed_add_on_is_gone_and_its_namesake_stays(apply):
    knative = kinds.service() | {"apiVersion": "serving.knative.dev/v1"}
    assert "warnings" not in apply.attempt(knative, kinds.foo("gone.test"), state="absent")
    apply(kinds.service())
    result = apply.attempt(knative, state="absent")
    assert not result.get("failed") and "If Service" in result["warnings"][0]
    assert apply.get("service", "svc")


def test_an_empty_namespace_sends_no_deletion_to_default(apply, core, cluster, unique):
    victim = kinds.config_map(unique)
    apply(victim, namespace="default")
    unset = victim | {"metadata": {"name": unique, "namespace": None}}
    call = {"kubeconfig": apply.kubeconfig, "namespace": "", "state": "absent", "name": unique}
    results = [
        apply.attempt(victim, namespace="", state="absent"),
        apply.attempt(unset, namespace=None, state="absent"),
        core("kube", resource="cm", **call),
        core("oc_obj", kind="cm", **call),
    ]
    assert [result["cause"] for result in results] == ["invalid_arguments"] * 4
    assert cluster.get("configmap", unique)
    own = kinds.config_map(unique, "default")
    assert apply(own, kinds.space(unique), namespace="", state="absent") == ["deleted", "unchanged"]


@pytest.mark.parametrize("body", ["{}", '{"kind":"Status","status":"Success"}'])
def test_a_proxys_200_is_not_a_write(apply, cluster, tmp_path, body):
    rule = f"http-request return status 200 content-type application/json string '{body}'"
    rule += " if { method PATCH POST } !{ urlp(dryRun) -m found }"
    with rewriting(tmp_path, cluster, rule) as url:
        result = apply.attempt(kinds.config_map(), server=url, timeout=0)
    assert result["failed"] and not result["changed"]


def test_the_servers_warnings_are_shown_once_each(apply):
    space = kinds.space(apply.namespace)
    space["metadata"]["labels"] = {"pod-security.kubernetes.io/warn": "restricted"}
    apply(space)
    for check_mode in (True, False):
        result = apply.attempt(kinds.deployment("a"), kinds.deployment("b"), check_mode=check_mode)
        [warning] = result["warnings"]
        assert "would violate PodSecurity" in warning


def test_a_claim_that_waits_for_its_first_pod_is_not_waited_for(apply, unique):
    def claim(name, mode):
        storage = {"provisioner": "example.test/disk", "volumeBindingMode": mode}
        spec = kinds.claim()["spec"] | {"storageClassName": f"{unique}-{name}"}
        return (
            kinds.thing("storage.k8s.io/v1", "StorageClass", f"{unique}-{name}", **storage),
            kinds.thing("v1", "PersistentVolumeClaim", name, spec=spec),
        )

    objects = [*claim("later", "WaitForFirstConsumer"), *claim("now", "Immediate")]
    result = apply.attempt(*objects, wait=True, timeout=1)
    assert [entry["name"] for entry in result["waiting_for"]] == ["now"]
