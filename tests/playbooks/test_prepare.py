"""The playbook muster.cluster.prepare, on hosts that no installer has touched."""

import json

import pytest

from lab import pki, programs
from lab.controller import Ansible
from support import installed, kubelets

REPORT = "Report what is wrong"


def prepare(ansible, hosts, groups, *flags, **options):
    children = {group: {"hosts": dict.fromkeys(names)} for group, names in groups.items()}
    described = {"hosts": {name: host.vars for name, host in hosts.items()}, "children": children}
    (inventory := ansible.directory / "hosts.json").write_text(json.dumps({"all": described}))
    argv = ["muster.cluster.prepare", f"-i{inventory}", *flags]
    return ansible.run("ansible-playbook", *argv, **options)


@pytest.mark.parametrize(
    ("version", "groups"),
    [
        ("2.18", {"kube-master": ["Master_1"], "etcd": ["db_1"], "bastion": ["gate_1"]}),
        ("newest", {"masters": ["Master_1"], "new_nodes": ["db_1"], "lb": ["gate_1"]}),
    ],
)
def test_the_clusters_hosts_get_valid_names_once(host, tmp_path, version, groups):
    ansible = Ansible(tmp_path, version)
    hosts = {name: host(name) for name in ("Master_1", "db_1", "gate_1")}

    # kubeadm's kubelet crash-loops until the host joins.
    kubelets.unit(hosts["db_1"], "kubelet", "activating/auto-restart", restarts=90)

    def names():
        return [machine.run("uname -n") for machine in hosts.values()]

    assert prepare(ansible, hosts, groups, "--check").changed() == ["Master_1", "db_1"]
    assert names() == list(hosts)
    assert "WARNING]: Could not match" not in prepare(ansible, hosts, groups).output
    assert names() == ["master-1", "db-1", "gate_1"]
    assert prepare(ansible, hosts, groups).changed() == []


def test_what_would_stop_the_installer_fails_its_host_alone(host, ansible):
    hosts = {name: host(name) for name in ("m1", "w1", "w_2")}
    ca = pki.authority(hosts["m1"].directory)
    installed.pair(hosts["m1"], "/etc/kubernetes/pki/ca", ca)
    installed.pair(hosts["m1"], "/etc/kubernetes/pki/apiserver", ca.issue("api", days=(-9, -1)))
    # An installer that stopped half way will start this kubelet again.
    hosts["w1"].write("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n")
    kubelets.unit(hosts["w1"], "kubelet", "inactive/dead")
    groups = {"kube_control_plane": ["m1"], "kube_node": ["w1", "w_2"]}
    run = prepare(ansible, hosts, groups, "-eprepare_rename=false", check=False)
    assert [name for name, result in sorted(run.hosts.items()) if result["failed"]] == ["m1", "w_2"]
    assert [finding["cause"] for finding in run.task(REPORT)["m1"]["msg"]] == ["tls_expired"]
    assert (run.hosts["w_2"]["cause"], run.changed()) == ("hostname_invalid", [])


def test_a_host_that_is_listed_by_its_address_keeps_its_own_name(host, ansible):
    hosts = {"192.0.2.1": host("good.example.com"), "192.0.2.2": host("Bad_Name")}
    assert "Bad_Name -> bad-name" in prepare(ansible, hosts, {"nodes": list(hosts)}).output
    assert [it.run("uname -n") for it in hosts.values()] == ["good.example.com", "bad-name"]


def test_a_host_whose_python_is_too_old_for_ansibles_facts_is_prepared(host, ansible):
    old = host("Old_1", python=programs.python("3.6"))
    prepare(ansible, {"Old_1": old}, {"kube_node": ["Old_1"]})
    assert old.run("uname -n") == "old-1"
