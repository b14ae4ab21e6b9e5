"""What each option and state of `kube` does, beside the kubectl command that it stands for."""

import json

import pytest

from lab import core as built
from lab import programs
from lab.process import free_port
from support.kinds import account, claim, config_map, deployment, service, space


@pytest.fixture
def kube(core, cluster, namespace):
    usual = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace}
    return lambda **options: core("kube", **{**usual, **options})


@pytest.fixture
def save(tmp_path):
    def as_file(*objects, name="objects.yml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("\n---\n".join(map(json.dumps, objects)))
        return [str(tmp_path / name)]

    return as_file


def labelled(thing, app):
    return {**thing, "metadata": {**thing["metadata"], "labels": {"app": app}}}


def names(result, action="deleted"):
    assert not result.get("failed"), result["msg"]
    return sorted(each["name"] for each in result["objects"] if each["action"] == action)


def test_msg_is_what_kubectl_prints(kube, cluster, save, unique):
    def kubectl(*arguments):
        return "success: " + " ".join(cluster.kubectl(*arguments, "-n", unique).stdout.splitlines())

    cluster.kubectl("create", "namespace", unique)
    for replicas in (0, 0, 2):
        filename = save(account(), deployment(replicas=replicas))
        assert kube(filename=filename)["msg"] == kubectl("apply", "--force", "-f", *filename)
    theirs = kubectl("delete", "deploy", "d").replace(f" from {unique} namespace", "")
    assert kube(resource="deploy", name="d", state="absent")["msg"] == theirs
    cluster.kubectl("delete", "namespace", unique, "--wait=false")


def test_exists_answers_as_kubectl_get_does(kube, cluster, namespace, save, unique):
    there = save(labelled(config_map("a"), unique), service("a"))
    partly = save(config_map("a"), config_map("b"), name="partly.yml")
    kube(filename=there)
    questions = [
        ({"resource": "ConfigMap", "name": "a"}, "ConfigMap a"),
        ({"resource": "cm", "name": "b"}, "cm b"),
        ({"resource": "cm/a"}, "cm/a"),
        ({"resource": "cm,svc", "name": "a"}, "cm,svc a"),
        ({"resource": "cm,secret", "name": "a"}, "cm,secret a"),
        ({"resource": "all"}, "all"),
        ({"resource": "deploy"}, "deploy"),
        ({"resource": "gadgets"}, "gadgets"),
        ({"resource": "cm", "label": "app=other"}, "cm -l app=other"),
        ({"resource": "cm", "name": "a", "label": "app"}, "cm a -l app"),
        ({"resource": "cm", "name": "a", "all": True}, "cm a -A"),
        ({"resource": "ns", "name": namespace, "all": True}, f"ns {namespace} -A"),
        (
            {"resource": "cm", "label": f"app={unique}", "all": True, "namespace": "default"},
            f"cm -l app={unique} -A",
        ),
        ({"filename": there, "resource": "secret", "name": "b"}, f"-f {there[0]}"),
        ({"filename": partly}, f"-f {partly[0]}"),
        ({"filename": [f"{there[0]}.gone"]}, f"-f {there[0]}.gone"),
    ]
    for options, words in questions:
        got = cluster.kubectl("get", "-n", namespace, "--no-headers", *words.split(), check=False)
        result = kube(state="exists", **options)
        assert result["msg"] == str(not got.returncode and bool(got.stdout)), words
        assert not result["changed"]


def test_a_question_that_the_server_refuses_is_not_a_no(kube, cluster):
    alice = cluster.kubeconfig(user="alice")
    assert kube(state="exists", resource="cm", name="a", kubeconfig=alice)["cause"] == "forbidden"


def test_a_deletion_takes_only_what_it_selects(kube, save, cluster, namespace):
    maps = [labelled(config_map(name), name[0]) for name in ("a1", "a2", "b", "c", "d")]
    kube(filename=save(*maps, labelled(service("a3"), "a"), service("s")))
    assert names(kube(state="absent", resource="cm", label="app=a", check_mode=True)) == [
        "a1",
        "a2",
    ]
    assert names(kube(state="absent", resource="cm", label="app=a")) == ["a1", "a2"]
    assert names(kube(state="absent", resource="all", label="app=a")) == ["a3"]
    assert names(kube(state="absent", filename=save(*maps[:3]), resource="cm", all=True)) == ["b"]
    stopped = kube(state="stopped", resource="cm", name="c")
    assert names(stopped) == ["c"]
    assert "state: absent" in stopped["warnings"][0]
    again = kube(state="absent", resource="cm", name="c", force=True)
    assert (again["changed"], again["msg"]) == (False, "success: ")
    assert names(kube(state="absent", resource="svc", all=True)) == ["s"]
    assert cluster.get("service", "kubernetes")
    assert cluster.get("configmap", "d", namespace)


def test_a_call_that_kubectl_refuses_deletes_nothing(kube, save, cluster, namespace):
    filename = save(labelled(config_map("a", namespace), "a"))
    kube(filename=filename)
    writes = cluster.writes(namespace)
    for options in ({"resource": "cm"}, {"resource": "cm", "label": "app", "all": True}, {}):
        assert kube(state="absent", **options)["cause"] == "invalid_arguments"
    # The original takes these for "not there", unless it is forced.
    shrugged = [
        ({"resource": "cm", "name": "a", "label": "app"}, "invalid_arguments"),
        ({"resource": "cm", "name": "a", "all": True}, "invalid_arguments"),
        ({"resource": "podsecuritypolicy", "name": "a"}, "api_missing"),
        ({"filename": [f"{filename[0]}.gone"]}, "invalid_manifest"),
        ({"filename": filename, "namespace": "default"}, "invalid_manifest"),
    ]
    for options, cause in shrugged:
        result = kube(state="absent", **options)
        assert (result["msg"], result["changed"]) == ("success: ", False)
        assert result["warnings"][0].startswith("kube: nothing is deleted. ")
        assert kube(state="absent", force=True, **options)["cause"] == cause
    assert cluster.writes(namespace) == writes


def test_a_deletion_waits_for_finalizers_and_keeps_its_selection(kube, save, cluster, namespace):
    held = labelled(config_map("held"), "a")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    kube(filename=save(held))
    args = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace, "state": "absent"}
    request = {"args": {**args, "resource": "cm", "label": "app=a"}}

    def one_slice(length, checkpoint):
        more = {"slice": {"elapsed": 0, "length": length}, "checkpoint": checkpoint}
        return json.loads(built.library().call("kube", json.dumps(request | more)))

    paused = one_slice(0, None)
    assert paused["muster_slice"]["paused"]
    kube(filename=save(labelled(config_map("a-replacement"), "a")))
    cluster.kubectl("patch", "cm", "held", "-n", namespace, '-p{"metadata":{"finalizers":null}}')
    assert names(one_slice(60, paused["muster_slice"]["checkpoint"])) == ["held"]
    assert cluster.get("configmap", "a-replacement", namespace)


