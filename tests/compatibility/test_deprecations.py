"""No plugin uses what the newest Ansible has deprecated."""

import json

import pytest

from lab import CHECKOUT
from lab.controller import Ansible
from support.kinds import config_map

ACTIONS = CHECKOUT / "python/ansible_collections/muster/cluster/plugins/action"
DROP_IN = {"ANSIBLE_ACTION_PLUGINS": str(CHECKOUT / "library")}


def test_no_plugin_prints_a_deprecation_warning(tmp_path, host, cluster, namespace):
    machine = host("old")
    for path in ("/etc/kubernetes/admin.conf", "/etc/origin/master/admin.kubeconfig"):
        machine.write(path, json.dumps(cluster.config()))
    (tmp_path / "site/group_vars").mkdir(parents=True)
    (tmp_path / "site/group_vars/all.json").write_text(json.dumps(machine.vars))
    (tmp_path / "site/hosts.ini").write_text("[masters]\nm_1\n[etcd]\nm_1\n")
    (source := tmp_path / "site.muster.yml").write_text("""
        plugin: muster.cluster.nodes
        inventory: site/hosts.ini
        compose: {short: kube_node_name}
        groups: {named: short is defined}
        keyed_groups: [{key: short}]
    """)
    (template := tmp_path / "note.j2").write_text(json.dumps(config_map("{{ short }}")))
    here = {"namespace": namespace}
    calls = [
        ("kube_hostname", {}),
        ("kube_wait", here),
        ("kube_apply", {**here, "template": str(template), "once": True}),
        ("kube_create", {**here, "cmd": "kubectl create configmap made --from-literal=a=b"}),
        ("kube_info", {**here, "kind": "ConfigMap"}),
        ("kube", {**here, "resource": "configmap", "name": "m-1", "state": "exists"}),
        ("oc_serviceaccount", {**here, "name": "robot"}),
    ]
    good = [{f"muster.cluster.{name}": args, "when": "short is defined"} for name, args in calls]
    good.append({**good[1], "async": 120, "poll": 1})
    good.append({"assert": {"that": "short | muster.cluster.dns1123 is muster.cluster.dns1123"}})
    calls = [("kube_doctor", {})] + [(path.stem, {"no_such": 1}) for path in ACTIONS.glob("*.py")]
    others = [{f"muster.cluster.{name}": args, "ignore_errors": True} for name, args in calls]
    run = Ansible(tmp_path / "ansible", "newest").play(good + others, source, "--diff")
    assert len(run.events) == len(good + others)
    assert [
        event for event in run.events[-len(others) + 1 :] if "cause" not in event["result"]
    ] == []
    assert "DEPRECATION WARNING" not in run.output


@pytest.mark.parametrize("version", ["2.9", "2.18", "newest"])
def test_a_skip_is_reported_as_one(tmp_path, cluster, version):
    tasks = [
        {"name": "skip", "kube": {"filename": "/not/yet.yml"}, "register": "one"},
        {"kube": {"filename": "{{ item }}"}, "loop": ["/not/yet.yml"], "register": "many"},
        {"assert": {"that": ["one is skipped", "one is not changed", "many.results.0 is skipped"]}},
    ]
    env = {**DROP_IN, "KUBECONFIG": cluster.kubeconfig()}
    run = Ansible(tmp_path, version).play(tasks, ["m1"], "--check", env=env)
    result = run.task("skip")["m1"]
    assert result["skipped"] and "/not/yet.yml is not there" in result["msg"]
    assert "DEPRECATION WARNING" not in run.output


@pytest.mark.parametrize("version", ["2.9", "2.18", "newest"])
def test_a_secret_of_the_wrong_type_stays_out_of_the_complaint(tmp_path, version):
    given = [
        {"token": "hunter2", "timeout": "hunter2"},
        {
            "etcd": {"client_key": "hunter2\nmore", "endpoints": [], "no_such": 1},
            "stage": "hunter2",
        },
        {"etcd": [{"client_key": "hunter2"}], "validate_certs": "hunter2"},
        {"objects": [{"kind": "Pod", "no_such": "hunter2"}, "hunter2"]},
        {"etcd": '{"client_key": "hunter2"'},
    ]
    tasks = [{"kube_wait": args, "ignore_errors": True} for args in given]
    run = Ansible(tmp_path, version).play(tasks, env=DROP_IN)
    assert [event["result"]["cause"] for event in run.events] == ["invalid_arguments"] * len(given)
    assert "hunter2" not in json.dumps(run.events)
    first, second, *_ = (event["result"]["msg"] for event in run.events)
    assert first == "timeout must be a number."
    assert "Unsupported options: etcd.no_such" in second and "stage must be one of: dns" in second
