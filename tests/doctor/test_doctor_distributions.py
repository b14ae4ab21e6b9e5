"""No false alarm on k3s, RKE2 and OpenShift 4, whose files the tests write as their source does."""

import json

import pytest

from lab import pki
from support import installed, kubelets, rancher
from support.elsewhere import call
from support.findings import about, found, verdict

K3S_UNIT = "ExecStart=/usr/local/bin/k3s \\\n    agent \\\n\t'--node-name' \\\n\t'chosen' \\\n\n"


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    with rancher.RancherEtcd(tmp_path_factory.mktemp("etcd")) as running:
        yield running


@pytest.mark.parametrize("program", ["k3s", "rke2"])
def test_a_healthy_servers_etcd_is_found_and_passes(host, cluster, etcd, program):
    machine = host("m1")
    rancher.server(machine, cluster, etcd, program, "m1")
    result = call(machine, "kube_doctor")
    assert (found(result), verdict(result, "etcd"), verdict(result, "pki")) == ([], "ok", "ok")


def test_rke2s_etcd_is_asked_as_its_api_server_asks_it(host, cluster, etcd):
    machine = host("m1")
    rancher.server(machine, cluster, etcd, "rke2", "m1")
    tls = "/var/lib/rancher/rke2/server/tls/etcd"
    files = [f"{tls}/{name}" for name in ("server-ca.crt", "client.crt", "client.key")]
    rancher.static_pod(machine, "kube-apiserver", installed.etcd_flags(etcd, *files))
    assert verdict(call(machine, "kube_doctor"), "etcd") == "ok"
    installed.pair(machine, f"{tls}/client", cluster.admin)
    assert found(call(machine, "kube_doctor"), area="etcd") == [("etcd", "client_cert_untrusted")]


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"/etc/rancher/k3s/config.yaml.d/10-name.yaml": "node-name: chosen\n"},
        {"/etc/systemd/system/k3s-agent.service": K3S_UNIT},
        {
            "/etc/systemd/system/k3s-agent.service": "EnvironmentFile=-/etc/default/%N\n",
            "/etc/default/k3s-agent": "K3S_NODE_NAME='chosen'\n",
        },
        {
            "/etc/systemd/system/k3s-agent.service": "ExecStart=k3s agent -c /etc/own.yaml\n",
            "/etc/own.yaml.d/name.YML": "node-name: chosen\n",
        },
    ],
    ids=["credential", "config", "unit", "environment", "own config"],
)
def test_the_name_that_k3s_was_given_is_seen_though_it_erases_its_flags(host, cluster, files):
    machine = host("vm_1")
    rancher.agent(machine, cluster, "k3s", "chosen")
    kubelets.start_k3s(machine)
    for path, text in files.items():
        machine.write(path, text)
        # With no journal, the credential alone could not tell this from a rename.
        machine.run("sleep 0.2; touch /etc/hostname")
    assert verdict(call(machine, "kube_doctor"), "hostname") == "ok"
    if not files:
        renamed = call(machine, "kube_hostname", name="vm-1")
        assert (renamed["changed"], renamed.get("cause")) == (True, None)
        assert "told to run as chosen" in renamed["warnings"][0]


def test_the_name_in_the_environment_of_a_stopped_rke2_is_seen(host):
    machine = host("vm_1")
    machine.write("/etc/systemd/system/rke2-agent.service", "EnvironmentFile=-/etc/default/%N\n")
    assert verdict(call(machine, "kube_doctor"), "hostname") == "ERROR"
    machine.write("/etc/default/rke2-agent", "RKE2_NODE_NAME=chosen\n")
    assert verdict(call(machine, "kube_doctor"), "hostname") == "ok"


def test_a_k3s_that_has_the_hosts_name_keeps_it(host, cluster):
    machine = host("old")
    rancher.agent(machine, cluster, "k3s", "old")
    kubelets.start_k3s(machine)
    assert call(machine, "kube_hostname", name="new")["cause"] == "node_joined"
    forced = call(machine, "kube_hostname", name="new", rename_joined=True)
    assert forced["cause"] == "kubelet_stale_name"


def test_openshift_4s_kubelet_conf_is_neither_a_kubeconfig_nor_proof_of_joining(host, cluster):
    machine = host("vm_1")
    settings = "kind: KubeletConfiguration\napiVersion: kubelet.config.k8s.io/v1beta1\n"
    machine.write("/etc/kubernetes/kubelet.conf", settings)
    assert "kubelet.conf" not in json.dumps(call(machine, "kube_doctor"))
    assert "cause" not in call(machine, "kube_hostname", name="w1")

    def joined(days):
        user = kubelets.credential(cluster, "w1", days=days)
        current = "/var/lib/kubelet/pki/kubelet-client-current.pem"
        machine.write(current, user.cert.read_text() + user.key.read_text())
        config = cluster.config()
        config["users"][0]["user"] = dict.fromkeys(("client-certificate", "client-key"), current)
        machine.write("/var/lib/kubelet/kubeconfig", json.dumps(config))
        return call(machine, "kube_doctor")

    # Its signers and the kubelet's certificates last a month, and renew themselves.
    signer = pki.authority(machine.directory, "kube-csr-signer_@1", days=(-20, 10))
    machine.write("/etc/kubernetes/kubelet-ca.crt", signer.cert.read_text())
    result = joined(days=(-20, 10))
    assert (found(result), about(result, "pki")) == ([], [])
    assert result["kubeconfig"] == "/var/lib/kubelet/kubeconfig"
    assert [f["cause"] for f in about(joined(days=(-28, 2)), "pki")] == ["cert_expiring"]
    assert call(machine, "kube_hostname", name="w2")["cause"] == "node_joined"
