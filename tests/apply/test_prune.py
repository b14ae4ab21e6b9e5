"""`prune`: what a set deletes, what it never does, and what it stores."""

import json
import os
import subprocess
import time

import pytest
import yaml

from lab import programs
from support import kinds
from support.applying import Applier
from support.slices import Slices

PREFIX = "applyset.kubernetes.io/"
KEPT = kinds.config_map("kept")


def done(result):
    assert not result.get("failed"), result["msg"]
    return [(it["action"], it["name"]) for it in result["objects"] if it["action"] != "unchanged"]


def names(apply, kind="cm"):
    listed = apply.kubectl("get", kind, "-oname").stdout.split()
    return {name.split("/")[1] for name in listed} - {"kube-root-ca.crt"}


def recorded(apply, key="contains-group-kinds"):
    return apply.get("secret", "set")["metadata"]["annotations"][PREFIX + key]


@pytest.mark.parametrize("version", ["1.34", "1.20"])
def test_what_left_the_input_goes_last_and_in_reverse_order(core, clusters, version, unique):
    apply, other = Applier(core, clusters(version)), Applier(core, clusters(version))
    old = [kinds.role(unique, kind="ClusterRole"), kinds.config_map("far", other.namespace)]
    apply.thrice(KEPT, *old, kinds.deployment(replicas=0), prune="set")
    assert recorded(apply, "additional-namespaces") == other.namespace
    expected = [("created", "new"), ("deleted", "d"), ("deleted", "far"), ("deleted", unique)]
    for check_mode in (True, False):
        task = {"prune": "set", "check_mode": check_mode, "diff": True}
        result = apply.attempt(KEPT, kinds.config_map("new"), **task)
        assert done(result) == expected
        assert [diff["after"] == "" for diff in result["diff"]] == [False, True, True, True]
        assert names(other) == ({"far"} if check_mode else set())
    assert (recorded(apply), recorded(apply, "additional-namespaces")) == ("ConfigMap", "")
    assert set(apply.thrice(KEPT, kinds.config_map("new"), prune="set")) == {"unchanged"}


@pytest.mark.parametrize("parent", ["set", "configmap/set"])
def test_the_record_is_the_one_that_kubectl_writes(apply, parent):
    objects = [KEPT, kinds.deployment(replicas=0)]
    command = [programs.kubectl(), "--kubeconfig", apply.kubeconfig, "-n", apply.namespace]
    subprocess.run(
        [*command, "apply", "--prune", f"--applyset={parent}", "-f-"],
        input="".join(map(json.dumps, objects)).encode(),
        env=os.environ | {"KUBECTL_APPLYSET": "true"},
        check=True,
    )
    kind = "configmap" if "/" in parent else "secret"
    theirs, label = (
        apply.get(kind, "set")["metadata"],
        apply.get("cm", "kept")["metadata"]["labels"],
    )
    assert "another tool" in apply.attempt(*objects, prune=parent)["msg"]
    apply.kubectl("delete", f"{kind}/set", "cm/kept", "deploy/d")
    apply(*objects, prune=parent)
    ours = apply.get(kind, "set")["metadata"]
    assert ours["annotations"].pop(PREFIX + "tooling").startswith("muster/v")
    assert ours["annotations"].items() <= theirs["annotations"].items()
    assert (ours["labels"], apply.get("cm", "kept")["metadata"]["labels"]) == (
        theirs["labels"],
        label,
    )


def test_only_what_this_set_applied_is_pruned(apply):
    apply(KEPT, kinds.config_map("moves"), kinds.config_map("leaves"), prune="set")
    assert "another set" in apply.attempt(kinds.config_map("moves"), prune="other")["warnings"][0]
    assert "warnings" not in apply.attempt(kinds.config_map("leaves"))
    copy = kinds.config_map("copy")
    copy["metadata"]["labels"] = apply.get("cm", "kept")["metadata"]["labels"]
    apply.kubectl("apply", "-f-", stdin=copy)
    result = apply.attempt(KEPT, prune="set")
    assert (done(result), "not from Muster" in result["warnings"][0]) == ([], True)
    apply(KEPT, kinds.config_map("moves"), prune="set", state="absent")
    assert names(apply) == {"moves", "leaves", "copy"}


