"""The inventory plugin on RKE files. The samples' addresses are never connected to."""

import json
from pathlib import Path

from lab import causes, core, programs
from support import inventory_steps

site = inventory_steps.site

SAMPLE = Path(__file__).parents[1] / "cases/inventory/cluster.yml"


def test_an_rke_file_gives_both_installers_their_groups_and_logins(site):
    site.write("rke/cluster.yml", b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    found = site.load(rke="rke/cluster.yml")
    master, worker, etcd = "master1", "worker1.example.com", "192.0.2.13"
    assert found.groups == {
        **{"all": [], "kube_control_plane": [master], "masters": [master], "kube_node": [worker]},
        **{"etcd": [master, etcd], "k8s_cluster": [master, worker], "nodes": [master, worker]},
        "OSEv3": [master, worker, etcd],
    }
    assert found.hosts[worker] == {
        "ansible_host": worker,
        "ansible_port": 2222,
        "ansible_user": "deploy",
        "ansible_ssh_private_key_file": str(site.directory / "rke/keys/worker1"),
        "ip": "198.51.100.21",
        "kube_node_name": worker,
        "kube_node_roles": ["worker"],
        "node_labels": {"ingress": "true", "note": "{{ lookup('env', 'HOME') }}"},
        "node_taints": ["dedicated=true:NoSchedule"],
        "muster_kubeconfig": str(site.directory / "rke/kube_config_cluster.yml"),
    }
    assert found.hosts[master]["ansible_host"] == found.hosts[master]["ip"] == "192.0.2.11"
    assert found.hosts[master]["ansible_ssh_private_key_file"] == "~/.ssh/cluster"
    assert "placeholder" not in json.dumps(found.hosts) + found.said
    assert "even number of members (2)" in found.said


def test_text_in_the_file_stays_text_through_compose_and_plays(site):
    node = {"address": "a", "user": "u", "role": ["controlplane"], "ssh_key_path": "/{{ 4 + 4 }}"}
    node |= {"labels": {"note": "{{ 1 + 1 }}"}, "taints": [{"key": "{{3}}", "effect": "NoExecute"}]}
    other = {"address": "b", "user": "u", "role": ["worker"], "labels": {"{{ 2 + 2 }}": "key"}}
    site.write("cluster.yml", json.dumps({"nodes": [node, other]}))
    compose = {"copy": "node_labels.note | default('') | trim", "key": "node_labels | first"}
    source = site.plugin(rke="cluster.yml", compose=compose, strict=True)
    seen = site.evaluate(source, "[copy, key, node_taints, ansible_ssh_private_key_file]")
    assert seen["a"] == ["{{ 1 + 1 }}", "note", ["{{3}}:NoExecute"], "/{{ 4 + 4 }}"]
    assert seen["b"][1] == "{{ 2 + 2 }}"


def test_every_mistake_is_reported_at_once_and_no_host_is_added(site):
    site.write(
        "cluster.yml",
        """
        nodes:
        - {address: 192.0.2.1, user: u, role: [worker], hostname_override: web_1}
        - {address: 192.0.2.2, user: u, role: [master], hostname_override: Web-1}
        - {address: 192.0.2.1, port: "22", role: [etcd], hostname_override: ___}
        - {address: -oProxyCommand=id, user: 'u" -o "x', role: [worker]}
        """,
    )
    found = site.load(rke="cluster.yml")
    assert found.hosts == {}
    for mistake in [
        '"Web-1" "192.0.2.2": unknown role "master"',
        'node 3 "___" "192.0.2.1": the required field user is missing',
        "hostname_override cannot be made a Node name",
        "would share the Node name web-1",
        "duplicate address 192.0.2.1 and port 22",
        "is not an IP address",
        "is not an account's name",
        "cluster.yml: there is no control plane",
    ]:
        assert mistake.replace(" ", "") in found.said.replace(" ", "")


def test_a_node_behind_a_bastion_is_reached_and_named(site, host):
    bastion, node = host("bastion"), host("vm_1")
    key = site.write("it's a key", Path(bastion.vars["ansible_ssh_private_key_file"]).read_text())
    key.chmod(0o600)
    options = "-F/dev/null -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null"
    ssh = site.write("bin/ssh", f'#!/bin/sh\nexec {programs.tool("openssh", "ssh")} {options} "$@"')
    ssh.chmod(0o755)
    login = {"address": "127.0.0.1", "user": "root"}
    entry = {**login, "port": node.port, "role": ["controlplane"], "hostname_override": "Master1"}
    entry["ssh_key_path"] = node.vars["ansible_ssh_private_key_file"]
    jump = {**login, "port": bastion.port, "ssh_key_path": key.name}
    site.write("cluster.yml", json.dumps({"nodes": [entry], "bastion_host": jump}))
    source = site.plugin(
        rke="cluster.yml", compose={"ansible_python_interpreter": f"'{node.python}'"}
    )
    path = f"{ssh.parent}:{site.ansible.env['PATH']}"
    site.ansible.module("muster.cluster.kube_hostname", {}, source, env={"PATH": path})
    assert node.run("uname -n") == "master1"
    assert "Accepted publickey" in (bastion.directory / "sshd.log").read_text()


def test_a_file_that_is_not_rkes_is_refused_and_not_read_as_no_hosts(tmp_path):
    path = tmp_path / "cluster.yml"
    path.write_text("- hosts: all\n  roles: [kubespray_defaults]\n")
    request = json.dumps({"path": str(path), "require_control_plane": False})
    result = json.loads(core.library().call("inventory_rke", request))
    causes.note(result)
    assert result["cause"] == "invalid_inventory"
    assert result["msg"] == f"{path}: it has no list called nodes."