def test_an_object_of_another_namespace_is_refused_before_anything_is_written(
    kube, save, cluster, namespace, unique
):
    result = kube(filename=save(config_map("a"), config_map(unique, "default")))
    assert result["cause"] == "invalid_manifest"
    assert f"objects.yml:3: ConfigMap default/{unique} is not in the task's" in result["msg"]
    assert cluster.get("configmap", "a", namespace) is None
    assert cluster.get("configmap", unique) is None
    # kubectl lets an object of the whole cluster name any namespace.
    whole = space(namespace)
    whole["metadata"]["namespace"] = "default"
    assert not kube(filename=save(whole)).get("failed")


def test_a_forced_apply_spares_a_claim_and_survives_a_bad_manifest(kube, save, cluster, namespace):
    kube(filename=save(claim(), deployment()))
    writes = cluster.writes(namespace)
    assert kube(filename=save(claim("ReadWriteMany")), force=True)["cause"] == "immutable_field"
    assert kube(filename=save(deployment(app="b", replicas=-1)))["cause"] == "invalid_manifest"
    assert cluster.writes(namespace) == writes


def test_directories_and_patterns_stand_for_their_files(kube, save, tmp_path):
    for name, file in {"a": "a.yml", "b": "deep/er/b.yaml", "c": "deep/c.txt"}.items():
        save(config_map(name), name=file)
    assert names(kube(filename=[str(tmp_path)]), "created") == ["a"]
    assert names(kube(filename=[str(tmp_path)], recursive=True), "created") == ["b"]
    assert names(kube(filename=[f"{tmp_path}/*/*.txt"]), "created") == ["c"]
    assert kube(resource="cm", name="a")["cause"] == "invalid_arguments"


def test_the_cluster_is_the_one_that_kubectl_would_use(core, cluster, tmp_path, monkeypatch):
    def ask(**options):
        return core("kube", state="exists", resource="ns", name="default", timeout=0, **options)

    def script(line):
        (tmp_path / "kubectl").write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / "kubectl").chmod(0o755)
        return str(tmp_path / "kubectl")

    right, wrong = cluster.kubeconfig(), cluster.kubeconfig(f"https://127.0.0.1:{free_port()}")
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").symlink_to(right)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    assert ask()["kubeconfig"] == f"{tmp_path}/.kube/config"
    assert ask(kubectl=script(f"touch {tmp_path}/ran"))["msg"] == "True"
    assert not (tmp_path / "ran").exists()

    monkeypatch.setenv("KUBECONFIG", wrong)
    assert ask()["cause"] == "tcp_refused"
    assert ask(server=cluster.urls[0])["msg"] == "True"
    assert ask(kubeconfig=right)["msg"] == "True"
    assert ask(kubectl=f"/nowhere/kubectl --kubeconfig {right}")["msg"] == "True"
    assert ask(kubectl="/nowhere/kubectl --as bob")["cause"] == "invalid_arguments"
    real = programs.kubectl()
    assert ask(kubectl=script(f'KUBECONFIG={right} exec {real} "$@"'))["msg"] == "True"
    refused = ask(kubectl=script(f'exec {real} --token=hunter2 "$@"'))
    assert refused["cause"] == "invalid_kubeconfig"
    assert "hunter2" not in str(refused)