def test_an_object_that_changes_sets_during_the_task_stays(apply):
    apply(KEPT, kinds.config_map("old"), prune="set")
    usual = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace, "timeout": 60}
    task = Slices("kube_apply", **usual, definition=KEPT, prune="set")
    task.next(read_only=True)
    assert task.reply["needs_lock"]
    apply(kinds.config_map("old"), prune="other")
    assert (done(task.finish(locked=True)), names(apply)) == ([], {"kept", "old"})


def test_nothing_is_pruned_after_a_failure_or_for_an_empty_input(apply):
    apply(KEPT, prune="set")
    assert "Nothing is pruned" in apply.attempt(definition="# none", prune="set")["warnings"][0]
    assert apply.attempt(kinds.config_map("Bad_Name"), prune="set")["failed"]
    assert apply.attempt(kinds.secret(), src="/no/such.yaml", prune="set")["failed"]
    unready = apply.attempt(kinds.deployment(), prune="set", wait=True, timeout=1)
    assert (unready["cause"], names(apply)) == ("object_not_ready", {"kept"})
    # That run was cut off after it had written, and the next one knows of both.
    expected = [("created", "s"), ("deleted", "d"), ("deleted", "kept")]
    assert done(apply.attempt(kinds.secret(), prune="set")) == expected


def test_nothing_is_pruned_while_a_link_in_the_tree_leads_nowhere(apply, tmp_path):
    apply(KEPT, kinds.config_map("linked"), prune="set")
    (tmp_path / "kept.json").write_text(json.dumps(KEPT))
    (tmp_path / "shared").symlink_to("moved")
    task = {"src": str(tmp_path), "recursive": True, "prune": "set"}
    assert done(apply.attempt(**task)) == []
    (tmp_path / "shared").unlink()
    assert done(apply.attempt(**task)) == [("deleted", "linked")]


def test_forgetting_recursive_prunes_nothing(apply, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "kept.json").write_text(json.dumps(KEPT))
    (tmp_path / "sub/deep.json").write_text(json.dumps(kinds.config_map("deep")))
    task = {"src": str(tmp_path), "prune": "set"}
    apply.thrice(**task, recursive=True)
    for _ in range(2):
        result = apply.attempt(**task)
        assert (result["changed"], "`recursive`" in result["warnings"][0]) == (False, True)
    (tmp_path / "sub").rename(tmp_path.with_name(apply.namespace))
    assert done(apply.attempt(**task)) == [("deleted", "deep")]
    # In a set that is not read so, a subdirectory is a place to put manifests away in.
    apply(kinds.config_map("old"), **task)
    (tmp_path / "disabled").mkdir()
    assert done(apply.attempt(**task)) == [("deleted", "old")]


def test_a_set_does_not_lock_its_own_user_out(apply, unique):
    rights = kinds.role("own", kinds.rule("*", "*", "*"))
    others = [KEPT, kinds.role("other"), kinds.binding("other", "other", user=unique)]
    apply(rights, kinds.binding("own", "own", user=unique), *others, prune="set")
    task = {"prune": "set", "state": "absent"}
    for expected in (["kept", "other", "other"], []):
        result = apply.attempt(**task, kubeconfig=apply.cluster.kubeconfig(user=unique))
        assert [name for _, name in done(result)] == expected
        assert ["own is not pruned" in warning for warning in result["warnings"]] == [True] * 2
    assert done(apply.attempt(**task)) == [("deleted", "own")] * 2
    assert f"no set set in namespace {apply.namespace}" in apply.attempt(**task)["msg"]


def test_a_set_keeps_the_account_that_applies_it(apply):
    account = {"kind": "ServiceAccount", "name": "a", "namespace": apply.namespace}
    binding = kinds.binding("own", "own") | {"subjects": [account]}
    apply(kinds.role("own", kinds.rule("*", "*", "*")), binding)
    apply(KEPT, kinds.account("a"), kinds.account("b"), prune="set")
    token = apply.kubectl("create", "token", "a").stdout.strip()
    config = apply.cluster.config()
    config["users"][0]["user"] = {"token": token}
    assert done(apply.attempt(KEPT, prune="set", kubeconfig=config)) == [("deleted", "b")]


