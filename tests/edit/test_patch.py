"""kube_patch, with kubectl as the judge."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import kinds
from support.applying import Applier
from support.balancer import rewriting
from support.gateways import LOSE_THE_ANSWER, every, haproxy_gateway
from support.slices import Slices

POD = "/spec/template/spec"
ENV = [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]
DEPLOYMENT = kinds.deployment(
    replicas=0, pod={"args": ["-v", "1"], "env": ENV, "ports": [{"containerPort": 1}]}
)


def pod(**spec):
    return {"spec": {"template": {"spec": spec}}}


def op(name, path, *value):
    return {"op": name, "path": path, **({"value": value[0]} if value else {})}


PATCHES = {
    "a field": ("strategic", {"spec": {"minReadySeconds": 3, "revisionHistoryLimit": None}}),
    "an item": ("strategic", pod(containers=[{"name": "c", "env": [{"name": "B", "value": "3"}]}])),
    "a directive": (
        "strategic",
        pod(containers=[{"name": "c", "env": [{"name": "A", "$patch": "delete"}]}]),
    ),
    "a quantity": (
        "strategic",
        pod(containers=[{"name": "c", "resources": {"limits": {"cpu": 0.5}}}]),
    ),
    "a whole list": ("merge", pod(containers=[{"name": "d", "image": "y"}])),
    "a removal": ("json", [op("remove", f"{POD}/containers/0/args")]),
    "a flag": ("json", [op("add", f"{POD}/containers/0/args/-", word) for word in ("-v", "2")]),
    "a defaulted item": ("json", [op("add", f"{POD}/containers/0/ports/-", {"containerPort": 2})]),
    "a container": ("json", [op("add", f"{POD}/containers/0", {"name": "first", "image": "y"})]),
    "a missing key": ("json", [op("replace", f"{POD}/nodeSelector", {"a": "b"})]),
    "an item and its field": (
        "json",
        [
            op("add", f"{POD}/containers/0/env/-", {"name": "C"}),
            op("add", f"{POD}/containers/0/env/2/value", "3"),
        ],
    ),
    "a move to the front": (
        "json",
        [op("add", f"{POD}/containers/0/env/0", ENV[1]), op("remove", f"{POD}/containers/0/env/2")],
    ),
    "a tested item": (
        "json",
        [
            op("test", f"{POD}/containers/0/env/0/name", "A"),
            op("remove", f"{POD}/containers/0/env/0"),
        ],
    ),
}


@pytest.mark.parametrize("case", PATCHES)
def test_the_result_is_kubectls_and_a_rerun_is_quiet(apply, patch, case):
    kind, body = PATCHES[case]
    apply(DEPLOYMENT, DEPLOYMENT | {"metadata": {"name": "twin"}})
    apply.kubectl("patch", "deploy/twin", f"--type={kind}", "-p", json.dumps(body))
    stated = {"type": kind} if kind == "merge" else {}
    assert patch.thrice(kind="deploy/d", patch=body, **stated) == ["updated"]
    assert apply.get("deploy", "d")["spec"] == apply.get("deploy", "twin")["spec"]


def test_a_custom_resource_takes_merge_and_json_patches(apply, patch, unique):
    group = f"{unique}.test"
    apply(kinds.definition(group, a="string", b="string"), kinds.foo(group, a="1"))
    foo = {"kind": f"foos.{group}", "name": "f"}
    assert patch.thrice(**foo, patch={"spec": {"b": "2"}}) == ["updated"]
    assert patch.thrice(**foo, patch='[{"op": "remove", "path": "/spec/a"}]') == ["updated"]
    assert apply.get(foo["kind"], "f")["spec"] == {"b": "2"}
    refused = patch.attempt(**foo, patch={"spec": {"b": "3"}}, type="strategic")
    assert refused["cause"] == "invalid_arguments"


def test_an_item_with_fewer_fields_than_another_is_added(apply, patch):
    apply(DEPLOYMENT)
    narrow, wide = {"key": "a", "operator": "Exists"}, {"operator": "Exists"}
    patch(kind="deploy/d", patch=pod(tolerations=[narrow]))
    assert patch.thrice(kind="deploy/d", patch=[op("add", f"{POD}/tolerations/-", wide)]) == [
        "updated"
    ]
    assert apply.get("deploy", "d")["spec"]["template"]["spec"]["tolerations"] == [narrow, wide]


@pytest.mark.parametrize("version", ["1.34", "1.20"])
def test_patches_add_up_and_outlive_an_apply(core, clusters, version):
    apply = Applier(core, clusters(version))
    patch = apply.with_module("kube_patch")
    apply(kinds.config_map(a="1", old="1"))
    patch.thrice(kind="cm/c", labels={"one": 1, "gone": True}, annotations={"note": "a\nb"})
    patch.thrice(kind="cm/c", labels={"gone": None}, patch=[op("add", "/data/b", "2")])
    assert apply.thrice(kinds.config_map(a="9")) == ["updated"]
    live = apply.get("cm", "c")
    assert (live["data"], live["metadata"]["labels"]) == ({"a": "9", "b": "2"}, {"one": "1"})
    assert live["metadata"]["annotations"]["note"] == "a\nb"


def test_concurrent_additions_to_one_list_are_all_kept_once(apply, patch):
    apply(DEPLOYMENT)
    flags = [f"--flag={n}" for n in range(6)]

    def add(flag):
        return patch(kind="deploy/d", patch=[op("add", f"{POD}/containers/0/args/-", flag)])

    with ThreadPoolExecutor(12) as pool:
        actions = [action for [action] in pool.map(add, flags * 2)]
    [container] = apply.get("deploy", "d")["spec"]["template"]["spec"]["containers"]
    assert (sorted(container["args"][2:]), actions.count("updated")) == (flags, len(flags))


def test_a_patch_whose_answer_is_lost_is_made_once(apply, patch, cluster, tmp_path):
    apply(DEPLOYMENT)
    rules = "http-request set-var(txn.write) bool(1) if { method PATCH } !{ urlp(dryRun) -m found }"
    rules += "\n  http-response deny status 502 if { var(txn.write) -m bool } { status 200 }"
    with rewriting(tmp_path, cluster, rules) as url:
        removal = [op("remove", f"{POD}/containers/0/env/0")]
        assert patch(kind="deploy/d", patch=removal, server=url) == ["updated"]
    assert apply.get("deploy", "d")["spec"]["template"]["spec"]["containers"][0]["env"] == ENV[1:]


def test_a_patch_by_position_is_not_repeated_if_another_writer_hides_its_fate(
    apply, cluster, tmp_path
):
    apply(DEPLOYMENT)
    rules = every(1000, "{ method PATCH } !{ query -m sub dryRun }")
    rules += f"{LOSE_THE_ANSWER} if picked\n"
    # After the write, its six copies fail, which makes the task pause.
    rules += (
        "http-request set-var(proc.late) var(proc.late,0),add(1) if { var(proc.count) -m found }\n"
    )
    rules += "http-request return status 502 if { var(proc.late) -m int 2:7 }"
    env = f"{POD}/containers/0/env"
    with haproxy_gateway(tmp_path, cluster, rules) as gateway:
        options = {"kubeconfig": gateway.kubeconfig, "namespace": apply.namespace, "timeout": 60}
        task = Slices("kube_patch", **options, kind="deploy/d", patch=[op("remove", f"{env}/0")])
        task.pause()
        addition = json.dumps([op("add", f"{env}/-", {"name": "Z"})])
        apply.kubectl("patch", "deploy/d", "--type=json", "-p", addition)
        result = task.finish()
    assert (result["cause"], len(result["unconfirmed"])) == ("field_conflict", 1)
    assert result["msg"].endswith("Before this failure: 1 unconfirmed (sent, but not answered).")
    [container] = apply.get("deploy", "d")["spec"]["template"]["spec"]["containers"]
    assert [variable["name"] for variable in container["env"]] == ["B", "Z"]


def test_a_missing_object_is_waited_for_and_never_created(apply, patch):
    task = {"kind": "cm", "name": "c", "labels": {"a": "b"}}
    assert patch.attempt(**task, timeout=0)["cause"] == "object_missing"
    predicted = patch.attempt(**task, check_mode=True)
    assert predicted["changed"] and "Check mode assumes" in predicted["warnings"][0]
    waiting = Slices("kube_patch", kubeconfig=apply.kubeconfig, namespace=apply.namespace, **task)
    assert waiting.pause()["cause"] == "object_missing"
    assert apply.get("cm", "c") is None
    apply(kinds.config_map())
    assert waiting.finish()["changed"]


def test_a_selector_may_match_nothing_once_it_is_patched(apply, patch):
    apply(*(kinds.config_map(name) for name in "abc"))
    apply.kubectl("label", "cm", "a", "b", "stage=old")
    task = {"kind": "cm", "label_selectors": ["stage=old"], "labels": {"stage": "new"}}
    assert (patch(**task), patch(**task)) == (["updated"] * 2, [])


def test_subresources(apply, patch):
    apply(DEPLOYMENT, kinds.service(type="LoadBalancer"))
    assert patch.thrice(kind="deploy/d", subresource="scale", patch={"spec": {"replicas": 1}})
    assert apply.get("deploy", "d")["spec"]["replicas"] == 1
    status = {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}
    dropped = patch.attempt(kind="svc/svc", patch=status)
    assert not dropped["changed"] and "subresource: status" in dropped["warnings"][0]
    task = {"kind": "svc/svc", "patch": status, "subresource": "status"}
    assert "192.0.2.1" in json.dumps(patch.attempt(**task, check_mode=True, diff=True)["diff"])
    assert patch.thrice(**task) == ["updated"]
    assert "no subresource" in patch.attempt(**task | {"subresource": "scale"})["msg"]


def test_the_last_finalizer_is_removed_from_an_object_that_is_being_deleted(apply, patch):
    apply(kinds.config_map() | {"metadata": {"name": "c", "finalizers": ["ex.test/hold"]}})
    apply(kinds.config_map(), state="absent")
    assert patch(kind="cm/c", patch={"metadata": {"finalizers": None}}) == ["updated"]
    assert apply.get("cm", "c") is None


@pytest.mark.parametrize(
    "body",
    [
        {"stringData": {"a": "hunter2-new"}},
        {"data": {"a": "hunter2-new"}},
        {"stringData": {"a": "hunter2-new"}, "immutable": "hunter2"},
        [op("add", "/data/a/b", "hunter2-new")],
        [op("test", "/data/a", "hunter2-new")],
        [op("add", "/data/b", ["hunter2-new"])],
        '{"stringData": {"a": "hunter2-new"',
    ],
    ids=str,
)
def test_no_secret_is_shown(apply, patch, body):
    apply(kinds.secret(a="hunter2-old"))
    shown = json.dumps(patch.attempt(kind="secret/s", patch=body, diff=True))
    assert "hunter2" not in shown and "aHVudGVyMi" not in shown


@pytest.mark.parametrize(
    ("options", "cause", "words"),
    [
        ({}, "invalid_arguments", "Give patch"),
        ({"patch": [op("add", "spec", 1)]}, "invalid_arguments", "patch[0] needs a path"),
        ({"patch": [op("add", "/spec/a/b", 1)]}, "invalid_manifest", "no place /spec/a/b"),
        ({"patch": {"spec": {"replicas": -1}}}, "invalid_manifest", "spec.replicas"),
        ({"patch": [op("test", "/spec/replicas", 7)]}, "field_conflict", "/spec/replicas"),
        ({"labels": {"a": "not valid"}}, "invalid_manifest", "metadata.labels"),
    ],
)
def test_a_bad_patch_says_why(apply, patch, options, cause, words):
    apply(DEPLOYMENT)
    result = patch.attempt(kind="deploy/d", **options)
    assert (result["cause"], words in result["msg"]) == (cause, True), result["msg"]


@pytest.mark.parametrize("serial", [3, 1])
def test_three_masters_remove_an_item_by_position_once(ansible, apply, serial):
    apply(DEPLOYMENT)
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace, "kind": "deploy/d"}
    task["patch"] = [op("remove", f"{POD}/containers/0/env/0")]
    run = ansible.play([{"muster.cluster.kube_patch": task}], ["m1", "m2", "m3"], serial=serial)
    assert len(run.changed()) == 1
    assert apply.get("deploy", "d")["spec"]["template"]["spec"]["containers"][0]["env"] == ENV[1:]


def test_a_kind_that_the_core_group_lacks_is_not_waited_for(core, cluster):
    task = {"kubeconfig": cluster.kubeconfig(), "kind": "Deployment", "name": "d", "timeout": 3600}
    result = core("kube_patch", api_version="v1", patch={"spec": {"replicas": 1}}, **task)
    assert (result["cause"], "leave api_version out" in result["fix"]) == ("api_missing", True)
