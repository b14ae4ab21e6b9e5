"""kube_hostname on throwaway hosts: the name, the files that hold it, and failures part-way."""

import json
import os
from pathlib import Path

import pytest

from support.hostname_steps import first_process_named, install, kube_hostname

DROP_IN = "/etc/cloud/cloud.cfg.d/zz-muster-hostname.cfg"
CASES = json.loads((Path(__file__).parents[1] / "cases/hostnames.json").read_text())
# Brings loopback up with three more addresses, as `ip` would, and runs its arguments.
WITH_ADDRESSES = """
import fcntl, os, socket, struct, sys
four, six = socket.socket(), socket.socket(socket.AF_INET6)
fcntl.ioctl(four, 0x8914, struct.pack("16sH22x", b"lo", 1))
fcntl.ioctl(four, 0x8916, struct.pack("16sH2x4s16x", b"lo:1", 2, socket.inet_aton("192.0.2.7")))
for address in ("2001:db8::7", "fe80::7"):
    fcntl.ioctl(six, 0x8916, struct.pack("16sIi", socket.inet_pton(six.family, address), 128, 1))
os.execv(sys.argv[1], sys.argv[1:])
"""


def etc(host):
    root = host.path("/etc")
    return {str(p.relative_to(root)): p.is_file() and p.read_bytes() for p in root.rglob("*")}


def test_a_bad_name_is_found_predicted_fixed_and_then_left_alone(ansible, host):
    vm = host("vm_10_205_centos")
    vm.path("/etc/cloud/cloud.cfg.d").mkdir(parents=True)
    vm.path("/etc/sysconfig").mkdir()
    vm.path("/etc/sysconfig/network").write_text('NETWORKING=yes\nHOSTNAME="vm_10_205_centos"\n')
    tasks = """
    - {name: before, muster.cluster.kube_hostname: {state: checked}, ignore_errors: true}
    - {name: predict, muster.cluster.kube_hostname: {}, check_mode: true, diff: true}
    - {name: fix, muster.cluster.kube_hostname: {}, diff: true}
    - {name: facts, debug: {var: ansible_facts.nodename}}
    - {name: again, muster.cluster.kube_hostname: {}}
    - {name: after, muster.cluster.kube_hostname: {state: checked}}
    """
    run = ansible.play(tasks, {"vm_10_205_centos": vm})
    before, predict, fix, facts, again, after = (event["result"] for event in run.events)

    assert (before["cause"], before["node_name"]) == ("hostname_invalid", "vm-10-205-centos")
    assert "vm-10-205-centos" in before["fix"]
    assert [r["changed"] for r in (before, predict, fix, again, after)] == [0, 1, 1, 0, 0]
    assert (fix["previous"], fix["node_name"]) == ("vm_10_205_centos", "vm-10-205-centos")
    assert fix["files"] == predict["files"]
    assert run.output.count("+127.0.1.1 vm-10-205-centos") == 2
    assert "kube_override_hostname: vm-10-205-centos" in " ".join(run.output.split())
    assert facts["ansible_facts.nodename"] == "vm-10-205-centos"
    assert vm.run("uname -n; cat /etc/hostname /etc/hosts /etc/sysconfig/network").split("\n") == [
        *["vm-10-205-centos"] * 2,
        *["127.0.0.1 localhost", "127.0.1.1 vm-10-205-centos"],
        *["NETWORKING=yes", 'HOSTNAME="vm-10-205-centos"'],
    ]
    assert "preserve_hostname: true" in vm.path(DROP_IN).read_text()


def test_a_bind_mounted_hosts_file_is_edited_in_place(host, tmp_path):
    mounted = tmp_path / "hosts"
    mounted.write_bytes(b"# caf\xe9\r\n127.0.0.7\ta_long_name.lab a_long_name\r\n192.0.2.8 db\r\n")
    vm = host("a_long_name", setup=f"mount --bind {mounted} /etc/hosts")
    result = kube_hostname(vm, name="b")
    assert mounted.read_bytes() == b"# caf\xe9\r\n127.0.0.7\tb.lab b\r\n192.0.2.8 db\r\n"
    assert result["ansible_facts"]["ansible_fqdn"] == "b.lab"
    assert not [name for name in etc(vm) if name.startswith(".tmp")]


def test_a_clone_keeps_the_line_of_its_original_and_says_so(host):
    vm = host("master1")
    others = "127.0.0.1 localhost\n198.51.100.1 master1\n2001:db8::1 master1.lab master1\n"
    vm.write("/etc/hosts", others)
    predicted = kube_hostname(vm, name="master2", check_mode=True)
    result = kube_hostname(vm, name="master2")
    assert vm.path("/etc/hosts").read_text() == f"{others}127.0.1.1 master2\n"
    assert result["warnings"] == predicted["warnings"]
    four, six = result["warnings"]
    assert "Line 2" in four and "198.51.100.1" in four and "2001:db8::1" in six
    again = kube_hostname(vm, name="master2")
    assert (again["changed"], again.get("warnings")) == (False, None)