def test_an_object_that_a_finalizer_holds_stays_in_the_set(apply):
    held = kinds.secret()
    held["metadata"]["finalizers"] = ["example.org/hold"]
    apply(KEPT, held, prune="set")
    assert done(apply.attempt(KEPT, prune="set")) == [("deleted", "s")]
    again = apply.attempt(KEPT, prune="set")
    assert (again["msg"], "example.org/hold" in again["warnings"][0]) == ("1 unchanged", True)
    stuck = apply.attempt(prune="set", state="absent", wait=True, timeout=1)
    assert stuck["cause"] == "object_not_ready"
    assert stuck["msg"].endswith("\nBefore this failure: 1 deleted.")
    apply.kubectl("patch", "secret/s", "-p", '{"metadata": {"finalizers": null}}')
    apply.attempt(prune="set", state="absent")
    assert names(apply, "secret") == set()


def test_a_kind_whose_versions_are_not_served_stays_in_the_set(apply, unique):
    group = f"{unique}.test"
    definition, unserved = kinds.definition(group), kinds.definition(group)
    unserved["spec"]["versions"][0]["served"] = False
    apply(definition)
    apply(KEPT, kinds.foo(group), prune="set")
    apply(unserved)
    while group in apply.kubectl("api-versions").stdout:
        time.sleep(0.1)
    assert "serves no version" in apply.attempt(KEPT, prune="set")["warnings"][0]
    assert recorded(apply) == f"ConfigMap,Foo.{group}"
    apply(definition, state="absent", wait=True)
    apply.attempt(KEPT, prune="set")
    assert recorded(apply) == "ConfigMap"


def test_a_service_that_wants_a_pruned_ones_port_is_told_what_to_do(apply):
    apply(kinds.service("old", type="NodePort"), prune="set")
    ports = apply.get("svc", "old")["spec"]["ports"]
    result = apply.attempt(KEPT, kinds.service("new", type="NodePort", ports=ports), prune="set")
    assert f"{ports[0]['nodePort']} is already allocated, to Service" in result["msg"]
    assert ("/old first with kube_delete" in result["fix"], result["changed"]) == (True, False)


def test_what_would_take_more_with_it_stays_until_it_is_allowed(apply, unique):
    group, owned = f"{unique}.test", kinds.claim() | {"metadata": {"name": "owned"}}
    precious = [kinds.space(unique), kinds.definition(group), kinds.claim(), kinds.secret()]
    apply(KEPT, *precious, prune="set")
    uid = apply.get("secret", "s")["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "Secret", "name": "s", "uid": uid}
    apply(owned | {"metadata": {"name": "owned", "ownerReferences": [owner]}})
    for _ in range(2):
        result = apply.attempt(KEPT, prune="set")
        assert (result["changed"], len(result["warnings"])) == (False, 4)
    allow = ["Namespace", "CustomResourceDefinition", "PersistentVolumeClaim"]
    needy = [kinds.foo(group), kinds.config_map("inside", unique)]
    result = apply.attempt(*needy, KEPT, prune="set", prune_allow=allow)
    assert {name for action, name in done(result) if action == "deleted"} == {"data", "s"}
    result = apply.attempt(KEPT, prune="set", prune_allow=allow)
    assert [name for _, name in done(result)] == ["f", "inside", f"foos.{group}", unique]


def test_an_allowed_namespace_stays_while_it_has_a_claim(apply, unique):
    claim = kinds.claim() | {"metadata": {"name": "data", "namespace": unique}}
    apply(KEPT, kinds.space(unique), claim, prune="set")
    result = apply.attempt(KEPT, prune="set", prune_allow=["Namespace"])
    assert (done(result), len(result["warnings"])) == ([], 2)


def test_the_owner_of_a_named_object_stays(apply):
    apply(KEPT, kinds.secret(), prune="set")
    uid = apply.get("secret", "s")["metadata"]["uid"]
    owners = [{"apiVersion": "v1", "kind": "Secret", "name": "s", "uid": uid}]
    apply.kubectl("patch", "cm/kept", "-p", json.dumps({"metadata": {"ownerReferences": owners}}))
    result = apply.attempt(KEPT, prune="set")
    assert (done(result), "kept would go with it" in result["warnings"][0]) == ([], True)


def test_a_restored_member_is_pruned_and_a_copy_is_not(apply):
    apply(KEPT, kinds.config_map("old", a="1"), prune="set")
    export = json.loads(apply.kubectl("get", "cm/old", "-ojson").stdout)
    apply.kubectl("replace", "--force", "-f-", stdin=export)
    apply(export | {"metadata": export["metadata"] | {"name": "backup"}})
    apply.kubectl("create", "-f-", stdin=export | {"metadata": export["metadata"] | {"name": "2"}})
    assert done(apply.attempt(KEPT, prune="set")) == [("deleted", "old")]


def test_a_removal_that_names_the_sets_namespace_takes_all_in_it(apply):
    apply(kinds.claim(), prune="set")
    result = apply.attempt(kinds.space(apply.namespace), prune="set", state="absent")
    assert (len(done(result)), result.get("warnings")) == (2, None)


def test_a_loop_that_prunes_its_earlier_items_is_warned_of(ansible, apply):
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace, "prune": "set"}
    task["definition"] = kinds.config_map("{{ item }}")
    run = ansible.play([{"muster.cluster.kube_apply": task, "loop": ["a", "b"]}], ["m1"])
    assert "/a: pruned, which undoes what this same task applied" in " ".join(run.output.split())


