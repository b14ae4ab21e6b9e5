"""kube_hostname and the kubelet. A real one needs a container runtime, so a script stands in."""

import base64
import json
import time

import pytest

from lab import pki
from support.hostname_steps import first_process_named, install, kube_hostname

KUBELET = "uname -n > /run/started-as; echo $$ > /run/kubelet.pid; sleep 600"
SYSTEMCTL = """
[ "$*" = "restart kubelet" ] || exit 5
[ -e /run/kubelet.pid ] && kill "$(cat /run/kubelet.pid)"
rm -f /run/kubelet.pid
setsid kubelet $(cat /etc/kubelet.flags) </dev/null >/dev/null 2>&1 &
until [ -s /run/kubelet.pid ]; do sleep 0.02; done
"""


@pytest.fixture
def node(host):
    def with_a_kubelet(name, flags="", prefix="", **options):
        vm = host(name, **options)
        install(vm, "kubelet", KUBELET)
        install(vm, "systemctl", SYSTEMCTL)
        vm.path("/etc/kubelet.flags").write_text(flags)
        vm.run(f"{prefix} systemctl restart kubelet")
        return vm

    return with_a_kubelet


def join(vm, tmp_path, user):
    certificate = pki.authority(tmp_path).issue(user, usages=["client"]).cert.read_bytes()
    credential = {"client-certificate-data": base64.b64encode(certificate).decode()}
    vm.path("/etc/kubernetes").mkdir()
    config = {"users": [{"name": "default-auth", "user": credential}]}
    vm.path("/etc/kubernetes/kubelet.conf").write_text(json.dumps(config))


def test_after_a_rename_the_kubelet_is_reported_until_it_is_restarted(ansible, node):
    vm = node("vm_10_205_centos")
    tasks = """
    - {muster.cluster.kube_hostname: {}, ignore_errors: true}
    - {muster.cluster.kube_hostname: {}, ignore_errors: true}
    - {muster.cluster.kube_hostname: {state: checked}, ignore_errors: true}
    - {muster.cluster.kube_hostname: {restart_kubelet: true}, check_mode: true}
    - muster.cluster.kube_hostname: {restart_kubelet: true}
    - muster.cluster.kube_hostname: {restart_kubelet: true}
    """
    results = [event["result"] for event in ansible.play(tasks, {"vm_10_205_centos": vm}).events]
    assert [r.get("cause") for r in results] == ["kubelet_stale_name"] * 3 + [None] * 3
    assert [r["changed"] for r in results] == [True, False, False, True, True, False]
    assert {r["kubelet_name"] for r in results[:3]} == {"vm_10_205_centos"}
    assert vm.run("cat /run/started-as") == "vm-10-205-centos"


def test_a_rename_by_someone_else_is_noticed(node):
    vm = node("old")
    time.sleep(0.2)
    vm.run("hostname new; echo new > /etc/hostname")
    assert kube_hostname(vm, state="checked")["cause"] == "kubelet_stale_name"


@pytest.mark.parametrize(("logged", "cause"), [("old", "kubelet_stale_name"), ("new", None)])
def test_the_journal_settles_which_name_the_kubelet_read(node, logged, cause):
    vm = node("new", setup=first_process_named("systemd"))
    install(vm, "journalctl", f"""echo '{{"_HOSTNAME": "{logged}"}}'""")
    time.sleep(0.2)
    vm.run("touch /etc/hostname")
    assert kube_hostname(vm, state="checked").get("cause") == cause


def test_mending_only_the_files_or_the_capitals_does_not_make_a_kubelet_stale(node):
    vm = node("Node-A")
    time.sleep(0.2)
    results = [kube_hostname(vm, name="node-a") for _ in range(2)]
    assert [(r["changed"], r.get("cause")) for r in results] == [(True, None), (False, None)]


def test_renaming_back_makes_the_kubelet_right_again(node):
    vm = node("old")
    assert kube_hostname(vm, name="new")["cause"] == "kubelet_stale_name"
    assert "cause" not in kube_hostname(vm, name="old")


def test_a_restart_does_not_hide_an_override_that_holds_the_old_name(node):
    vm = node("old", "--hostname-override=old")
    assert "--hostname-override" in kube_hostname(vm, name="new", restart_kubelet=True)["fix"]
    assert kube_hostname(vm, name="new")["cause"] == "kubelet_stale_name"
    vm.path("/etc/kubelet.flags").write_text("--hostname-override new")
    assert "cause" not in kube_hostname(vm, name="new", restart_kubelet=True)


@pytest.mark.parametrize(
    "options", [{"flags": "--hostname-override=chosen"}, {"prefix": "unshare --uts"}]
)
def test_a_kubelet_that_does_not_read_this_hosts_name_is_left_alone(node, options):
    result = kube_hostname(node("old", **options), name="new", restart_kubelet=True)
    assert (result["changed"], result["kubelet_restarted"]) == (True, False)


def test_another_hosts_systemd_is_never_asked_for_a_restart(node):
    vm = node("old", setup="mkdir /run/systemd; touch /run/systemd/private")
    result = kube_hostname(vm, name="new", restart_kubelet=True)
    assert (result["cause"], vm.run("cat /run/started-as")) == ("kubelet_stale_name", "old")


def test_a_node_that_has_joined_keeps_its_name_unless_told(host, tmp_path):
    vm = host("old")
    join(vm, tmp_path, "system:node:old")
    refused = kube_hostname(vm, name="new")
    assert (refused["cause"], refused["changed"]) == ("node_joined", False)
    assert vm.run("uname -n; cat /etc/hostname") == "old\nold"
    vm.run("hostname new")
    assert kube_hostname(vm, name="new")["cause"] == "node_joined"
    assert kube_hostname(vm, name="new", rename_joined=True)["changed"]
    assert kube_hostname(vm, name="old")["changed"], "going back to the Node's name needs no leave"


def test_a_borrowed_admin_certificate_is_not_a_joined_node(host, tmp_path):
    vm = host("vm_1")
    join(vm, tmp_path, "system:admin")
    assert "cause" not in kube_hostname(vm, name="vm-1")
