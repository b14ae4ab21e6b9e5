"""kube_doctor and the host's kubelet and Node. Scripts play the kubelet and systemd."""

import base64
import json
import subprocess

import pytest

from support import kubelets
from support.elsewhere import call
from support.findings import about, found, verdict

STARTED = "Started kubelet.service - kubelet: The Kubernetes Node Agent.\n"
STOPPED = (
    "Stopped kubelet.service - kubelet: The Kubernetes Node Agent.\n"
    "kubelet.service: Consumed 46.528s CPU time.\n"
)
RESTARTED = f"kubelet.service: Scheduled restart job, restart counter is at 7.\n{STOPPED}{STARTED}"
SWAP = "failed to run Kubelet: running with swap on is not supported, please disable swap"
UNCONFIGURED = "failed to load kubelet config file, path: /var/lib/kubelet/config.yaml"


def crash(error):
    return (
        f'{STARTED}E1225 10:00:02.113355     712 run.go:72] "command failed" err="{error}"\n'
        "kubelet.service: Main process exited, code=exited, status=1/FAILURE\n"
        "kubelet.service: Failed with result 'exit-code'.\n"
        "kubelet.service: Consumed 6.353s CPU time.\n"
    )


@pytest.fixture
def register(cluster, unique):
    def with_condition(status="True", **ready):
        conditions = [{"type": "Ready", "status": status, **ready}]
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": unique}}
        cluster.kubectl("create", "-f-", stdin={**node, "status": {"conditions": conditions}})

    yield with_condition
    cluster.kubectl("delete", "node,csr", unique, "--ignore-not-found")


@pytest.fixture
def worker(host, cluster, unique):
    """A host that has joined as the Node `unique`, and has only the kubelet's credential."""
    machine = host(unique)
    kubelets.join(machine, cluster, unique)
    return machine


def test_a_kubelet_that_is_down_is_reported_with_the_line_that_says_why(worker, register):
    register()
    stop = f"{crash(UNCONFIGURED)}{STARTED}Stopping kubelet.service...\n{STOPPED}"
    for state, log, seen, line in [
        ("activating/auto-restart", crash(UNCONFIGURED) + crash(SWAP), "crash-looping", SWAP),
        ("failed/failed", crash(SWAP), "has failed", SWAP),
        ("inactive/dead", stop, "is stopped", "Stopped kubelet.service"),
    ]:
        kubelets.unit(worker, "kubelet", state, log, restarts=7)
        result = call(worker, "kube_doctor")
        assert (found(result), result["healthy"]) == ([("kubelet", "kubelet_down")], False)
        assert seen in result["msg"] and line in result["msg"]
        assert "config.yaml" not in result["msg"] and "enable" not in result["fix"]
    kubelets.unit(worker, "kubelet", "inactive/dead", enabled=False)
    assert "systemctl enable --now kubelet" in call(worker, "kube_doctor")["fix"]


def test_a_crash_loop_is_seen_while_the_kubelet_is_up_for_a_moment(worker, register):
    register()
    kubelets.unit(worker, "kubelet", "active/running", crash(SWAP) + RESTARTED, restarts=7)
    kubelets.start(worker)
    assert SWAP in call(worker, "kube_doctor")["msg"]
    # kubeadm join ends the loop with a restart, which leaves systemd's count as it is.
    kubelets.unit(worker, "kubelet", "active/running", crash(UNCONFIGURED) + STARTED, restarts=7)
    result = call(worker, "kube_doctor")
    assert (found(result), verdict(result, "kubelet"), verdict(result, "node")) == ([], "ok", "ok")


def test_secrets_in_the_log_do_not_reach_the_result(worker):
    error = (
        "token abcdef.s3cret0123456789 and K10ab::server:s3cret were refused by "
        "https://me:s3cret@proxy with Bearer eyJhbGciOiJub25lIn0.s3cret.x"
    )
    kubelets.unit(worker, "kubelet", "failed/failed", crash(error))
    result = call(worker, "kube_doctor")
    assert "were refused by" in result["msg"]
    assert "s3cret" not in json.dumps(result)


def test_a_kubelet_is_no_fault_until_an_installer_has_configured_it(host):
    machine = host("n1")
    assert verdict(call(machine, "kube_doctor"), "kubelet") == "skipped"
    kubelets.unit(machine, "kubelet", "activating/auto-restart", crash(UNCONFIGURED), restarts=90)
    machine.write("/etc/kubernetes/manifests/kube-vip.yaml", "kind: Pod\n")
    result = call(machine, "kube_doctor")
    assert (verdict(result, "kubelet"), verdict(result, "node")) == ("skipped", "skipped")
    machine.write("/var/lib/kubelet/config.yaml", "kind: KubeletConfiguration\n")
    assert call(machine, "kube_doctor")["cause"] == "kubelet_down"


def test_without_systemd_the_process_decides(worker, register):
    register()
    result = call(worker, "kube_doctor")
    assert found(result, "warning", "kubelet") == [("kubelet", "kubelet_down")]
    worker.install("kubelet", "exit 1")
    assert found(call(worker, "kube_doctor")) == [("kubelet", "kubelet_down")]
    kubelets.start(worker)
    assert found(call(worker, "kube_doctor")) == []


