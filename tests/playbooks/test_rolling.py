"""The playbook muster.cluster.rolling, and the role that chooses its master."""

import json
import re

import pytest
import yaml

from lab import CHECKOUT
from lab.controller import Ansible
from lab.process import free_port
from support.fleet import KUBESPRAY, MASTERS, NODES, OPENSHIFT, WORKERS, Fleet

SERVICE = """
- name: Service the host
  ansible.builtin.shell: test ! -e /run/broken && echo {{ ansible_facts.system }} >> /run/serviced
"""


@pytest.fixture(scope="module")
def running_fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet


@pytest.fixture
def fleet(running_fleet):
    running_fleet.reset()
    return running_fleet


@pytest.fixture
def newest(tmp_path):
    return Ansible(tmp_path / "newest", "newest")


def roll(ansible, inventory, *flags, check=True, **variables):
    (ansible.directory / "service.yml").write_text(SERVICE)
    variables = {"rolling_tasks": "service.yml", "rolling_timeout": 120, **variables}
    argv = ["muster.cluster.rolling", f"-i{inventory}", f"-e{json.dumps(variables)}", *flags]
    run = ansible.run("ansible-playbook", *argv, check=check)
    assert check or run.returncode, run.output
    return run


def kill_first_master(fleet):
    fleet.hosts["m1"].close()
    fleet.plane.servers[0].kill()
    fleet.silent.add("m1")


def asked(run):
    """Each try of live_master, as the host that it was for and the master that was asked."""
    tries = [event for event in run.events if event["task"].startswith("Ask the API server")]
    return [(event["host"], event["task"].split()[-1]) for event in tries]


def node_writes(fleet):
    return [write for write in fleet.plane.writes() if "muster" in write.get("userAgent", "")]


def test_each_node_reboots_alone_and_drained_and_no_master_through_itself(fleet, ansible, tmp_path):
    earlier = len(node_writes(fleet))
    roll(ansible, fleet.inventory(tmp_path, KUBESPRAY), rolling_tasks="", rolling_reboot=True)
    in_order = {"drained": True, "servers": [True] * 3, "cordoned_until_back": True}
    expected = [{"host": name, "cordoned": [name], **in_order} for name in (*WORKERS, *MASTERS)]
    assert fleet.reboots == expected
    assert (fleet.cordoned(), fleet.annotated()) == ([], [])

    servers = {name: [] for name in NODES.values()}
    for write in node_writes(fleet)[earlier:]:
        servers.get(write["objectRef"]["name"], []).append(write["server"])
    # The cordon and the uncordon. The first master did the work until its own turn came.
    assert servers["w2"][:2] == [0, 0]
    assert all(index not in servers[name][:2] for index, name in enumerate(MASTERS))


def test_a_failure_stops_the_run_and_the_next_goes_on_from_there(fleet, newest, tmp_path):
    inventory = fleet.inventory(tmp_path, OPENSHIFT)
    limit = "--limit=!m2:!m3"
    fleet.plane.kubectl("cordon", "m1")
    fleet.hosts["w2"].write("/run/broken", "")
    roll(newest, inventory, limit, check=False)
    assert (fleet.serviced(), fleet.cordoned()) == ({"Worker_1": 1}, ["m1", "w2"])
    assert fleet.drained() == list(WORKERS)

    fleet.hosts["w2"].path("/run/broken").unlink()
    run = roll(newest, inventory, limit)
    assert fleet.serviced() == {"Worker_1": 1, "w2": 1, "m1": 1}
    assert (fleet.cordoned(), fleet.annotated()) == (["m1"], [])
    assert 'worker-1 had the job \\"service.yml\\"' in run.output
    assert "WARNING" not in run.output


@pytest.mark.parametrize(("serial", "done"), [(1, {}), (2, {"w2": 1})])
def test_a_host_that_is_unreachable_stops_the_run_after_its_batch(
    fleet, ansible, tmp_path, serial, done
):
    fleet.hosts["Worker_1"].close()
    roll(ansible, fleet.inventory(tmp_path, KUBESPRAY), check=False, rolling_serial=serial)
    assert (fleet.serviced(), fleet.drained(), fleet.cordoned()) == (done, list(done), [])
    assert fleet.annotated() == list(done)


def test_a_cordon_that_the_operator_sets_after_a_failure_is_theirs(fleet, ansible, tmp_path):
    inventory = fleet.inventory(tmp_path, KUBESPRAY)
    fleet.silent.add("w2")
    run = roll(ansible, inventory, "--limit=w2", check=False, rolling_timeout=3)
    assert "its kubelet has not reported" in run.result["msg"]
    assert fleet.cordoned() == ["w2"]

    fleet.silent.clear()
    fleet.plane.kubectl("uncordon", "w2")
    fleet.plane.kubectl("cordon", "w2")
    roll(ansible, inventory, "--limit=w2")
    assert (fleet.cordoned(), fleet.annotated()) == (["w2"], [])


