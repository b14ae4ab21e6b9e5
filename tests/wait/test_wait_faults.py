"""Servers that start, stop, stall and sit behind balancers. One control plane bears it all."""

import itertools
import os
import re
import signal
import socket
import time

import pytest

from lab import pki
from lab.control_plane import ControlPlane
from lab.probe import answers
from lab.process import free_port, listening, wait_until
from support.balancer import rewriting, round_robin
from support.elsewhere import MODULES, background, call, failure

PASSED = (None, None)
# Each remembers its last result for a moment, so either may be the first to fail.
ETCD_CHECKS = {"etcd", "etcd-readiness"}


@pytest.fixture(scope="module")
def shared_plane(tmp_path_factory):
    # A server that is told to stop stays in that state until the test kills it.
    flags = ["--shutdown-delay-duration=10m"]
    with ControlPlane(tmp_path_factory.mktemp("plane"), flags=flags) as plane:
        yield plane


@pytest.fixture
def plane(shared_plane):
    """A ready control plane with no controller-manager."""
    shared_plane.etcd.members[0].resume()
    shared_plane.start().wait()
    # After an outage the etcd checks come back one by one.
    wait_until(
        lambda: all(time.sleep(0.1) or shared_plane.ready() for _ in range(5)), "a steady ok"
    )
    return shared_plane


def first_that(holds, attempt):
    """The first result that `holds`, or else the fifth: a busy machine can spoil any one try."""
    for _ in range(5):
        if holds(result := attempt()):
            break
    return result


def test_an_api_server_that_boots_before_etcd_stalls_in_tls(core, shared_plane):
    shared_plane.close()
    shared_plane.servers[0].start()
    wait_until(lambda: listening(shared_plane.ports[0]), "the port")
    task = {"kubeconfig": shared_plane.kubeconfig(), "stage": "namespace"}
    waiting = background(core, "kube_wait", **task)
    stalled = core("kube_wait", **task, timeout=0)
    shared_plane.start()
    assert failure(stalled) == ("tls", "tls_stalled")
    assert "etcd" in stalled["fix"]
    assert failure(waiting.result()) == PASSED


def test_the_default_account_is_awaited_and_never_created(core, plane):
    result = core("kube_wait", kubeconfig=plane.kubeconfig(), timeout=1)
    assert failure(result) == ("service_accounts", "service_account_missing")
    assert "kube-controller-manager" in result["fix"]
    assert result["stages"][-1]["name"] == "namespace"
    assert plane.get("serviceaccount", "default", "default") is None


