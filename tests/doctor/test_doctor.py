"""kube_doctor on throwaway hosts that are laid out as installers leave them."""

import json
import socket
import time

import pytest

from lab import pki
from lab.etcd import Etcd
from lab.process import free_port
from support import installed
from support.balancer import rewriting, round_robin
from support.elsewhere import call
from support.findings import about, found

PKI = "/etc/kubernetes/pki"


@pytest.fixture(scope="module")
def etcd(tmp_path_factory):
    directory = tmp_path_factory.mktemp("etcd")
    with Etcd(directory, ca=pki.authority(directory, "etcd-ca")) as running:
        yield running.start().wait()


@pytest.fixture
def master(host, cluster, etcd):
    def of_kubeadm(name="m1", server=0):
        made = host(name)
        installed.kubeadm(made, cluster, etcd)
        made.write("/etc/kubernetes/admin.conf", json.dumps(cluster.config(server)))
        return made

    return of_kubeadm


@pytest.mark.parametrize(
    ("layout", "in_order"),
    [
        (installed.kubeadm, ["etcd", "api"]),
        (installed.kubeadm_worker, ["api"]),
        (installed.openshift, ["pki", "etcd", "api"]),
        (installed.rke, ["pki", "etcd", "api"]),
        (installed.kubespray_etcd, ["pki", "etcd"]),
    ],
)
def test_a_healthy_host_needs_no_arguments_and_has_no_errors(host, cluster, etcd, layout, in_order):
    machine = host("n1")
    layout(machine, cluster, etcd)
    result = call(machine, "kube_doctor")
    assert (found(result), result["healthy"], result.get("failed")) == ([], True, None)
    assert {f["file"] for f in result["findings"] if "file" in f} <= {
        "/var/lib/kubelet/pki/kubelet.crt"
    }
    # Other tests may leave a dead webhook or APIService in the session's cluster.
    examined = [line.split()[1] for line in result["report"] if line.startswith(("ok", "WARNING"))]
    assert {f"{area}:" for area in in_order} <= set(examined)
    assert ("server" in result) == ("api" in in_order)


def test_one_command_tells_everything_worst_first_and_changes_nothing(ansible, master, cluster):
    broken = master("vm_10_205_centos", f"https://127.0.0.1:{free_port()}")
    installed.pair(broken, f"{PKI}/apiserver", pki.authority(broken.directory).issue("api"))
    expiring = cluster.ca.issue("kubelet-client", usages=["client"], days=(-340, 20))
    installed.pair(broken, f"{PKI}/apiserver-kubelet-client", expiring)
    files = "find /etc /run /var/lib/kubelet -type f -exec cksum {} +"
    before = broken.run(files)

    run = ansible.module(
        "muster.cluster.kube_doctor", {}, {"m1": broken, "m2": master()}, check=False
    )
    result = run.hosts["m1"]
    causes = [("hostname", "hostname_invalid"), ("pki", "tls_stale_ca"), ("api", "tcp_refused")]
    assert found(result) == causes
    assert [f["severity"] for f in result["findings"]][2:4] == ["error", "warning"]
    assert (result["failed"], result["changed"], result["cause"]) == (
        True,
        False,
        "hostname_invalid",
    )
    assert '        "ERROR    hostname: hostname_invalid",\n' in run.output
    assert "expires in 20 days" in run.output
    assert max(map(len, result["report"])) <= 88
    assert not run.hosts["m2"]["failed"]
    assert broken.run(files) == before
    assert "PRIVATE KEY" not in run.output

    lenient = call(broken, "kube_doctor", fail=False)
    assert (lenient.get("failed"), lenient["healthy"], found(lenient)) == (None, False, causes)


