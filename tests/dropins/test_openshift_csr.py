"""oc_csr_approve, called as the playbooks of openshift-ansible 3.11 and 4.x call it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import CHECKOUT
from lab.controller import Ansible
from lab.process import wait_until
from support.csr import REQUESTS, Machine, kubelet_answers
from support.gateways import haproxy_gateway

pytest_plugins = ["support.openshift"]

DROP_IN = {"ANSIBLE_ACTION_PLUGINS": str(CHECKOUT / "library")}
BOOTSTRAPPER_3 = ("system:serviceaccount:openshift-infra:node-bootstrapper",)
BOOTSTRAPPER_4 = ("system:serviceaccount:openshift-machine-config-operator:node-bootstrapper",)


@pytest.fixture
def machine(cluster):
    machine = Machine(cluster)
    yield machine
    machine.remove()


def printed(name):
    return f"certificatesigningrequest.certificates.k8s.io/{name} approved\n"


def test_a_4_x_worker_joins_and_a_rerun_is_quiet(machine, cluster, ansible, tmp_path):
    client = machine.ask("client", by=BOOTSTRAPPER_4)

    def join():
        wait_until(lambda: machine.conditions(client), "the client request's approval")
        return machine.register().ask("server", machine.name)

    def task(name, kubeconfig):
        options = {"kubeconfig": kubeconfig, "nodename": "{{ ansible_nodename | lower }}"}
        return {"name": name, "oc_csr_approve": options, "delegate_to": "localhost"}

    hosts = {"worker": {"ansible_nodename": machine.name.upper()}}
    with (
        haproxy_gateway(tmp_path, cluster, kubelet_answers(200, "ok")) as answering,
        ThreadPoolExecutor() as pool,
    ):
        joining = pool.submit(join)
        tasks = [task("join", cluster.kubeconfig()), task("again", answering.kubeconfig)]
        run = ansible.play(tasks, hosts, env=DROP_IN)
    joined, again = (run.task(name)["worker"] for name in ("join", "again"))
    name = machine.name
    assert (joined["changed"], joined["rc"], again["changed"]) == (True, 0, False)
    assert joined["client_approve_results"] == [
        f"{name}: {printed(client)}",
        f"Node {name} is present in node list",
    ]
    assert joined["server_approve_results"] == [f"{name}: {printed(joining.result())}"]
    assert again["server_approve_results"] == [f"Node {name} API is ready"]


def test_4_x_hands_no_joined_node_to_the_bootstrapper_or_an_administrator(machine, cluster, core):
    machine.register()
    asked = {machine.ask("client", by=it) for it in (BOOTSTRAPPER_4, ("system:admin",))}
    options = {"kubeconfig": cluster.kubeconfig(), "nodename": machine.name, "run_attempts": "1"}
    result = core("oc_csr_approve", timeout=0, **options)
    assert (result["failed"], result["rc"], result["changed"]) == (True, 1, False)
    assert {entry["name"] for entry in result["refused"]} == asked


def test_3_11_approves_its_masters_and_upgraded_nodes_under_ansible_2_9(origin, tmp_path):
    master, node, stranger = (Machine(origin).register() for _ in range(3))
    clients = [master.ask("client", by=("system:admin",)), node.ask("client", by=BOOTSTRAPPER_3)]
    servers = [
        master.ask("server", master.name, by=("system:admin",)),
        node.ask("server", node.name),
    ]
    stolen = node.ask("server", stranger.name)
    foreign = stranger.ask("client", by=BOOTSTRAPPER_3)
    task = {
        "oc_csr_approve": {"oc_bin": "oc", "oc_conf": origin.old, "node_list": "{{ to_join }}"},
        "vars": {"to_join": [master.name, node.name, None]},
        "register": "approval",
        "retries": 30,
        "until": "approval is succeeded",
    }
    run = Ansible(tmp_path, "2.9").play([task], ["m1", "m2"], env=DROP_IN)
    [writer] = run.changed()
    result = run.hosts[writer]
    assert sorted(result["client_approve_results"]) == sorted(map(printed, clients))
    assert sorted(result["server_approve_results"]) == sorted(map(printed, servers))
    assert (result["attempts"], [entry["name"] for entry in result["refused"]]) == (1, [stolen])
    assert {entry["api_version"] for entry in result["objects"]} == {"certificates.k8s.io/v1beta1"}
    assert node.conditions(stolen) == stranger.conditions(foreign) == []
    for machine in (master, node, stranger):
        machine.remove()


@pytest.mark.parametrize(("move", "left"), [("deny", ["Denied"]), ("replace", [])])
def test_a_request_that_changes_after_it_was_verified_is_not_approved(origin, core, move, left):
    machine = Machine(origin)
    asked = machine.ask("client", by=BOOTSTRAPPER_3)

    def replace():
        machine.api("DELETE", f"{REQUESTS}/{asked}")
        subject = f"CN={machine.user[0]},O=system:masters"
        machine.ask("client", by=BOOTSTRAPPER_3, name=asked, subject=subject)

    origin.before_write.append(
        replace if move == "replace" else lambda: machine.decide(asked, "Denied")
    )
    result = core("kube_csr", kubeconfig=origin.old, nodes=[machine.name])
    assert (origin.before_write, result["changed"], machine.conditions(asked)) == ([], False, left)
    assert not result.get("failed")
    machine.remove()


@pytest.mark.parametrize("options", [{}, {"nodename": ""}, {"nodename": "a", "node_list": ["a"]}])
def test_one_form_must_be_given(core, options):
    assert "one of node_list and nodename" in json.dumps(core("oc_csr_approve", **options))
