"""Corners of `kubectl apply` that the seeded histories do not reach."""

import copy
import json

import pytest

from support import kinds


def with_pod(**fields):
    deployment = kinds.deployment(replicas=0)
    deployment["spec"]["template"]["spec"] |= fields
    return deployment


def with_env(*names):
    return kinds.deployment(replicas=0, pod={"env": [{"name": n, "value": n} for n in names]})


def twin(manifest):
    return manifest | {"metadata": manifest["metadata"] | {"name": "twin"}}


SERVER_SIDE, HELM = ["apply", "--server-side"], ["create", "--field-manager=helm"]
CASES = {
    "a new variable": (HELM, with_env("URL"), with_env("HOST")),
    "new and known variables": (HELM, with_env("A", "X", "B", "Y"), with_env("A", "N", "B", "M")),
    "a new init container": (
        HELM,
        with_pod(initContainers=[{"name": "theirs", "image": "x"}]),
        with_pod(initContainers=[{"name": "ours", "image": "x"}]),
    ),
    "a type that is left out": (
        SERVER_SIDE,
        kinds.secret(a="1") | {"type": "ex.test/a"},
        kinds.secret(a="2"),
    ),
    "a selector that is left out": (
        SERVER_SIDE,
        with_pod(),
        kinds.thing("apps/v1", "Deployment", "d", spec={"minReadySeconds": 3}),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_result_is_kubectls(apply, case):
    maker, first, then = CASES[case]
    for manifest in (first, twin(first)):
        apply.kubectl(*maker, "-f-", stdin=manifest)
    apply.kubectl("apply", "-f-", stdin=twin(then))
    assert apply.thrice(then) == ["updated"]
    ours, theirs = (apply.get(then["kind"], name) for name in (then["metadata"]["name"], "twin"))
    for field in ("spec", "data", "type"):
        assert ours.get(field) == theirs.get(field)


def test_what_others_added_goes_with_its_block_if_it_is_not_valid_alone(apply):
    mounted = kinds.deployment(replicas=0, pod={"volumeMounts": [{"name": "v", "mountPath": "/a"}]})
    mounted["spec"]["template"]["spec"]["volumes"] = [{"name": "v", "emptyDir": {}}]
    apply(mounted)
    drift = {"containers": [{"name": "c", "volumeMounts": [{"name": "v", "mountPath": "/b"}]}]}
    apply.kubectl("patch", "deploy/d", "-p", json.dumps({"spec": {"template": {"spec": drift}}}))
    assert apply.thrice(with_pod()) == ["updated"]

    part = {"template": {"spec": {"containers": [{"name": "c", "env": [{"name": "A"}]}]}}}
    apply(kinds.thing("apps/v1", "Deployment", "d", spec=part), field_manager="part")
    assert apply.thrice(with_pod(containers=[{"name": "renamed", "image": "x"}])) == ["updated"]


def test_a_job_with_an_empty_template_metadata_is_unchanged_by_its_own_manifest(apply):
    pod = {"restartPolicy": "Never", "containers": [kinds.container()]}
    job = kinds.thing("batch/v1", "Job", "j", spec={"template": {"metadata": {}, "spec": pod}})
    apply.kubectl(*SERVER_SIDE, "-f-", stdin=job)
    assert apply(job, recreate=True) == ["unchanged"]
    task = {"cmd": "kubectl create job line --image=x", "update": True}
    assert apply.with_module("kube_create").thrice(**task) == ["created"]


def test_an_account_changes_under_its_older_name(apply):
    apply(with_pod(serviceAccount="a"))
    assert apply.thrice(with_pod(serviceAccount="b")) == ["updated"]
    assert apply.get("deploy", "d")["spec"]["template"]["spec"]["serviceAccountName"] == "b"


def test_an_apply_takes_its_finalizer_off_an_object_that_is_being_deleted(apply):
    apply(kinds.config_map() | {"metadata": {"name": "c", "finalizers": ["ex.test/hold"]}})
    apply(kinds.config_map(), state="absent")
    assert "being deleted" in apply.attempt(kinds.config_map())["warnings"][0]
    assert apply.get("cm", "c") is None


def test_an_object_in_a_version_that_the_task_adds_is_predicted_as_updated(apply, unique):
    definition, foo = kinds.definition(f"{unique}.test", a="string"), kinds.foo(f"{unique}.test")
    apply(definition, foo)
    newer = copy.deepcopy(definition)
    versions = newer["spec"]["versions"]
    versions.append(versions[0] | {"name": "v2", "storage": False})
    moved = foo | {"apiVersion": f"{unique}.test/v2", "spec": {"a": "1"}}
    assert apply.thrice(newer, moved) == ["updated", "updated"]
    apply(definition, state="absent")


def test_a_field_manager_adds_its_taint_to_the_others(apply, unique):
    def node(key):
        spec = {"taints": [{"key": key, "effect": "NoSchedule"}]}
        return kinds.thing("v1", "Node", unique, spec=spec)

    apply.kubectl("create", "-f-", stdin=node("theirs"))
    apply(node("old"), field_manager="part")
    apply.thrice(node("new"), field_manager="part")
    keys = {taint["key"] for taint in apply.get("node", unique)["spec"]["taints"]}
    apply(node("new"), state="absent")
    assert keys & {"theirs", "old", "new"} == {"theirs", "new"}


def test_a_line_leaves_the_labels_of_a_manifest(apply):
    for name, state in [("a", "present"), ("b", "created")]:
        apply(
            kinds.config_map(k="1") | {"metadata": {"name": name, "labels": {"l": "1"}}},
            state=state,
        )
        line = f"kubectl create configmap {name} --from-literal=k=2"
        assert apply.with_module("kube_create")(cmd=line, update=True) == ["updated"]
        assert apply.get("cm", name)["metadata"]["labels"] == {"l": "1"}


def test_a_null_namespace_sends_no_deletion_to_default(ansible, cluster, unique):
    cluster.kubectl("create", "configmap", unique)
    usual = {"kubeconfig": cluster.kubeconfig(), "namespace": None, "state": "absent"}
    tasks = [
        {"muster.cluster.kube_apply": usual | {"definition": kinds.config_map(unique)}},
        {"muster.cluster.kube": usual | {"resource": "cm", "name": unique}},
    ]
    run = ansible.play([task | {"ignore_errors": True} for task in tasks], ["m1"])
    assert [event["result"]["cause"] for event in run.events] == ["invalid_arguments"] * 2
    cluster.kubectl("delete", "configmap", unique)


def drift(apply, manifest, **spec):
    name = f"{manifest['kind']}/{manifest['metadata']['name']}"
    apply.kubectl("patch", name, "--type=merge", "-p", json.dumps({"spec": spec}))


@pytest.mark.parametrize("selector", [{}, {"matchLabels": {"a": "b"}}], ids=str)
@pytest.mark.parametrize(
    ("version", "kind", "field"),
    [
        ("policy/v1", "PodDisruptionBudget", "selector"),
        ("networking.k8s.io/v1", "NetworkPolicy", "podSelector"),
    ],
)
def test_a_policy_that_was_narrowed_is_put_back(apply, version, kind, field, selector):
    policy = kinds.thing(version, kind, "p", spec={field: selector})
    apply(policy)
    drift(apply, policy, **{field: {"matchLabels": {"z": "z"}}})
    assert apply.attempt(policy, force_conflicts=False)["cause"] == "field_conflict"
    assert apply.thrice(policy) == ["updated"]
    assert apply.get(kind, "p")["spec"][field] == selector


def test_a_custom_resources_atomic_maps_and_emptied_lists(apply, unique):
    group, text = f"{unique}.test", {"type": "string"}
    granular = {"type": "object", "additionalProperties": text}
    atomic = granular | {"x-kubernetes-map-type": "atomic"}
    item = {"type": "object", "required": ["name"], "properties": {"name": text}}
    keys = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    definition = kinds.definition(group)
    schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    schema["properties"]["spec"]["properties"] = {
        "granular": granular,
        "atomic": atomic,
        "ref": atomic,
        "keyed": {"type": "array", "items": item, **keys},
        "set": {"type": "array", "items": text, "x-kubernetes-list-type": "set"},
    }
    maps = {name: {"a": "1"} for name in ("granular", "atomic")} | {"ref": {"name": "a"}}
    apply(definition, kinds.foo(group, **maps, keyed=[{"name": "a"}], set=["a"]))
    foo = kinds.foo(group, **maps, keyed=[], set=[])
    assert apply.thrice(foo) == ["updated"]
    assert apply.get(f"foos.{group}", "f")["spec"] == foo["spec"]

    drift(apply, foo | {"kind": f"foos.{group}"}, **{name: {"z": "z"} for name in maps})
    assert apply.thrice(foo) == ["updated"]
    spec = apply.get(f"foos.{group}", "f")["spec"]
    assert [name for name in maps if "z" in spec[name]] == ["granular", "ref"]
    apply(definition, state="absent")
