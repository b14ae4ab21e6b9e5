"""Hosts of two clusters that have one CA, and on loopback, so that their files look alike."""

import concurrent.futures
import contextlib
import json
import sys

import pytest

from lab.control_plane import ControlPlane
from lab.process import free_port, wait_until
from support import kinds
from support.balancer import haproxy, rewriting

APPLY = "muster.cluster.kube_apply"
ADMIN_CONF = "/etc/kubernetes/admin.conf"
CANNOT_TELL = "cannot tell which cluster it belongs to"


@pytest.fixture(scope="module")
def twin(tmp_path_factory, cluster):
    with ControlPlane(tmp_path_factory.mktemp("twin"), ca=cluster.ca) as plane:
        yield plane.start().wait()


@pytest.fixture
def background():
    with concurrent.futures.ThreadPoolExecutor() as pool:
        yield pool.submit


@pytest.fixture
def identity(core):
    return lambda **connection: core("cluster_of", module="kube_apply", connection=connection)


def apply(definition, **options):
    options = {"kubeconfig": "{{ kubeconfig }}", "namespace": "default", **options}
    return {APPLY: {"definition": definition, **options}}


def said(run):
    """The output, without the line breaks that Ansible puts into warnings."""
    return " ".join(run.output.split())


def test_a_user_without_rights_can_tell_the_clusters_apart(identity, cluster, twin):
    admin = identity(kubeconfig=cluster.kubeconfig())["identity"]
    assert admin["namespace_uid"] == cluster.get("namespace", "kube-system")["metadata"]["uid"]
    alice, stranger = (
        identity(kubeconfig=plane.kubeconfig(user="alice"))["identity"] for plane in (cluster, twin)
    )
    assert alice["namespace_uid"] is None
    assert alice["ca"] == stranger["ca"]
    assert admin["priority_level_uid"] == alice["priority_level_uid"]
    assert stranger["priority_level_uid"] not in (None, alice["priority_level_uid"])


def test_every_way_to_name_a_cluster_leads_to_its_uid(core, cluster):
    path = cluster.kubeconfig()
    ways = [
        ("kube_apply", {"kubeconfig": cluster.config()}),
        ("kube_create", {"kubeconfig": json.dumps(cluster.config(), indent=1)}),
        ("kube", {"kubectl": f"/no/kubectl --kubeconfig {path}"}),
        ("oc_obj", {"kubeconfig": path, "timeout": "30"}),
    ]
    uid = cluster.get("namespace", "kube-system")["metadata"]["uid"]
    for module, connection in ways:
        answer = core("cluster_of", module=module, connection=connection)
        assert answer["identity"]["namespace_uid"] == uid, module


def test_a_server_that_is_not_ready_still_tells_its_cluster(identity, cluster, tmp_path):
    with rewriting(tmp_path, cluster, "http-request return status 503 if { path /readyz }") as url:
        answer = identity(server=url, token="unused")
    assert answer["cause"] == "not_ready"
    uid = cluster.get("namespace", "kube-system")["metadata"]["uid"]
    assert (answer["identity"]["namespace_uid"], answer["identity"]["ca"]) == (uid, None)


def test_a_dead_server_leaves_what_the_files_say(identity, cluster):
    url = f"https://127.0.0.1:{free_port()}/k8s/clusters/c-1"
    answer = identity(kubeconfig=cluster.kubeconfig(url))
    assert answer["cause"] == "tcp_refused"
    ca = identity(kubeconfig=cluster.kubeconfig())["identity"]["ca"]
    known = {name: value for name, value in answer["identity"].items() if value}
    assert known == {"server": url, "path": "/k8s/clusters/c-1", "ca": ca}


def test_once_writes_to_each_cluster_though_the_options_are_the_same(
    ansible, host, cluster, twin, unique
):
    hosts = {name: host(name) for name in ("a", "b", "worker")}
    hosts["a"].write(ADMIN_CONF, json.dumps(cluster.config()))
    hosts["b"].write(ADMIN_CONF, json.dumps(twin.config()))
    options = {"definition": kinds.account(unique, "default"), "once": True}
    move_b = {"copy": {"content": json.dumps(cluster.config()), "dest": ADMIN_CONF}}
    tasks = [
        {"name": "apart", APPLY: options},
        {**move_b, "when": "inventory_hostname == 'b'"},
        {"name": "together", APPLY: options},
    ]
    run = ansible.play(tasks, hosts)
    assert cluster.get("serviceaccount", unique) and twin.get("serviceaccount", unique)
    assert run.changed("apart") == ["a", "b"]
    assert run.task("apart")["worker"]["objects"][0]["name"] == unique
    assert {result["ran_on"] for result in run.task("together").values()} == {"a"}
    assert [name for name in hosts if f": {name} {CANNOT_TELL}" in said(run)] == ["worker"]


