"""kube_apply beside kubectl, oc, controllers and people who edit things."""

import base64
import copy
import json
import subprocess

import pytest

from lab import programs
from lab.process import free_port
from support import kinds
from support.applying import Applier

CREATORS = {
    "apply": ["apply", "-f-"],
    "create": ["create", "-f-"],
    "server-side": ["apply", "--server-side", "-f-"],
}


@pytest.fixture(params=["1.34", "1.23", "1.20"])
def apply(request, core, clusters):
    return Applier(core, clusters(request.param))


def pod_of(apply):
    return apply.get("deployment", "d")["spec"]["template"]["spec"]["containers"][0]


def create(apply, creator, manifest):
    if creator == "muster":
        apply(manifest)
    else:
        apply.kubectl(*CREATORS[creator], stdin=manifest)


@pytest.mark.parametrize("creator", ["muster", *CREATORS])
def test_what_leaves_the_manifest_leaves_the_object(apply, creator):
    env = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]
    first = kinds.deployment(
        replicas=0, pod={"env": env, "livenessProbe": {"httpGet": {"port": 1}}}
    )
    first["metadata"]["labels"] = {"old": "x"}
    create(apply, creator, first)
    assert apply(first) == ["unchanged"]

    pod = {"env": env[:1], "livenessProbe": {"tcpSocket": {"port": 1}}}
    second = kinds.deployment(replicas=0, pod=pod, strategy={"type": "Recreate"})
    assert apply.thrice(second) == ["updated"]
    live = apply.get("deployment", "d")
    assert (live["metadata"].get("labels"), live["spec"]["strategy"]) == (
        None,
        {"type": "Recreate"},
    )
    assert (pod_of(apply)["env"], "httpGet" in pod_of(apply)["livenessProbe"]) == (env[:1], False)

    # And back to kubectl, which prunes what Muster applied and has nothing to warn about.
    third = kinds.deployment(replicas=0, strategy={"type": "Recreate"}, pod={"args": ["x"]})
    assert apply.kubectl("apply", "-f-", stdin=third).stderr == ""
    assert "env" not in pod_of(apply)
    assert apply.thrice(second) == ["updated"]
    assert "args" not in pod_of(apply)


def test_what_oc_created_stays_until_an_apply_has_named_it(core, cluster, tmp_path):
    apply = Applier(core, cluster)
    oc = [programs.oc(), f"--kubeconfig={apply.kubeconfig}", f"--cache-dir={tmp_path}"]
    literals = ["--from-literal=a=1", "--from-literal=b=2"]
    subprocess.run([*oc, "-n", apply.namespace, "create", "configmap", "c", *literals], check=True)
    assert apply.thrice(kinds.config_map(a="1")) == ["unchanged"]
    assert apply.thrice(kinds.config_map(a="1", c="3")) == ["updated"]
    assert apply.thrice(kinds.config_map(c="3")) == ["updated"]
    assert apply.get("configmap", "c")["data"] == {"b": "2", "c": "3"}


@pytest.mark.parametrize("creator", ["muster", "apply"])
def test_a_key_dropped_from_string_data_is_pruned(apply, creator):
    create(apply, creator, kinds.secret(a="1", b="2"))
    assert apply.thrice(kinds.secret(a="1")) == ["updated"]
    assert apply.get("secret", "s")["data"] == {"a": "MQ=="}


@pytest.mark.parametrize("creator", ["muster", "apply"])
def test_drift_is_mended_and_what_others_added_stays(apply, creator):
    manifest = kinds.deployment(pod={"env": [{"name": "A", "value": "1"}]})
    create(apply, creator, manifest)
    apply.kubectl("scale", "deploy/d", "--replicas=0")
    apply.kubectl("label", "deploy/d", "theirs=1")
    apply.kubectl("set", "env", "deploy/d", "THEIRS=1")
    assert apply(manifest) == ["unchanged"]

    apply.kubectl("set", "env", "deploy/d", "A=drifted")
    refused = apply.attempt(manifest, force_conflicts=False)
    assert refused["cause"] == "field_conflict"
    assert "env[0].value (set by kubectl-set)" in refused["msg"]

    assert apply.thrice(manifest) == ["updated"]
    live = apply.get("deployment", "d")
    assert (live["spec"]["replicas"], live["metadata"]["labels"]) == (0, {"theirs": "1"})
    assert [entry["value"] for entry in pod_of(apply)["env"]] == ["1", "1"]


@pytest.mark.parametrize("creator", ["muster", "apply"])
def test_replicas_can_be_handed_to_an_autoscaler(apply, creator):
    create(apply, creator, kinds.deployment(replicas=2))
    apply.kubectl("scale", "deploy/d", "--replicas=0")
    apply(kinds.deployment(pod={"args": ["new"]}), force_conflicts=False)
    assert apply.get("deployment", "d")["spec"]["replicas"] == 0