def test_with_the_first_master_dead_the_workers_go_and_no_master_does(fleet, ansible, tmp_path):
    source = tmp_path / "site.muster.yml"
    hosts = fleet.inventory(tmp_path, OPENSHIFT)
    source.write_text(json.dumps({"plugin": "muster.cluster.nodes", "inventory": str(hosts)}))
    kill_first_master(fleet)
    run = roll(ansible, source, "--limit=!m1", check=False, rolling_serial=2)
    assert (fleet.serviced(), fleet.cordoned()) == (dict.fromkeys(WORKERS, 1), [])
    assert fleet.drained() == list(WORKERS)
    assert run.events[-1]["host"] == "m2"
    assert run.result["unreachable"]
    assert fleet.annotated() == list(WORKERS)
    # The batch chooses as one, before the drain and after the tasks.
    assert asked(run)[:3] == [("Worker_1", "m1"), ("Worker_1", "m2"), ("Worker_1", "m2")]


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (lambda fleet: fleet.plane.servers[0].kill(), "tcp_refused"),
        (lambda fleet: fleet.plane.etcd.members[0].kill(), "area.: .etcd"),
        (lambda fleet: fleet.silent.add("m3"), "Node m3.* has not reported"),
    ],
    ids=["api server", "etcd member", "kubelet"],
)
def test_a_master_stays_while_the_control_plane_cannot_spare_it(
    fleet, ansible, tmp_path, fault, told
):
    fault(fleet)
    inventory = fleet.inventory(tmp_path, KUBESPRAY)
    run = roll(ansible, inventory, "--limit=m2", check=False, rolling_timeout=3)
    assert re.search(told, json.dumps(run.result))
    assert (fleet.serviced(), fleet.cordoned(), fleet.drained()) == ({}, [], [])


def test_a_master_stays_while_the_doctor_cannot_finish(fleet, ansible, tmp_path):
    config = fleet.plane.config()
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "sleep"}
    config["users"][0]["user"] = {"exec": {**plugin, "args": ["60"]}}
    inventory = fleet.inventory(tmp_path, KUBESPRAY)
    described = json.loads(inventory.read_text())
    described["all"]["hosts"]["m3"]["muster_connection"] = {"kubeconfig": config}
    inventory.write_text(json.dumps(described))
    run = roll(ansible, inventory, "--limit=m2", check=False, rolling_timeout=3)
    [slow] = [it for it in run.result["results"] if it["failed"]]
    about_the_api = [it for it in slow["findings"] if it["area"] == "api"]
    assert [(it["cause"], it["severity"]) for it in about_the_api] == [("not_finished", "warning")]
    assert (fleet.serviced(), fleet.cordoned(), fleet.drained()) == ({}, [], [])


def test_an_etcd_that_no_file_names_can_be_required_too(fleet, newest, tmp_path):
    member = f"http://127.0.0.1:{free_port()}"
    variables = {"rolling_etcd": {"endpoints": [member]}, "rolling_timeout": 3}
    run = roll(newest, fleet.inventory(tmp_path, KUBESPRAY), "-lm2", check=False, **variables)
    assert [entry["server"] for entry in run.result["etcd"]] == [member]
    assert (run.result["cause"], fleet.drained()) == ("tcp_refused", [])


def test_check_mode_lists_the_pods_and_touches_nothing(fleet, newest, tmp_path):
    inventory, writes = fleet.inventory(tmp_path, KUBESPRAY), node_writes(fleet)
    run = roll(newest, inventory, "--check", "--limit=w2,m1", rolling_reboot=True)
    assert [len(result["evicted"]) for result in run.task("Drain the Node").values()] == [1, 1]
    assert (node_writes(fleet), fleet.serviced(), fleet.reboots) == (writes, {}, [])


def test_a_pod_that_may_not_be_removed_stops_the_run_until_it_may(fleet, ansible, tmp_path):
    inventory = fleet.inventory(tmp_path, KUBESPRAY)
    fleet.add_pod("w2", controlled=False)
    assert roll(ansible, inventory, "--limit=w2", check=False).result["cause"] == "drain_blocked"
    assert (fleet.serviced(), fleet.cordoned(), fleet.annotated()) == ({}, [], [])
    server = {"server": fleet.plane.urls[2]}
    run = roll(ansible, inventory, "-lw2", rolling_drain={"force": True}, muster_connection=server)
    assert run.task("Drain the Node")["w2"]["server"] == fleet.plane.urls[2]
    assert (fleet.serviced(), fleet.drained()) == ({"w2": 1}, ["w2"])


