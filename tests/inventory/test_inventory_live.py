"""The inventory plugin on the Nodes of a real API server. No Node is connected to."""

import http.client
import json
import ssl
from contextlib import closing

import pytest

from lab.control_plane import ControlPlane
from lab.process import free_port
from support import inventory_steps

site = inventory_steps.site

ROLE = "node-role.kubernetes.io/"
LONG_NAME = f"{'n' * 60}.example.com"
CROWD = 520


def node(name, addresses, labels=(), ready="True", **spec):
    status = {
        "addresses": [{"type": kind, "address": at} for kind, at in addresses.items()],
        "conditions": [{"type": "Ready", "status": ready}],
        "nodeInfo": {"architecture": "arm64", "kubeletVersion": "v1.34.0"},
    }
    return {"metadata": {"name": name, "labels": dict(labels)}, "spec": spec, "status": status}


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    """A cluster of its own, because Nodes are in no namespace and a controller would taint them."""
    hostile = node("rogue", {"InternalIP": "-oProxyCommand=id", "ExternalIP": "{{ 6 * 7 }}"})
    hostile["status"]["nodeInfo"]["kubeletVersion"] = "{{ 6 * 7 }}"
    taint = {"key": "dedicated", "value": "db", "effect": "NoSchedule"}
    both = {"InternalIP": "192.0.2.1", "ExternalIP": "203.0.113.1"}
    with ControlPlane(tmp_path_factory.mktemp("nodes")) as plane:
        cluster = plane.start().wait()
        trust = ssl.create_default_context(cafile=cluster.ca.cert)
        trust.load_cert_chain(cluster.admin.cert, cluster.admin.key)
        with closing(
            http.client.HTTPSConnection("127.0.0.1", cluster.ports[0], context=trust)
        ) as api:
            for item in [
                node("m2", {"InternalIP": "192.0.2.2"}, {f"{ROLE}master": ""}),
                node("m1", both, {f"{ROLE}control-plane": "", "few": "yes"}),
                node(LONG_NAME, {"Hostname": "db"}, {"few": "yes"}, "Unknown", taints=[taint]),
                hostile,
                *(node(f"w{n}", {"InternalIP": f"2001:db8::{n}"}) for n in range(CROWD)),
            ]:
                api.request("POST", "/api/v1/nodes", json.dumps(item))
                with api.getresponse() as answer:
                    assert json.load(answer)["kind"] == "Node"
        yield cluster


def test_all_pages_of_nodes_become_hosts(site, nodes):
    site.write("admin.conf", json.dumps(nodes.config()))
    found = site.load(
        kubeconfig="admin.conf",
        address_types=["ExternalIP", "InternalIP", "Hostname"],
        groups={"not_ready": "not kube_node_ready"},
    )
    assert any("continue=ey" in event["requestURI"] for event in nodes.requests())
    assert found.groups["masters"] == found.groups["etcd"] == ["m1", "m2"]
    assert (len(found.groups["kube_node"]), found.groups["not_ready"]) == (CROWD + 2, [LONG_NAME])
    master, worker = found.hosts["m1"], found.hosts[LONG_NAME]
    assert (master["ansible_host"], master["ip"]) == ("203.0.113.1", "192.0.2.1")
    assert master["node_labels"] == {f"{ROLE}control-plane": "", "few": "yes"}
    assert (master["kube_node_architecture"], master["kube_node_version"]) == ("arm64", "v1.34.0")
    assert master["kube_node_roles"] == ["control-plane"]
    assert (worker["kube_node_name"], worker["ansible_host"]) == (LONG_NAME, "db")
    assert "dedicated=db:NoSchedule" in worker["node_taints"]
    assert "ansible_host" not in found.hosts["rogue"]
    assert "rogue: no usable address" in found.said


def test_the_cache_answers_without_the_server_and_keeps_text_as_text(site, nodes):
    config = site.write("admin.conf", json.dumps(nodes.config()))
    source = site.plugin(
        kubeconfig="admin.conf",
        label_selectors=["!few", f"!{ROLE}master"],
        cache=True,
        cache_plugin="ansible.builtin.jsonfile",
        cache_connection=str(site.directory / "cache"),
    )
    assert len(site.list(source).hosts) == CROWD + 1
    config.write_text(json.dumps(nodes.config(server=f"https://127.0.0.1:{free_port()}")))
    task = {"debug": {"msg": "{{ kube_node_version }} {{ kube_node_addresses.ExternalIP }}"}}
    assert site.ansible.play([task], source, "-lrogue").result["msg"] == "{{ 6 * 7 }} {{ 6 * 7 }}"
    flushed = site.ansible.play([task], source, "-lrogue", "--flush-cache", check=False)
    assert "tcp_refused" in flushed.output


def test_a_cluster_that_cannot_be_read_says_why(site, nodes):
    dead = f"https://127.0.0.1:{free_port()}"
    found = site.list(
        site.plugin("a.muster.yml", kubeconfig=nodes.kubeconfig(server=dead)),
        site.plugin("b.muster.yml", kubeconfig=nodes.kubeconfig(user="alice")),
        site.plugin("c.muster.yml", kubeconfig=nodes.kubeconfig(user="alice"), token="wrong"),
        site.plugin("d.muster.yml", kubeconfig="absent.conf"),
    )
    assert found.hosts == {}
    for cause in ("tcp_refused", "forbidden", "unauthorized", "invalid_kubeconfig"):
        assert f"{cause}:" in found.said