def test_the_hosts_own_addresses_are_renamed_but_not_an_alias_that_begins_alike(host, tmp_path):
    vm = host("registry")
    lines = "192.0.2.7 {0} registry.k8s.io\n2001:db8::7 {0}.lab {0}\nfe80::7%lo {0} {0}.corp\n"
    vm.write("/etc/hosts", lines.format("registry"))
    vm.write("/etc/resolv.conf", "search corp\n")
    (tmp_path / "network.py").write_text(WITH_ADDRESSES)
    prefix = f"unshare --net {vm.python} -IS {tmp_path / 'network.py'}"
    (warning,) = kube_hostname(vm, prefix, name="node1")["warnings"]
    assert vm.path("/etc/hosts").read_text() == lines.format("node1")
    assert "registry.k8s.io" in warning


def test_modes_attributes_links_and_comments_survive(host):
    vm = host("old")
    vm.path("/etc/hosts").chmod(0o640)
    os.setxattr(vm.path("/etc/hosts"), "user.label", b"net_conf_t")
    vm.path("/etc/real").write_text("# set at install\nold\r\n")
    vm.run("ln -sf real /etc/hostname")
    assert kube_hostname(vm, name="new")["files"] == ["/etc/hostname", "/etc/hosts"]
    assert vm.path("/etc/hosts").stat().st_mode & 0o777 == 0o640
    assert os.getxattr(vm.path("/etc/hosts"), "user.label") == b"net_conf_t"
    assert vm.path("/etc/real").read_bytes() == b"# set at install\nnew\n"


def test_a_rename_that_was_only_half_made_by_hand_is_finished(host):
    vm = host("old")
    vm.run("hostname new")
    assert kube_hostname(vm, name="new")["changed"]
    assert vm.run("cat /etc/hostname /etc/hosts") == "new\n127.0.0.1 localhost\n127.0.1.1 new"


@pytest.mark.parametrize(
    ("setup", "prefix", "blamed"),
    [
        ("mount -o bind,ro /etc/hosts /etc/hosts", "", "/etc/hosts"),
        ("mount -o bind,ro /etc/cloud /etc/cloud", "", DROP_IN),
        ("", "setpriv --bounding-set=-all --inh-caps=-all --ambient-caps=-all", "running name"),
    ],
)
def test_a_failure_part_way_leaves_the_host_as_it_was(host, setup, prefix, blamed):
    vm = host("old", setup=f"mkdir /etc/cloud; {setup}")
    before = etc(vm)
    result = kube_hostname(vm, prefix=prefix, name="new")
    assert (result["cause"], result["changed"]) == ("host_change_failed", False)
    assert blamed in result["msg"]
    assert (etc(vm), vm.run("uname -n")) == (before, "old")


def test_user_data_that_outranks_the_host_is_pointed_out(host):
    vm = host("old")
    vm.path("/var/lib/cloud/instance").mkdir(parents=True)
    vm.path("/var/lib/cloud/instance/cloud-config.txt").write_text("manage_etc_hosts: true\n")
    (warning,) = kube_hostname(vm, name="new")["warnings"]
    assert "manage_etc_hosts" in warning


@pytest.mark.parametrize(
    ("first_process", "prefix", "told"),
    [("systemd", "", True), ("systemd", "unshare --uts", False), ("sshd", "", False)],
)
def test_hostnamed_is_told_only_about_its_own_host(host, first_process, prefix, told):
    vm = host("old", setup=f"mkdir -p /run/systemd/system; {first_process_named(first_process)}")
    install(vm, "hostnamectl", 'echo "$@" > /run/told')
    assert kube_hostname(vm, prefix=prefix, name="new")["changed"]
    assert vm.run("cat /run/told || true").endswith("set-hostname new") == told


def test_the_filter_and_the_test_give_the_listed_results(ansible):
    def shown(expression, **variables):
        return {"debug": {"msg": f"{{{{ {expression} }}}}"}, "vars": variables}

    fixable = [case for case in CASES if case["node_name"]]
    names = [case["given"] for case in CASES]
    tasks = [
        shown("cases | map(attribute='given') | map('muster.cluster.dns1123')", cases=fixable),
        shown("names | select('muster.cluster.dns1123')", names=names),
        shown("'A_1.example.com' | muster.cluster.dns1123(form='short')"),
        shown("'___' | muster.cluster.dns1123"),
    ]
    events = ansible.play(tasks, check=False).events
    fixed, valid, short, hopeless = (event["result"]["msg"] for event in events)
    assert fixed == [case["node_name"] for case in fixable]
    assert valid == [case["given"] for case in CASES if case["given"] == case["node_name"]]
    assert short == "a-1"
    assert "hostname_invalid" in hopeless
