"""From a bare machine to a Ready node, on a real one. Each test starts where the last one ended."""

import base64

from lab import CHECKOUT
from lab.guest.machine import TIMEOUT
from lab.process import wait_until
from support.real_node import (
    ASK_STATIC_POD,
    STANDALONE_KUBELET,
    Worker,
    failing,
    is_ready,
    listed,
    on_master,
    task,
    wait_for_kubelet_to_log,
    workload,
)

BAD_NAME, NAME, NEW_NAME = "vm_10_205_debian", "vm-10-205-debian", "worker-1"
EXAMPLE = CHECKOUT / "examples/rename-node.yml"
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
LOOPING = "[ $(systemctl show kubelet --property=NRestarts --value) -ge 2 ]"
SERVICES = [workload("Deployment", "web"), workload("DaemonSet", "agent")]


def fresh(name):
    node = {"kind": "Node", "name": name, "fresh": True}
    return on_master("kube_wait", objects=[node], timeout=TIMEOUT)


def running(*definitions):
    return on_master("kube_apply", definition=list(definitions), wait=True, timeout=TIMEOUT)


def test_a_kubelet_that_crash_loops_until_it_is_configured_is_no_fault(guest, worker):
    guest.wait_for(LOOPING)
    assert worker.doctor() == {}


def test_under_a_bad_name_the_kubelet_rejects_its_static_pod_and_the_doctor_says_why(guest, worker):
    # Debian's hostname(1) refuses this name, so cloud-init could only put it in the files.
    guest.run(f"systemctl stop kubelet; echo {BAD_NAME} > /proc/sys/kernel/hostname")
    for path, text in STANDALONE_KUBELET.items():
        guest.write(path, text)
    guest.run("systemctl start kubelet")
    wait_for_kubelet_to_log(guest, f"static-{BAD_NAME}.*RFC 1123")
    assert not guest.succeeds(ASK_STATIC_POD)

    findings = worker.doctor()
    assert list(findings) == ["hostname_invalid"]
    assert NAME in findings["hostname_invalid"]["fix"]


def test_the_static_pod_runs_after_the_rename_and_a_restart_of_the_kubelet(guest, worker):
    stale, restarted, again = worker.play(
        failing("kube_hostname"),
        task("kube_hostname", restart_kubelet=True),
        task("kube_hostname", restart_kubelet=True),
    )
    assert (stale["cause"], stale["kubelet_name"]) == ("kubelet_stale_name", BAD_NAME)
    assert restarted["kubelet_restarted"]
    assert not again["changed"]
    assert guest.run("uname -n; hostnamectl --static").split() == [NAME, NAME]
    guest.wait_for(ASK_STATIC_POD)
    assert guest.run(ASK_STATIC_POD) == NAME


def test_the_name_outlasts_a_reboot_under_cloud_init(guest, worker):
    guest.reboot()
    # /run is new at each boot.
    assert "DataSourceNoCloud" in guest.run("cat /run/cloud-init/result.json")
    assert guest.run("uname -n") == NAME
    hosts = guest.run("cat /etc/hosts").split()
    assert NAME in hosts and BAD_NAME not in hosts
    guest.wait_for(ASK_STATIC_POD)
    assert not worker.play(task("kube_hostname"))[0]["changed"]


def test_kubeadm_joins_with_the_token(guest, cluster, worker):
    guest.run("systemctl stop kubelet; rm -r /etc/default/kubelet /var/lib/kubelet/pki")
    token, again, _, ready = worker.play(
        on_master("kube_token"),
        on_master("kube_token") | {"register": "bootstrap"},
        {"ansible.builtin.command": "{{ bootstrap.join_command }}"},
        fresh(NAME),
    )
    assert token["changed"] and not again["changed"]
    assert not ready["changed"] and is_ready(cluster.get("node", NAME))
    askers = {request["spec"]["username"] for request in listed(cluster, "csr")}
    assert f"system:bootstrap:{token['token'].partition('.')[0]}" in askers


def test_the_api_server_trusts_the_kubelet_once_its_certificate_is_approved(cluster, worker):
    health = ["get", f"--raw=/api/v1/nodes/{NAME}/proxy/healthz"]
    serving = ["csr", "--field-selector=spec.signerName=kubernetes.io/kubelet-serving"]
    wait_until(lambda: listed(cluster, *serving), "the serving request", TIMEOUT, interval=3)
    requests = [request["metadata"]["name"] for request in listed(cluster, *serving)]
    assert "tls: internal error" in cluster.kubectl(*health, check=False).stderr
    [pending] = worker.doctor().values()
    assert (pending["severity"], pending["request"] in requests) == ("warning", True)

    approve = on_master("kube_csr", wait=True, timeout=TIMEOUT)
    [first] = worker.play(approve)
    assert (sorted(first["approved"]), first["refused"]) == (requests, [])
    assert cluster.kubectl(*health).stdout == "ok"

    # As the controller-manager does after an hour.
    cluster.kubectl("delete", "csr", "--all")
    assert not worker.play(approve)[0]["changed"]
    assert worker.doctor() == {}