def test_rke2s_kubelet_is_down_though_its_service_runs(host, cluster, unique, register):
    register()
    machine = host(unique)
    kubelets.join(machine, cluster, unique, "/var/lib/rancher/rke2/agent/kubelet.kubeconfig")
    kubelets.unit(machine, "rke2-server", "inactive/dead", enabled=False)
    kubelets.unit(machine, "rke2-agent", "active/running", 'level=error msg="Kubelet exited"')
    machine.write("/var/lib/rancher/rke2/agent/logs/kubelet.log", "Error: unknown flag: --old\n")
    [finding] = about(call(machine, "kube_doctor"), "kubelet")
    assert (finding["service"], finding["log"]) == ("rke2-agent", "Error: unknown flag: --old")


def test_rkes_kubelet_is_a_container(worker, register):
    register()
    directory = "/var/lib/docker/containers/0b"
    worker.write(f"{directory}/0b-json.log", json.dumps({"log": f"Error: {SWAP}\n"}) + "\n")

    def examine(**state):
        config = {"Name": "/kubelet", "State": state}
        worker.write(f"{directory}/config.v2.json", json.dumps(config))
        return call(worker, "kube_doctor")

    assert found(examine(Running=True)) == []
    result = examine(Running=True, Restarting=True)
    assert SWAP in result["msg"] and "docker logs kubelet" in result["fix"]


def test_the_hosts_own_node_is_missing_and_then_not_ready(worker, cluster, register):
    kubelets.start(worker)
    assert found(call(worker, "kube_doctor")) == [("node", "object_missing")]
    register("False", reason="KubeletNotReady", message="NetworkReady=false: no CNI")
    for connection in ({}, {"kubeconfig": cluster.config()}):
        result = call(worker, "kube_doctor", **connection)
        assert found(result) == [("node", "object_not_ready")]
        assert "NetworkReady=false: no CNI" in result["msg"] and "plugin" in result["fix"]
    # A user who may not read Nodes does not hide it.
    result = call(worker, "kube_doctor", kubeconfig=cluster.config(user="alice"))
    assert found(result, area="node") == [("node", "object_not_ready")]


def test_the_node_is_not_missed_in_another_cluster(worker, cluster):
    kubelets.start(worker)
    path = worker.path("/etc/kubernetes/kubelet.conf")
    config = json.loads(path.read_text())
    stranger = base64.b64encode(cluster.ca.issue("other-ca", ca=True).cert.read_bytes()).decode()
    config["clusters"][0]["cluster"]["certificate-authority-data"] = stranger
    path.write_text(json.dumps(config))
    assert verdict(call(worker, "kube_doctor", kubeconfig=cluster.config()), "node") == "skipped"


def test_a_pending_serving_request_is_named_until_it_is_approved(worker, cluster, unique, register):
    register()
    kubelets.start(worker)
    user = kubelets.credential(cluster, unique)
    subject = f"/O=system:nodes/CN=system:node:{unique}"
    pem = subprocess.check_output(["openssl", "req", "-new", "-key", user.key, "-subj", subject])
    spec = {
        "signerName": "kubernetes.io/kubelet-serving",
        "usages": ["digital signature", "server auth"],
        "request": base64.b64encode(pem).decode(),
    }
    kind = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
    request = {**kind, "metadata": {"name": unique}, "spec": spec}
    as_node = f"--kubeconfig={cluster.kubeconfig(user=user)}"
    cluster.kubectl(as_node, "create", "--validate=false", "-f-", stdin=request)

    [finding] = about(call(worker, "kube_doctor"), "node")
    assert (finding["severity"], finding["request"]) == ("warning", unique)
    assert f"kube_csr and nodes: [{unique}]" in finding["fix"]
    cluster.kubectl("certificate", "approve", unique)
    assert about(call(worker, "kube_doctor"), "node") == []


def test_a_joined_node_that_was_renamed_and_restarted_is_refused(host, cluster, unique, register):
    register()
    machine = host("new")
    kubelets.join(machine, cluster, unique)
    kubelets.start(machine, flags="--kubeconfig=/etc/kubernetes/kubelet.conf")
    assert found(call(machine, "kube_doctor")) == [("hostname", "node_joined")]
    checked = call(machine, "kube_hostname", state="checked")
    assert (checked["cause"], checked["kubelet_name"]) == ("node_joined", "new")
    assert f"name: {unique}" in checked["fix"]
    assert unique in call(machine, "kube_hostname", name="new")["warnings"][0]


def test_a_restart_is_not_advised_where_it_would_cut_the_kubelet_off(worker, unique):
    kubelets.start(worker)
    call(worker, "kube_hostname", name="new", rename_joined=True)
    checked = call(worker, "kube_hostname", state="checked")
    assert checked["cause"] == "kubelet_stale_name"
    assert checked["fix"].startswith("Give the host its name back")


@pytest.mark.parametrize("flag", ["--hostname-override={}", "--cloud-provider=aws"])
def test_a_kubelet_need_not_have_the_hosts_name(host, cluster, unique, flag):
    machine = host("other")
    kubelets.join(machine, cluster, unique)
    kubelets.start(machine, flags=flag.format(unique.upper()))
    assert "cause" not in call(machine, "kube_hostname", state="checked")
