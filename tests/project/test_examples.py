"""The examples and the demo, and the two failures that they exist to prevent."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab import CHECKOUT
from lab.controller import Ansible
from lab.site import Site

# A real kubelet needs a container runtime. Like it, this one reads the hostname once, and runs the
# static pods only if their names, which end in the hostname, are valid.
KUBELET = """
uname -n | grep -Eqix '[a-z0-9.-]+' && touch /run/static-pods
echo $$ > /run/kubelet.pid
sleep 600
"""
RESTART = """
[ -e /run/kubelet.pid ] && kill "$(cat /run/kubelet.pid)" && rm /run/kubelet.pid
setsid kubelet </dev/null >/dev/null 2>&1 &
until [ -s /run/kubelet.pid ]; do sleep 0.02; done
"""


def runs_static_pods(host):
    return host.path("/run/static-pods").exists()


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "site") as site:
        yield site


def test_the_demo_does_the_job_and_leaves_the_machine_as_it_was(tmp_path):
    def machine():
        return os.uname().nodename, Path("/etc/hosts").read_bytes(), Path("/etc").stat().st_mtime

    before = machine()
    demo = [sys.executable, "-m", "lab.demo"]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(demo, cwd=CHECKOUT, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    for shown in (
        "vm_10_205_centos -> vm-10-205-centos",
        "service_accounts",
        "ServiceAccount deployer: created",
        "Nothing changed",
        "1 deleted (Service platform/dashboard)",
        "hostname_invalid",
        "tls_stale_ca",
    ):
        assert shown in done.stdout
    assert machine() == before
    assert not list(tmp_path.glob("muster-demo-*"))


def test_masters_whose_kubelets_reject_their_static_pods_come_up(site, ansible):
    for host in site.hosts.values():
        host.install("kubelet", KUBELET)
        host.install("systemctl", RESTART)
        host.run("systemctl restart kubelet")
    first = {"vm_10_205_centos": site.hosts["vm_10_205_centos"]}
    symptom = [
        {"muster.cluster.kube_wait": {"timeout": 1}, "ignore_errors": True},
        {"muster.cluster.kube_hostname": {"state": "checked"}, "ignore_errors": True},
        {"muster.cluster.kube_hostname": {}, "ignore_errors": True},
    ]
    refused, checked, renamed = (event["result"] for event in ansible.play(symptom, first).events)
    assert "vm_10_205_centos" in refused["msg"]
    assert (checked["cause"], renamed["cause"]) == ("hostname_invalid", "kubelet_stale_name")
    assert not any(map(runs_static_pods, site.hosts.values()))

    site.start_once(runs_static_pods)
    assert len(site.run(ansible, "bringup.yml").changed("Create the deployer's account")) == 1
    assert site.names() == ["vm-10-205-centos", "vm-10-206-centos", "master-3"]


def test_a_service_account_asked_for_too_early_on_every_master_is_created_once(site, tmp_path):
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "router"}}
    tasks = [{"muster.cluster.kube_apply": {"namespace": "default", "definition": account}}]
    # The core arrives with the task, so the task is under way by then.
    site.start_once(lambda host: any(host.path(host.home).glob(".cache/muster/*.so")))
    run = Ansible(tmp_path, "newest").play(tasks, site.hosts)
    assert len(run.changed()) == 1
    assert [write["responseStatus"]["code"] for write in site.plane.writes()] == [201]