def test_the_doctor_finds_what_a_ready_server_does_not_mention(host, plane):
    service = {"namespace": "default", "name": "gone"}
    spec = {"group": "dead.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    kind = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
    dead = {**kind, "metadata": {"name": "v1.dead.test"}, "spec": {**spec, "service": service}}
    plane.kubectl("create", "-f-", stdin=dead)
    plane.kubectl("wait", "-f-", "--for=condition=Available=False", stdin=dead)
    findings = call(host("m1"), "kube_doctor", kubeconfig=plane.config())["findings"]
    plane.kubectl("delete", "-f-", stdin=dead)
    assert [(finding["severity"], finding["cause"]) for finding in findings] == [
        ("error", "service_account_missing"),
        ("warning", "api_missing"),
    ]


@pytest.mark.parametrize("blow", ["pause", "kill"])
def test_every_module_names_an_etcd_that_has_just_gone(core, plane, blow):
    """/readyz is still ok when they start, so their requests are the first to hang."""
    task = {"kubeconfig": plane.kubeconfig(), "timeout": 7}
    getattr(plane.etcd.members[0], blow)()
    runs = [background(core, module, **task, **options) for module, options in MODULES.items()]
    for result in (run.result() for run in runs):
        assert failure(result) == ("ready", "etcd_unavailable"), result
        assert ETCD_CHECKS & set(result["failing_checks"])
    # A whole /readyz now takes 4 s, so it never fits into the 3 s of one try.
    hasty = first_that(
        lambda result: result["cause"] != "not_ready",
        lambda: core("kube_wait", **{**task, "timeout": 0}),
    )
    assert hasty["cause"] == "etcd_unavailable"


def test_a_shut_down_names_its_check_and_a_wait_outlasts_it(core, plane):
    task = {"kubeconfig": plane.kubeconfig(), "stage": "namespace"}
    server = plane.servers[0]
    os.kill(server.pid, signal.SIGTERM)
    tls = pki.probe_context(plane.admin)
    wait_until(lambda: not answers(plane.ports[0], "/readyz/shutdown", tls), "the shut-down")
    waiting = background(core, "kube_wait", **task)
    result = first_that(
        lambda result: result.get("failing_checks") == ["shutdown"],
        lambda: core("kube_wait", **task, timeout=0),
    )
    assert (failure(result), result["failing_checks"]) == (("ready", "not_ready"), ["shutdown"])
    assert "checks fail: shutdown" in result["msg"]
    assert not waiting.done()
    server.kill()
    assert failure(core("kube_wait", **task, timeout=0)) == ("tcp", "tcp_refused")
    server.start()
    assert failure(waiting.result()) == PASSED


def test_a_balancer_with_no_back_end_accepts_and_closes(core, cluster, tmp_path):
    with round_robin(tmp_path, [free_port()]) as url:
        result = core("kube_wait", kubeconfig=cluster.kubeconfig(server=url), timeout=1)
    assert failure(result) == ("tls", "connection_closed")
    assert "balancer" in result["msg"]
    assert "Gave up" in result["msg"]


def test_one_bad_back_end_of_two_hides_behind_a_balancer_but_not_from_servers(
    core, cluster, tmp_path
):
    ports = [free_port(), cluster.ports[0]]
    with round_robin(tmp_path, ports) as url:
        task = {"kubeconfig": cluster.kubeconfig(server=url), "timeout": 30}
        assert [failure(core("kube_wait", **task)) for _ in range(4)] == [PASSED] * 4
        task["servers"] = [f"127.0.0.1:{port}" for port in ports]
        assert failure(core("kube_wait", **task, require="any")) == PASSED
        for require in ("all", "quorum"):
            result = core("kube_wait", **{**task, "timeout": 2}, require=require)
            assert result["msg"].startswith(
                f"1 of 2 servers are ready, and 2 must be. https://127.0.0.1:{ports[0]} refuses"
            )
            assert [server["ready"] for server in result["servers"]] == [False, True]


@pytest.mark.parametrize("status", [403, 404])
def test_a_server_from_before_readyz_is_asked_for_healthz(core, cluster, tmp_path, status):
    rule = f"http-request return status {status} if {{ path /readyz }}"
    with rewriting(tmp_path, cluster, rule) as url:
        result = core("kube_wait", kubeconfig=cluster.kubeconfig(server=url), stage="ready")
    assert result["stages"][-1]["seen"] == "/healthz is ok"


@pytest.mark.parametrize(("status", "path"), [(429, "/readyz"), (429, "/api"), (504, "/api/v1")])
def test_a_refusal_in_plain_text_is_waited_out(core, cluster, tmp_path, status, path):
    """The refusals last longer than a cause that waiting cannot cure is given."""
    answer = f'status {status} content-type text/plain string "Please try again later."'
    rules = f"""
  http-request set-var(proc.until,ifnotset) date,add(4) if {{ path {path} }}
  http-request return {answer} if {{ path {path} }} {{ date,sub(proc.until) lt 0 }}
"""
    with rewriting(tmp_path, cluster, rules) as url:
        task = {"kubeconfig": cluster.kubeconfig(server=url)}
        result = core("kube_wait", **task)
    assert failure(result) == PASSED
    assert result["elapsed"] > 2


def test_kubeadms_admin_conf_waits_for_its_binding(core, cluster, namespace):
    group = "kubeadm:cluster-admins"
    admin = cluster.ca.issue("kubernetes-admin", groups=[group], usages=["client"])
    task = {"kubeconfig": cluster.kubeconfig(user=admin), "namespace": namespace}
    runs = [background(core, module, **task, **options) for module, options in MODULES.items()]
    time.sleep(3)  # Longer than a cause that waiting cannot cure is given.
    binding = ["rolebinding", "r", "-n", namespace, "--clusterrole=admin", f"--group={group}"]
    cluster.kubectl("create", *binding)
    assert [run.result().get("msg") for run in runs if run.result().get("failed")] == []


@pytest.mark.parametrize("module", [*MODULES, "kube_doctor"])
def test_kubeadms_forbidden_admin_is_told_of_super_admin_conf(core, cluster, module):
    admin = cluster.ca.issue("kubernetes-admin", groups=["kubeadm:cluster-admins"])
    task = {"kubeconfig": cluster.kubeconfig(user=admin), "timeout": 0}
    result = core(module, **task, **MODULES.get(module, {}))
    [failed] = [it for it in result.get("findings", [result]) if it["cause"] == "forbidden"]
    assert "/etc/kubernetes/super-admin.conf" in failed["fix"]


def test_a_long_wait_prints_each_new_cause_and_is_never_silent_for_15_s(ansible, cluster):
    port = free_port()
    task = {"kubeconfig": cluster.kubeconfig(server=f"https://127.0.0.1:{port}"), "timeout": 24}
    log = ansible.directory / "ansible.log"
    log.touch()
    options = {"check": False, "env": {"ANSIBLE_LOG_PATH": str(log)}}
    running = background(ansible.module, "muster.cluster.kube_wait", task, **options)
    wait_until(lambda: "tcp_refused" in log.read_text(), "the first line")
    with socket.create_server(("127.0.0.1", port)):
        run = running.result()
    lines = re.findall(r"WAITING: \[localhost\] \d+ s at stage (\w+), (\w+): https://", run.output)
    causes = [cause for cause, _ in itertools.groupby(lines)]
    assert causes == [("tcp", "tcp_refused"), ("tls", "tls_stalled")]
    printed = re.findall(r"WAITING: \[localhost\] (\d+) s", run.output)
    moments = [0, *map(int, printed), run.result["elapsed"]]
    assert max(later - earlier for earlier, later in itertools.pairwise(moments)) <= 15
    assert failure(run.result) == ("tls", "tls_stalled")


@pytest.mark.parametrize("module", MODULES)
def test_a_refusal_on_a_master_with_an_invalid_hostname_says_so(host, cluster, module):
    kubeconfig = cluster.config(server=f"https://localhost:{free_port()}")
    task = {"kubeconfig": kubeconfig, "timeout": 0, **MODULES[module]}
    result = call(host("vm_10_205_centos"), module, **task)
    assert failure(result) == ("tcp", "tcp_refused")
    assert 'The hostname "vm_10_205_centos" is not a valid Node name' in result["msg"]
    assert result["fix"].startswith("Rename the host to vm-10-205-centos")


def test_a_refusal_on_a_master_whose_kubelet_predates_its_rename_says_so(host, cluster):
    master = host("old")
    task = {"kubeconfig": cluster.config(server=f"https://localhost:{free_port()}"), "timeout": 0}
    master.install("kubelet", "sleep 600")
    master.run("setsid kubelet </dev/null >/dev/null 2>&1 &")
    master.run("until grep -qsx kubelet /proc/[0-9]*/comm; do sleep 0.1; done; sleep 0.3")
    assert "findings" not in call(master, "kube_wait", **task)
    master.run("hostname new; echo new > /etc/hostname")
    result = call(master, "kube_wait", **task)
    assert failure(result) == ("tcp", "tcp_refused")
    assert [finding["cause"] for finding in result["findings"]] == ["kubelet_stale_name"]
    assert "kubelet_stale_name" in result["msg"]