def test_two_tasks_that_share_a_set_are_warned_of_and_not_taken_for_a_loop(ansible, apply):
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace, "prune": "set"}
    tasks = [
        {"muster.cluster.kube_apply": {**task, "definition": kinds.config_map(n)}} for n in "ab"
    ]
    run = ansible.playbook(
        yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    )
    assert names(apply) == {"b"}
    assert "/a: pruned, which undoes the task " in " ".join(run.output.split())


def test_an_object_in_a_new_version_is_the_same_object(apply):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "d"}
    spec = {"scaleTargetRef": target, "maxReplicas": 2}
    for version, actions in [("v1", {"created"}), ("v2", {"unchanged", "updated"})]:
        scaler = kinds.thing(f"autoscaling/{version}", "HorizontalPodAutoscaler", "h", spec=spec)
        assert set(apply(scaler, prune="set")) <= actions


def test_an_object_in_a_new_group_is_the_same_object(core, clusters):
    apply, backend = Applier(core, clusters("1.20")), {"serviceName": "s", "servicePort": 1}
    for group, expected in [("extensions", [("created", "i")]), ("networking.k8s.io", [])]:
        ingress = kinds.thing(f"{group}/v1beta1", "Ingress", "i", spec={"backend": backend})
        assert done(apply.attempt(ingress, prune="set")) == expected
    assert (recorded(apply), names(apply, "ingress")) == ("Ingress.networking.k8s.io", {"i"})


def test_a_set_may_bring_its_own_namespace_and_goes_whole(apply, unique):
    task = {"namespace": unique, "prune": "set"}
    objects = [kinds.space(unique), KEPT, kinds.role(unique, kind="ClusterRole")]
    assert apply.thrice(*objects, **task) == ["created"] * 3
    removal = apply.attempt(**task, state="absent", prune_allow=["Namespace"])
    assert [name for _, name in done(removal)] == ["kept", unique, unique]
    assert not apply.attempt(**task, state="absent", prune_allow=["Namespace"])["changed"]
    assert apply.cluster.get("secret", "set", unique) is None


@pytest.mark.parametrize("manager", [None, "part"])
def test_a_part_of_anothers_object_does_not_get_it_pruned(apply, manager):
    apply.kubectl("create", "secret", "generic", "s", "--from-literal=a=1")
    apply(KEPT, kinds.thing("v1", "Secret", "s"), prune="set", field_manager=manager)
    result = apply.attempt(prune="set", state="absent")
    assert (done(result), "only a part" in result["warnings"][0]) == ([("deleted", "kept")], True)


