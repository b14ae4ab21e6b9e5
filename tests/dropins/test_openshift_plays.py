"""Roles written for openshift-ansible, run with nothing but the one variable."""

import json
import re
import threading
from pathlib import Path

import pytest

from lab import CHECKOUT, programs
from lab.controller import Ansible
from lab.process import free_port, wait_until

ADMIN_KUBECONFIG = "/etc/origin/master/admin.kubeconfig"
ROLES = {"ANSIBLE_ROLES_PATH": str(Path(__file__).parents[1] / "cases/openshift/roles")}
DROP_IN = {**ROLES, "ANSIBLE_ACTION_PLUGINS": str(CHECKOUT / "library")}
MASTERS = ["m1", "m2", "m3"]


def pinned(directory, version="2.9"):
    """An Ansible that has not been told where the collection is."""
    ansible = Ansible(directory / "ansible", version)
    ansible.env = {name: value for name, value in ansible.env.items() if "COLLECTIONS" not in name}
    return ansible


def play(role, **variables):
    return [{"hosts": "all", "gather_facts": False, "roles": [role], "vars": variables}]


@pytest.mark.parametrize("version", ["2.9", "2.18"])
def test_every_master_creates_the_account_before_the_api_is_up(
    control_plane, host, tmp_path, version
):
    plane = control_plane()
    masters = {name: host(name, python=programs.python("3.8")) for name in MASTERS}
    for master in masters.values():
        master.write(ADMIN_KUBECONFIG, json.dumps(plane.config()))

    (log := tmp_path / "ansible.log").touch()

    def start_once_a_master_waits():
        wait_until(lambda: "WAITING" in log.read_text(), "a master to wait")
        plane.start()

    starter = threading.Thread(target=start_once_a_master_waits)
    starter.start()
    env = {**DROP_IN, "ANSIBLE_LOG_PATH": str(log)}
    run = pinned(tmp_path, version).playbook(play("accounts", account="router"), masters, env=env)
    starter.join()

    assert "WAITING" in run.output
    assert len(run.changed("Create the account")) == 1
    for result in run.task("Create the account").values():
        assert result["module_results"]["results"][0]["metadata"]["name"] == "router"
    assert [write["responseStatus"]["code"] for write in plane.writes("default")] == [201]
    assert {name: result["stdout"] for name, result in run.task("Go on with the role").items()} == {
        name: name for name in MASTERS
    }


def test_a_role_reads_every_modules_result_under_2_9_and_changes_nothing_under_2_18(
    cluster, host, tmp_path, unique
):
    master = host("m1", python=programs.python("3.8"))
    master.write(ADMIN_KUBECONFIG, json.dumps(cluster.config()))
    for version, changed in [("2.9", ["m1"]), ("2.18", [])]:
        run = pinned(tmp_path, version).playbook(
            play("services", project=unique), {"m1": master}, "--diff", env=DROP_IN
        )
        assert run.changed() == changed
        assert ("+++ after: Service" in run.output) == bool(changed)
        assert "not a template" not in run.output
    # The deletion takes some seconds, so its outcome has to outlive a pause.
    removal = [{"oc_project": {"name": unique, "state": "absent"}}]
    assert pinned(tmp_path).play(removal, {"m1": master}, env=DROP_IN).result["changed"]
    assert cluster.get("namespace", unique) is None


def test_masters_with_python_2_take_turns_at_the_roles_own_module(tmp_path):
    masters = {
        name: {"ansible_python_interpreter": str(programs.python("2.7"))} for name in MASTERS
    }
    env = {**DROP_IN, "ACCOUNTS": str(tmp_path)}
    run = pinned(tmp_path).playbook(play("accounts", account="router"), masters, env=env)
    assert len(run.changed("Create the account")) == 1
    assert {result["ran"] for result in run.task("Create the account").values()} == {
        "the role's own module"
    }
    assert "m2 ran the role's own oc_serviceaccount" in run.output