def test_every_fault_of_a_pki_directory_is_found_in_one_run(master, cluster, etcd, tmp_path):
    machine = master()
    earlier = pki.authority(tmp_path, "kube-ca")
    for name, certificate in {
        "apiserver": cluster.ca.issue("api", usages=["server"], days=(-400, -3)),
        "apiserver-kubelet-client": pki.authority(tmp_path, "stranger").issue("client"),
        "front-proxy-client": cluster.ca.issue("front-proxy-client"),
        "etcd/peer": etcd.ca.issue("m1", days=(2, 365)),
        "soon": cluster.ca.issue("soon", usages=["client"], days=(-1, 29)),
        "later": cluster.ca.issue("later", days=(-1, 31)),
    }.items():
        installed.pair(machine, f"{PKI}/{name}", certificate)
    for key in ("etcd/server.key", "sa.key"):
        machine.write(f"{PKI}/{key}", earlier.key.read_text())
    machine.write(f"{PKI}/etcd/healthcheck-client.crt", "")
    machine.write(
        "/etc/kubernetes/scheduler.conf", json.dumps(cluster.config(user=earlier.issue("s")))
    )
    machine.run(f"mkfifo {PKI}/pipe.crt; rm -r /var/lib/kubelet/pki/kubelet.crt")

    findings = call(machine, "kube_doctor")["findings"]
    assert {
        (f["file"].rpartition("/")[2], f["severity"], f["cause"]) for f in findings if "file" in f
    } == {
        ("apiserver.crt", "error", "tls_expired"),
        ("apiserver-kubelet-client.crt", "error", "tls_unknown_ca"),
        ("front-proxy-client.crt", "warning", "tls_unknown_ca"),
        ("peer.crt", "error", "tls_not_yet_valid"),
        ("soon.crt", "warning", "cert_expiring"),
        ("server.crt", "error", "client_key_mismatch"),
        ("sa.pub", "error", "client_key_mismatch"),
        ("healthcheck-client.crt", "error", "tls_unknown_ca"),
        ("scheduler.conf", "error", "tls_stale_ca"),
    }


@pytest.mark.parametrize("path", ["/etc/kubernetes/admin.conf", "/var/lib/home/root/.kube/config"])
def test_the_certificate_in_use_is_warned_of_once_wherever_it_is(host, cluster, path):
    machine = host("m1")
    expiring = cluster.ca.issue("me", groups=["system:masters"], usages=["client"], days=(-1, 9))
    machine.write(path, json.dumps(cluster.config(user=expiring)))
    result = call(machine, "kube_doctor")
    assert (found(result), found(result, "warning", "pki")) == ([], [("pki", "cert_expiring")])


def test_a_certificate_near_its_end_gets_one_finding_however_many_files_have_it(host, cluster):
    machine = host("m1")
    expiring = cluster.ca.issue("me", groups=["system:masters"], usages=["client"], days=(-335, 30))
    installed.pair(machine, f"{PKI}/admin", expiring)
    config = cluster.config(user=expiring)
    machine.write("/etc/kubernetes/copy.conf", json.dumps(config))
    files = {"client-certificate": f"{PKI}/admin.crt", "client-key": f"{PKI}/admin.key"}
    config["users"][0]["user"] = files
    machine.write("/etc/kubernetes/admin.conf", json.dumps(config))
    [finding] = about(call(machine, "kube_doctor"), "pki")
    assert (finding["severity"], finding["cause"]) == ("warning", "cert_expiring")
    assert "expires in 30 days" in finding["msg"] and "copy.conf too" in finding["msg"]
    assert "kubeadm certs renew" in finding["fix"] and "rke" not in finding["fix"]


def test_a_reused_rke_host_has_certificates_from_the_earlier_kube_ca(host, cluster, etcd, tmp_path):
    machine = host("n1")
    installed.rke(machine, cluster, etcd)
    installed.rke_pair(machine, "kube-apiserver", pki.authority(tmp_path).issue("kube-apiserver"))
    result = call(machine, "kube_doctor")
    assert found(result) == [("pki", "tls_stale_ca")]
    assert "kube-ca.pem has a different key" in result["msg"]


def test_when_everything_stalls_all_is_still_reported_in_ten_seconds(master, etcd):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        machine = master("vm_1", f"https://127.0.0.1:{silent.getsockname()[1]}")
        etcd.members[0].pause()
        try:
            started = time.monotonic()
            result = call(machine, "kube_doctor", names=["absent.test"], timeout=60)
            took = time.monotonic() - started
        finally:
            etcd.members[0].resume()
    assert found(result) == [
        ("hostname", "hostname_invalid"),
        ("dns", "dns_not_found"),
        ("etcd", "tls_stalled"),
        ("api", "tls_stalled"),
    ]
    assert took < 10


@pytest.mark.parametrize("slow", ["/readyz", "/api/v1/namespaces"])
def test_what_outlasts_the_doctors_time_is_not_finished_and_no_fault(host, cluster, tmp_path, slow):
    rule = f"timeout tarpit 20s\n  http-request tarpit if {{ path_beg {slow} }}"
    with rewriting(tmp_path, cluster, rule) as url:
        result = call(host("m1"), "kube_doctor", kubeconfig=cluster.config(url))
    assert (found(result), result.get("failed")) == ([], None)
    assert ("api", "not_finished") in found(result, "warning")