def test_labels_decide_whether_real_workloads_become_ready(cluster, worker):
    job = workload("Job", "sum", "echo $((6 * 7))")
    job["spec"]["template"]["spec"]["nodeSelector"] = {"example.com/pool": "batch"}
    label = on_master("kube_node", labels={"example.com/pool": "batch"})
    unscheduled, labelled, applied, *again = worker.play(
        on_master("kube_apply", definition=job, wait=True, timeout=10) | {"ignore_errors": True},
        label,
        running(job, *SERVICES),
        label,
        running(job, *SERVICES),
    )
    assert unscheduled["cause"] == "object_not_ready" and "selector" in unscheduled["msg"]
    assert labelled["changed"] and applied["changed"]
    assert [result["changed"] for result in again] == [False, False]
    pods = listed(cluster, "pods", "--selector=app in (web, agent)")
    assert [is_ready(pod) for pod in pods] == [True, True]
    assert cluster.kubectl("logs", "job/sum").stdout == "42\n"


def test_a_job_that_fails_is_reported_with_its_last_words(cluster, worker):
    job = workload("Job", "migrate", "echo no such table > /dev/termination-log; exit 3")
    [result] = worker.play(running(job) | {"ignore_errors": True})
    assert result["failed"] and result["msg"].count("no such table") == 1
    cluster.kubectl("delete", "job", "migrate")


def test_the_doctor_calls_a_stopped_kubelet_down(guest, worker):
    guest.run("systemctl stop kubelet")
    down = worker.doctor()["kubelet_down"]
    assert "is stopped" in down["msg"] and down["log"].startswith("Stopped kubelet.service")


def test_the_doctor_quotes_a_kubelet_that_crash_loops(guest, worker):
    guest.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--network-plugin=cni")
    guest.run("systemctl start kubelet")
    guest.wait_for(LOOPING)
    down = worker.doctor()["kubelet_down"]
    assert "crash-looping" in down["msg"] and "unknown flag: --network-plugin" in down["log"]

    guest.run("rm /etc/default/kubelet; systemctl restart kubelet")
    worker.play(fresh(NAME))
    assert "kubelet_down" not in worker.doctor()


def test_rolling_drains_and_reboots_the_node_and_returns_it_to_service(guest, cluster, worker):
    boot = guest.run(BOOT_ID)
    [web] = listed(cluster, "pods", "--selector=app=web")
    run = worker.playbook("muster.cluster.rolling", "--extra-vars=rolling_reboot=true")

    evicted = run.task("Drain the Node")[worker.name]["evicted"]
    assert f"default/{web['metadata']['name']}" in evicted
    assert not [pod for pod in evicted if pod.startswith(("default/agent-", "default/static-"))]
    node = cluster.get("node", NAME)
    assert boot != guest.run(BOOT_ID) == node["status"]["nodeInfo"]["bootID"]
    assert is_ready(node) and not node["spec"].get("unschedulable")
    assert not [key for key in node["metadata"]["annotations"] if "rolling" in key]
    worker.play(running(*SERVICES))


def test_a_joined_node_is_not_renamed_and_a_rename_by_other_means_is_seen(guest, worker):
    [refused] = worker.play(failing("kube_hostname", name="other"))
    assert (refused["cause"], guest.run("uname -n")) == ("node_joined", NAME)

    guest.run("hostnamectl set-hostname other; systemctl restart kubelet")
    wait_for_kubelet_to_log(guest, f"other.* is forbidden.*{NAME}")
    assert "node_joined" in worker.doctor()
    checked, restored, _ = worker.play(
        failing("kube_hostname", state="checked"),
        task("kube_hostname", restart_kubelet=True),
        fresh(NAME),
    )
    assert (checked["cause"], checked["kubelet_name"]) == ("node_joined", "other")
    assert restored["kubelet_restarted"]


def test_the_example_renames_the_joined_node(ansible, guest, cluster):
    worker = Worker(ansible, guest, cluster, NEW_NAME, node_labels={"example.com/pool": "web"})
    assert worker.playbook(EXAMPLE, "--check").changed("Drain it") == [NEW_NAME]
    assert not cluster.get("node", NAME)["spec"].get("unschedulable")

    worker.playbook(EXAMPLE)
    [node] = listed(cluster, "nodes")
    assert node["metadata"]["name"] == guest.run("uname -n") == NEW_NAME
    assert is_ready(node) and node["metadata"]["labels"]["example.com/pool"] == "web"
    assert cluster.kubectl("get", f"--raw=/api/v1/nodes/{NEW_NAME}/proxy/healthz").stdout == "ok"
    worker.play(running(*SERVICES))
    [web] = listed(cluster, "pods", "--selector=app=web")
    assert web["spec"]["nodeName"] == NEW_NAME and is_ready(web)

    assert worker.playbook(EXAMPLE).changed() == []
    assert worker.doctor() == {}


def test_the_example_says_why_a_join_failed_and_a_second_run_finishes(ansible, guest, cluster):
    worker = Worker(ansible, guest, cluster, "worker-2")
    guest.run("echo 0 > /proc/sys/net/ipv4/ip_forward")
    run = worker.playbook(EXAMPLE, "-v", check=False)
    assert run.returncode and "ip_forward" in run.result["msg"]
    [token] = listed(cluster, "secrets", "-A", "--selector=muster.cluster/token-ttl")
    assert base64.b64decode(token["data"]["token-secret"]).decode() not in run.output
    assert listed(cluster, "nodes") == []

    guest.run("echo 1 > /proc/sys/net/ipv4/ip_forward")
    worker.playbook(EXAMPLE)
    assert is_ready(cluster.get("node", "worker-2"))