@pytest.mark.parametrize(
    ("groups", "variables", "told"),
    [
        (KUBESPRAY, {"rolling_tasks": ""}, "Say what to do to each node"),
        (KUBESPRAY, {"rolling_tasks": "servce.yml"}, "there is no file /.*/servce.yml"),
        (KUBESPRAY, {"rolling_drain": {"forse": True}}, "forse"),
        (KUBESPRAY, {"kube_node_name": "w9"}, "has no Node w9"),
        ({"web": WORKERS}, {}, "no host in kubespray's groups"),
        ({"workers": WORKERS}, {}, "set muster_kubeconfig"),
    ],
)
def test_a_mistake_is_named_before_any_node_is_touched(
    fleet, ansible, tmp_path, groups, variables, told
):
    run = roll(ansible, fleet.inventory(tmp_path, groups), check=False, **variables)
    assert re.search(told, run.result["msg"])
    assert (fleet.serviced(), fleet.cordoned(), fleet.drained()) == ({}, [], [])


def test_a_faulty_file_of_tasks_is_found_before_the_drain(fleet, ansible, tmp_path):
    (ansible.directory / "bad.yml").write_text("- no_such_module:")
    run = roll(ansible, fleet.inventory(tmp_path, KUBESPRAY), check=False, rolling_tasks="bad.yml")
    assert ("no_such_module" in run.output, fleet.cordoned()) == (True, [])


def test_a_node_is_found_by_the_address_that_the_inventory_has(fleet, ansible, tmp_path):
    inventory = fleet.inventory(tmp_path, OPENSHIFT)
    inventory.write_text(inventory.read_text().replace('"w2"', '"192.0.2.9"'))
    addresses = {"addresses": [{"type": "InternalIP", "address": "192.0.2.9"}]}
    fleet.api("PATCH", fleet.kubelets["w2"].node + "/status", {"status": addresses})
    roll(ansible, inventory, "--limit=192.0.2.9")
    assert (fleet.drained(), fleet.cordoned(), fleet.annotated()) == (["w2"], [], [])


def choose(ansible, inventory, *, check=True, **keywords):
    """Runs the example of the manual."""
    page = (CHECKOUT / "docs/playbooks.md").read_text()
    [play] = yaml.safe_load(re.search(r"```yaml\n(- hosts: kube_node\n.*?)```", page, re.S)[1])
    return ansible.playbook([{**play, "gather_facts": False, **keywords}], inventory, check=check)


def test_a_worker_play_gets_a_live_master_and_tries_a_dead_one_once(fleet, newest, tmp_path):
    kill_first_master(fleet)
    fleet.plane.servers[1].kill()
    run = choose(newest, fleet.inventory(tmp_path, KUBESPRAY), serial=1)
    assert [run.hosts[name]["server"] for name in WORKERS] == [fleet.plane.urls[2]] * 2
    assert [master for _, master in asked(run)] == ["m1", "m2", "m3", "m3"]


def test_with_no_live_master_each_one_is_named_with_its_fault(fleet, ansible, tmp_path):
    kill_first_master(fleet)
    variables = {"live_master_candidates": ["m1", "m2"], "live_master_timeout": 1}
    fleet.plane.servers[1].kill()
    run = choose(ansible, fleet.inventory(tmp_path, KUBESPRAY), vars=variables, check=False)
    assert re.search(
        r"m1: .*Connection refused.*m2: .*refuses connections", run.result["msg"], re.S
    )


def test_a_kubeconfig_on_the_controller_is_used_there_with_any_masters_server(
    fleet, ansible, tmp_path
):
    inventory = fleet.inventory(tmp_path, KUBESPRAY)
    described = json.loads(inventory.read_text())
    described["all"]["vars"]["muster_kubeconfig"] = fleet.plane.kubeconfig(0)
    for name, port in zip(MASTERS, fleet.plane.ports, strict=True):
        described["all"]["hosts"][name]["kube_apiserver_port"] = port
        fleet.hosts[name].close()
    inventory.write_text(json.dumps(described))
    fleet.plane.servers[0].kill()
    run = roll(ansible, inventory, "--limit=w2")
    assert run.task("Drain the Node")["w2"]["server"] == fleet.plane.urls[1]
    assert (fleet.serviced(), fleet.cordoned()) == ({"w2": 1}, [])