def test_once_waits_for_the_second_of_two_clusters_that_are_starting(
    ansible, background, cluster, twin, tmp_path, unique
):
    planes = {"a": cluster, "b": twin}
    ports = {name: free_port() for name in planes}
    hosts = {
        name: {"kubeconfig": plane.kubeconfig(f"https://127.0.0.1:{ports[name]}")}
        for name, plane in planes.items()
    }
    (log := tmp_path / "ansible.log").touch()
    task = apply(kinds.account(unique), once=True, timeout=90)
    running = background(ansible.play, [task], hosts, env={"ANSIBLE_LOG_PATH": str(log)})
    wait_until(lambda: "WAITING: [a]" in log.read_text(), "a host to wait")
    with contextlib.ExitStack() as fronts:
        for name, plane in planes.items():
            front = (
                f"listen api\n bind 127.0.0.1:{ports[name]}\n server s 127.0.0.1:{plane.ports[0]}"
            )
            fronts.enter_context(haproxy(tmp_path, front))
            wait_until(lambda name=name: f": [{name}]" in ended(log), f"{name} to end")
        run = running.result()
    assert run.changed() == ["a", "b"]
    assert twin.get("serviceaccount", unique)
    assert CANNOT_TELL not in said(run)


def ended(log):
    return "".join(line for line in log.read_text().splitlines() if "WAITING" not in line)


@pytest.mark.parametrize("once", [False, True], ids=["one_writer", "once"])
def test_no_host_queues_behind_a_wait(ansible, background, cluster, twin, tmp_path, unique, once):
    planes = {"a1": cluster, "a2": cluster, "b": twin}
    hosts = {name: {"kubeconfig": plane.kubeconfig()} for name, plane in planes.items()}
    spec = {"containers": [kinds.container()], "serviceAccountName": unique}
    objects = [kinds.account(unique), kinds.thing("v1", "Pod", unique, spec=spec)]
    (log := tmp_path / "ansible.log").touch()
    task = apply(objects, wait=True, once=once, timeout=90)
    running = background(ansible.play, [task], hosts, env={"ANSIBLE_LOG_PATH": str(log)})
    waiting = ["a1", "b"] if once else planes
    wait_until(
        lambda: all(f"WAITING: [{name}]" in log.read_text() for name in waiting), "all to wait"
    )
    status = json.dumps({"status": {"phase": "Succeeded"}})
    for plane in (cluster, twin):
        plane.kubectl("patch", "pod", unique, "--subresource=status", "--patch", status)
    assert running.result().changed() in (["a1", "b"], ["a2", "b"])


def test_a_host_that_has_moved_to_another_cluster_is_not_told_of_the_first_ones_job(
    ansible, cluster, twin, unique
):
    hosts = {name: {"kubeconfig": cluster.kubeconfig()} for name in ("a", "b")}
    move_b = {"copy": {"src": twin.kubeconfig(), "dest": hosts["b"]["kubeconfig"]}}
    pod = {"containers": [kinds.container()], "restartPolicy": "Never"}
    spec = {"ttlSecondsAfterFinished": 0, "suspend": True, "template": {"spec": pod}}
    tasks = [
        apply(kinds.account(unique)),
        {**move_b, "when": "inventory_hostname == 'b'"},
        {**apply(kinds.thing("batch/v1", "Job", unique, spec=spec)), "name": "job", "throttle": 1},
    ]
    assert ansible.play(tasks, hosts).changed("job") == ["a", "b"]
    assert twin.get("job", unique)


def test_hosts_with_dead_servers_share_one_timeout(ansible, cluster, unique):
    dead = {"kubeconfig": cluster.kubeconfig(f"https://127.0.0.1:{free_port()}")}
    task = apply(kinds.account(unique), once=True, timeout=5)
    run = ansible.play([task], dict.fromkeys("abcd", dead), "--forks=2", check=False)
    assert [result["cause"] for result in run.hosts.values()] == ["tcp_refused"] * 4
    assert "WAITING: [c]" not in run.output and "WAITING: [d]" not in run.output


def test_a_task_with_nothing_to_do_costs_each_host_one_round_trip(
    ansible, cluster, tmp_path, unique
):
    def trips(names, tasks):
        hosts = {}
        for name in names:
            python = tmp_path / f"python-{name}"
            python.write_text(f'#!/bin/sh\nprintf . >> "$0.trips"\nexec {sys.executable} "$@"\n')
            python.chmod(0o755)
            hosts[name] = {"ansible_python_interpreter": str(python)}
        task = apply(kinds.account(unique), kubeconfig=cluster.kubeconfig())
        ansible.play([task] * tasks, hosts)
        return [(tmp_path / f"python-{name}.trips").stat().st_size for name in names]

    trips(["to-cache-the-library"], 1)
    assert trips(["alone"], 1) == [1]
    # The one more is the question which cluster the host is of.
    assert trips(["m1", "m2", "m3"], 2) == [3, 3, 3]