def test_a_slow_exec_plugin_is_not_finished_either(host, cluster):
    config = cluster.config()
    version = "client.authentication.k8s.io/v1beta1"
    plugin = {"apiVersion": version, "command": "sleep", "args": ["60"]}
    config["users"][0]["user"] = {"exec": plugin}
    result = call(host("m1"), "kube_doctor", kubeconfig=config)
    assert [finding["cause"] for finding in about(result, "api")] == ["not_finished"]


def test_a_bad_back_end_is_seen_through_the_balancer(master, cluster, tmp_path):
    with round_robin(tmp_path, [cluster.ports[0], free_port()]) as url:
        result = call(master(server=url), "kube_doctor")
    assert found(result) == [("api", "connection_closed")]
    assert "3 of 6 connections failed" in result["msg"]


def test_a_master_is_told_that_its_own_server_is_down_though_the_others_serve(master):
    machine = master()
    flags = {"advertise-address": "127.0.0.1", "secure-port": free_port()}
    installed.static_pod(machine, "kube-apiserver", flags)
    result = call(machine, "kube_doctor")
    assert found(result) == [("api", "tcp_refused")]
    assert "own API server" in result["msg"]


def test_the_stages_after_ready_and_dead_extensions_are_examined(host, cluster, namespace):
    machine = host("m1")
    config = cluster.config()
    config["contexts"][0]["context"]["namespace"] = "absent"
    webhook = {
        "name": "dead.example.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": namespace, "name": "gone"}},
    }
    kind = {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
    }
    configuration = {**kind, "metadata": {"name": namespace}, "webhooks": [webhook]}
    cluster.kubectl("create", "-f-", stdin=configuration)
    try:
        result = call(machine, "kube_doctor", kubeconfig=config)
    finally:
        cluster.kubectl("delete", "-f-", stdin=configuration)
    assert (found(result), result["stage"]) == ([("api", "namespace_missing")], "namespace")
    assert any(
        f["cause"] == "webhook_unavailable" and namespace in f["msg"] for f in result["findings"]
    )


def test_a_clock_that_is_off_is_measured_against_the_server_and_the_controller(
    host, cluster, tmp_path
):
    with rewriting(
        tmp_path, cluster, "http-response set-header Date %[date(7210),http_date]"
    ) as url:
        task = {"kubeconfig": cluster.config(url), "controller_time": time.time() - 630}
        server, controller = call(host("m1"), "kube_doctor", **task)["findings"][:2]
    assert (server["severity"], server["cause"]) == ("error", "clock_skew")
    assert "2 hours behind" in server["msg"]
    assert (controller["severity"], controller["cause"]) == ("warning", "clock_skew")
    assert "11 minutes ahead of that of the Ansible controller" in controller["msg"]


def test_a_proxy_in_the_way_is_named(host, cluster):
    machine = host("m1")
    machine.write("/etc/hosts", "127.0.0.1 m1 api.test\n")
    task = {
        "kubeconfig": cluster.config(f"https://api.test:{cluster.ports[0]}"),
        "tls_server_name": "localhost",
    }
    proxy = f"HTTPS_PROXY=http://me:s3cret@127.0.0.1:{free_port()}"
    result = call(machine, "kube_doctor", proxy, **task)
    assert found(result) == [("api", "proxy_failed")]
    assert found(result, "warning", "proxy") == [("proxy", "proxy_failed")]
    assert "s3cret" not in json.dumps(result)
    assert found(call(machine, "kube_doctor", f"{proxy} NO_PROXY=api.test", **task)) == []


def test_files_that_the_user_may_not_read_are_warnings(master):
    machine = master()
    machine.run(f"chmod 0 /etc/kubernetes/*.conf {PKI}/*.key")
    result = call(
        machine, "kube_doctor", "setpriv --inh-caps=-all --ambient-caps=-all --bounding-set=-all"
    )
    assert found(result) == []
    assert {("pki", "forbidden"), ("api", "invalid_kubeconfig")} <= set(found(result, "warning"))


def test_a_host_with_nothing_installed_says_so_unless_only_etcd_is_asked_about(host, etcd):
    machine = host("m1")
    assert found(call(machine, "kube_doctor")) == [("api", "invalid_kubeconfig")]
    result = call(
        machine, "kube_doctor", etcd={"endpoints": etcd.endpoints, "ca_cert": etcd.ca.cert}
    )
    assert [(f["area"], f["cause"]) for f in result["findings"]] == [
        ("etcd", "client_cert_missing")
    ]


@pytest.mark.parametrize("option", [{"resolv_conf": "/absent"}, {"pki_dirs": ["/absent"]}])
def test_a_path_that_is_not_there_is_refused(host, option):
    result = call(host("m1"), "kube_doctor", **option)
    assert (result["cause"], "/absent" in result["msg"]) == ("invalid_arguments", True)