@pytest.mark.parametrize("manager", [None, "part"])
def test_what_another_tool_made_goes_only_if_the_set_applied_all_of_it(apply, manager):
    for name in ("part", "whole"):
        apply.kubectl("create", "secret", "generic", name, "--from-literal=a=1")
        apply.kubectl("create", "-f-", stdin=kinds.deployment(name))
    helms = kinds.config_map("part", a="1")
    apply.kubectl("apply", "--server-side", "--field-manager=helm", "-f-", stdin=helms)
    scaled = kinds.thing("apps/v1", "Deployment", "part", spec={"replicas": 0})
    parts = [kinds.secret("part", b="2"), kinds.config_map("part", b="2"), scaled]
    wholes = [kinds.secret("whole", a="1", b="2"), kinds.deployment("whole")]
    apply(KEPT, *parts, *wholes, prune="set", field_manager=manager)
    result = apply.attempt(KEPT, prune="set", field_manager=manager)
    assert done(result) == [("deleted", "whole")] * 2
    assert sum("only a part" in warning for warning in result["warnings"]) == 3


def test_a_member_that_helm_has_applied_since_stays(apply):
    apply(KEPT, kinds.config_map("old", a="1"), prune="set")
    as_helm = ["--server-side", "--force-conflicts", "--field-manager=helm"]
    apply.kubectl("apply", *as_helm, "-f-", stdin=kinds.config_map("old", a="2"))
    result = apply.attempt(KEPT, prune="set")
    assert (done(result), "helm has applied it" in result["warnings"][0]) == ([], True)


def test_a_namespace_stays_while_another_set_has_objects_in_it(apply, unique):
    task = {"prune": "set", "prune_allow": ["Namespace"]}
    apply(KEPT, kinds.space(unique), **task)
    apply(kinds.config_map("theirs", unique), prune="other")
    result = apply.attempt(KEPT, **task)
    assert (done(result), "/other records" in result["warnings"][0]) == ([], True)
    apply(prune="other", state="absent")
    assert done(apply.attempt(KEPT, **task)) == [("deleted", unique)]


def test_a_file_that_is_not_read_or_is_refused_prunes_nothing(apply, tmp_path):
    (tmp_path / "kept.json").write_text(json.dumps(KEPT))
    (tmp_path / "old.json").write_text(json.dumps(kinds.config_map("old")))
    apply(src=str(tmp_path), prune="set")
    (tmp_path / "old.json").rename(tmp_path / "old.JSON")
    result = apply.attempt(src=str(tmp_path), prune="set")
    assert (done(result), "Nothing is pruned" in result["warnings"][-1]) == ([], True)
    refused = apply.attempt(definition="{", prune="set")
    assert (refused["cause"], refused.get("warnings")) == ("invalid_manifest", None)
    assert apply.attempt(src="", prune="set")["cause"] == "invalid_arguments"


def test_a_name_that_is_taken_and_a_missing_right_are_found_before_any_write(apply, unique):
    apply(kinds.secret("taken", a="1"))
    for objects, name in [([KEPT], "taken"), ([KEPT, kinds.secret("own")], "own")]:
        assert apply.attempt(*objects, prune=name)["cause"] == "invalid_arguments"
    powerless = apply.attempt(KEPT, prune="set", kubeconfig=apply.cluster.kubeconfig(user=unique))
    missing = {(right["verb"], right["resource"]) for right in powerless["missing"]}
    writes = {(verb, it) for verb in ("get", "create", "patch") for it in ("secrets", "configmaps")}
    assert missing == {*writes, ("list", "configmaps")}
    rights = kinds.role("r", kinds.rule("get list create patch", "configmaps"))
    apply(rights, kinds.binding("b", "r", user=unique))
    task = {"kubeconfig": apply.cluster.kubeconfig(user=unique), "prune": "configmap/set"}
    apply(KEPT, **task)
    refused = apply.attempt(kinds.config_map("new"), **task)
    assert (refused["missing"][0]["verb"], names(apply)) == ("delete", {"kept", "set"})


def test_one_of_three_masters_writes_waits_and_prunes(ansible, apply):
    apply(KEPT, prune="set")
    task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace, "prune": "set"}
    task |= {"definition": kinds.deployment(replicas=0), "wait": True}
    run = ansible.play([{"muster.cluster.kube_apply": task}], ["m1", "m2", "m3"])
    assert (len(run.changed()), names(apply)) == (1, set())