def test_musters_page_is_not_taken_for_the_roles_own_module(tmp_path):
    master = {"m1": {"ansible_python_interpreter": str(programs.python("2.7"))}}
    plays = [{**play("accounts", account="router")[0], "collections": ["muster.cluster"]}]
    env = {**DROP_IN, "ACCOUNTS": str(tmp_path)}
    run = Ansible(tmp_path / "ansible", "2.9").playbook(plays, master, env=env)
    assert run.task("Create the account")["m1"]["ran"] == "the role's own module"


def test_retries_and_loop_items_do_not_each_wait_out_the_timeout(cluster, tmp_path):
    dead = cluster.kubeconfig(f"https://127.0.0.1:{free_port()}")
    options = {"state": "list", "kind": "node", "kubeconfig": dead, "timeout": 12}
    task = {"oc_obj": options, "register": "nodes", "ignore_errors": True}
    tasks = [
        {
            "name": "until",
            **task,
            "until": "nodes.module_results is defined",
            "retries": 1,
            "delay": 0,
        },
        {"name": "loop", **task, "with_items": [1, 2]},
    ]
    run = pinned(tmp_path).play(tasks, env=DROP_IN)
    results = [*run.task("loop")["localhost"]["results"], run.task("until")["localhost"]]
    assert {result["cause"] for result in results} == {"tcp_refused"}
    first, *later = (int(re.search(r"after (\d+) s", result["msg"])[1]) for result in results)
    assert max(later) < 12 <= first


def test_the_edits_worth_making_next_run_under_2_9(cluster, host, tmp_path):
    master = host("vm_1", python=programs.python("3.8"))
    master.write(ADMIN_KUBECONFIG, json.dumps(cluster.config()))
    tasks = [{"kube_wait": {"kubeconfig": ADMIN_KUBECONFIG}}, {"kube_hostname": None}]
    run = pinned(tmp_path).play(tasks, {"vm_1": master}, env=DROP_IN)
    assert run.result["node_name"] == master.run("uname -n").strip() == "vm-1"


def test_the_masters_of_an_upgrade_cordon_edit_and_scale_once(cluster, namespace, tmp_path, unique):
    pod = {
        "metadata": {"labels": {"a": "b"}},
        "spec": {"containers": [{"name": "a", "image": "a"}]},
    }
    objects = [
        {"kind": "Node", "metadata": {"name": unique}},
        {"kind": "ReplicationController", "metadata": {"name": "it"}, "spec": {"template": pod}},
    ]
    for made in objects:
        cluster.kubectl("create", "-f-", "-n", namespace, stdin={"apiVersion": "v1", **made})
    kubeconfig = {"kubeconfig": str(cluster.kubeconfig())}
    it = {**kubeconfig, "kind": "rc", "name": "it", "namespace": namespace}
    node = {**kubeconfig, "node": "{{ kubelet | lower }}", "schedulable": "{{ 'false' }}"}
    content = {"spec.template.spec.containers[0].stdin": "{{ true | bool }}"}
    tasks = {
        "cordon": {"oc_adm_manage_node": node, "register": "it", "until": "it is succeeded"},
        "edit": {"oc_edit": {**it, "content": content}},
        "scale": {"oc_scale": {**it, "replicas": "{{ '0' }}"}},
    }
    named = [{"name": name, **task} for name, task in tasks.items()]
    try:
        run = pinned(tmp_path).play(named, MASTERS, f"-ekubelet={unique.upper()}", env=DROP_IN)
        assert cluster.get("node", unique)["spec"]["unschedulable"]
    finally:
        cluster.kubectl("delete", "node", unique)
    assert {name: len(run.changed(name)) for name in tasks} == dict.fromkeys(tasks, 1)
    spec = cluster.get("rc", "it", namespace)["spec"]
    [edited] = spec["template"]["spec"]["containers"]
    assert (spec["replicas"], edited["stdin"]) == (0, True)