def test_a_new_order_is_a_change(apply):
    env = [{"name": "A", "value": "1"}, {"name": "B", "value": "$(A)"}]
    apply(kinds.deployment(replicas=0, pod={"env": env[::-1]}))
    assert apply.thrice(kinds.deployment(replicas=0, pod={"env": env})) == ["updated"]
    assert pod_of(apply)["env"] == env


def test_a_removed_key_is_put_back(apply):
    apply(kinds.config_map(a="1", b="2"))
    apply.kubectl("patch", "cm/c", "--type=merge", "-p", '{"data": {"b": null}}')
    assert apply.thrice(kinds.config_map(a="1", b="2")) == ["updated"]


@pytest.mark.parametrize("creator", ["muster", "apply"])
@pytest.mark.parametrize("placeholder", ["", "Cg=="])
def test_an_injected_ca_bundle_survives_an_update(apply, unique, creator, placeholder):
    hook = {"name": "a.ex.test", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
    hook["clientConfig"] = {"url": f"https://127.0.0.1:{free_port()}", "caBundle": placeholder}
    kind = "ValidatingWebhookConfiguration"
    manifest = kinds.thing("admissionregistration.k8s.io/v1", kind, unique, webhooks=[hook])
    create(apply, creator, manifest)
    bundle = base64.b64encode(apply.cluster.ca.cert.read_bytes()).decode()
    patch = [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}]
    apply.kubectl("patch", kind, unique, "--type=json", "-p", json.dumps(patch))
    assert apply(manifest) == ["unchanged"]
    changed = copy.deepcopy(manifest)
    changed["webhooks"][0]["timeoutSeconds"] = 3
    assert apply(changed) + apply(changed) == ["updated", "unchanged"]
    assert apply.get(kind, unique)["webhooks"][0]["clientConfig"]["caBundle"] == bundle


def test_an_object_too_big_for_kubectls_annotation_is_still_pruned(apply):
    many = {f"key-{index}": "x" * 200 for index in range(1500)}
    assert apply(kinds.config_map(small="1")) == ["created"]
    assert apply.thrice(kinds.config_map(**many)) == ["updated"]
    assert "annotations" not in apply.get("configmap", "c")["metadata"]
    assert apply.thrice(kinds.config_map(big="x" * 500_000)) == ["updated"]
    assert list(apply.get("configmap", "c")["data"]) == ["big"]


@pytest.mark.parametrize("creator", ["muster", "create"])
def test_an_entry_that_has_drifted_is_put_back(apply, creator):
    env = [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "db", "key": "host"}}}]
    manifests = [kinds.service(), kinds.deployment(replicas=0, pod={"env": env})]
    for manifest in manifests:
        create(apply, creator, manifest)
    patch = [{"op": "replace", "path": "/spec/ports/0/port", "value": 8080}]
    apply.kubectl("patch", "service/svc", "--type=json", "-p", json.dumps(patch))
    apply.kubectl("set", "env", "deploy/d", "A=drifted")
    assert apply.thrice(*manifests) == ["updated"] * 2
    assert [port["port"] for port in apply.get("service", "svc")["spec"]["ports"]] == [80]
    assert pod_of(apply)["env"] == env


def test_an_account_that_leaves_the_manifest_leaves_the_pods(apply):
    manifest = kinds.deployment(replicas=0)
    manifest["spec"]["template"]["spec"]["serviceAccountName"] = "powerful"
    apply(manifest)
    assert apply.thrice(kinds.deployment(replicas=0)) == ["updated"]
    assert "powerful" not in json.dumps(apply.get("deployment", "d"))


def test_a_pull_secret_that_a_controller_appends_outlasts_ours(apply):
    def pulling(*names):
        return {**kinds.account(), "imagePullSecrets": [{"name": name} for name in names]}

    apply(pulling("old"))
    patch = [{"op": "add", "path": "/imagePullSecrets/-", "value": {"name": "generated"}}]
    apply.kubectl("patch", "sa/a", "--type=json", "-p", json.dumps(patch))
    assert apply(pulling("old")) == ["unchanged"]
    for manifest, left in [(pulling("new"), ["new"]), (kinds.account(), [])]:
        assert apply.thrice(manifest) == ["updated"]
        expected = pulling(*left, "generated")["imagePullSecrets"]
        assert apply.get("sa", "a")["imagePullSecrets"] == expected


def test_a_block_goes_although_something_was_injected_into_it(apply, unique):
    plain = kinds.definition(f"{unique}.test")
    converted = copy.deepcopy(plain)
    hook = {"conversionReviewVersions": ["v1"]}
    hook["clientConfig"] = {"url": f"https://127.0.0.1:{free_port()}"}
    converted["spec"]["conversion"] = {"strategy": "Webhook", "webhook": hook}
    apply(converted)
    bundle = base64.b64encode(apply.cluster.ca.cert.read_bytes()).decode()
    patch = {"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}}}
    name = plain["metadata"]["name"]
    apply.kubectl("patch", "crd", name, "--type=merge", "-p", json.dumps(patch))
    assert apply(plain) + apply(plain) == ["updated", "unchanged"]
    assert apply.get("crd", name)["spec"]["conversion"] == {"strategy": "None"}
