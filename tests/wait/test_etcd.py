"""kube_wait's `etcd`: a broker that cannot reach its etcd over mutual TLS."""

import subprocess

import pytest

from lab import pki, programs
from lab.etcd import Etcd
from lab.process import free_port, wait_until
from support.balancer import rewriting
from support.elsewhere import failure
from support.rancher import RancherEtcd


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    return pki.authority(tmp_path_factory.mktemp("pki"), "etcd-ca")


@pytest.fixture(scope="module")
def three(tmp_path_factory, ca):
    with Etcd(tmp_path_factory.mktemp("etcd"), members=3, ca=ca) as running:
        yield running


@pytest.fixture
def etcd(three):
    for member in three.members:
        member.resume()
    return three.start().wait()


def access(etcd, client=None, **changes):
    client = client or etcd.client
    files = {"ca_cert": etcd.ca.cert, "client_cert": client.cert, "client_key": client.key}
    return {"endpoints": etcd.endpoints, **{k: str(v) for k, v in files.items()}, **changes}


def test_given_alone_no_api_server_is_asked(ansible, etcd):
    option = access(etcd, client_key=etcd.client.key.read_text())
    task = {"etcd": option, "timeout": 20}
    run = ansible.module(
        "muster.cluster.kube_wait", task, ["broker"], "-v", env={"KUBECONFIG": "/absent"}
    )
    assert [member["ready"] for member in run.result["etcd"]] == [True] * 3
    assert [stage["name"] for stage in run.result["stages"]] == ["dns", "tcp", "tls", "ready"]
    assert "server" not in run.result
    assert "WARNING" not in run.output
    assert "PRIVATE KEY" not in run.output


def test_beside_a_cluster_etcd_comes_first(core, cluster, etcd):
    both = core("kube_wait", etcd=access(etcd), kubeconfig=cluster.kubeconfig())
    assert (len(both["etcd"]), both["stages"][-1]["name"]) == (3, "service_accounts")
    dead = access(etcd, endpoints=[f"127.0.0.1:{free_port()}"])
    result = core("kube_wait", etcd=dead, kubeconfig=cluster.kubeconfig(), timeout=0)
    assert failure(result) == ("tcp", "tcp_refused")


FAULTS = {
    "tls_unknown_ca": lambda e, d: access(e, ca_cert=str(pki.authority(d, "kube-ca").cert)),
    "tls_stale_ca": lambda e, d: access(e, ca_cert=str(pki.authority(d, "etcd-ca").cert)),
    "client_cert_missing": lambda e, _: access(e, client_cert="", client_key=""),
    "client_cert_expired": lambda e, _: access(e, e.ca.issue("broker", days=(-9, -1))),
    "client_cert_untrusted": lambda e, d: access(e, pki.authority(d, "kube-ca").issue("broker")),
    "client_key_mismatch": lambda e, _: access(e, client_key=str(e.ca.issue("other").key)),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_each_side_of_mutual_tls_is_told_apart_in_seconds(core, etcd, tmp_path, cause):
    result = core("kube_wait", etcd=FAULTS[cause](etcd, tmp_path), timeout=60)
    assert result["cause"] == cause
    assert "Gave up" not in result["msg"]
    assert "kubeconfig" not in result["msg"] + result["fix"]


@pytest.mark.parametrize(
    ("changes", "cause", "evidence"),
    [
        ({"client_cert": "/absent.crt"}, "client_cert_missing", "/absent.crt cannot be read"),
        ({"ca_cert": "/absent.crt"}, "invalid_arguments", "/absent.crt cannot be read"),
        ({"endpoints": []}, "invalid_arguments", "etcd.endpoints"),
        ({"endpoints": ["ftp://a"]}, "invalid_arguments", "etcd.endpoints[0] has the scheme"),
    ],
)
def test_a_wrong_option_is_named(core, three, changes, cause, evidence):
    result = core("kube_wait", etcd=access(three, **changes), timeout=0)
    assert result["cause"] == cause
    assert evidence in result["msg"]


def test_a_frozen_member_is_stalled_and_the_others_are_a_quorum(core, etcd):
    etcd.members[1].pause()
    assert not core("kube_wait", etcd=access(etcd), require="quorum").get("failed")
    result = core("kube_wait", etcd=access(etcd), timeout=0)
    assert failure(result) == ("tls", "tls_stalled")
    assert result["msg"].startswith("2 of 3 etcd members are ready")
    assert [member["ready"] for member in result["etcd"]] == [True, False, True]


def test_the_last_member_has_no_quorum_until_another_returns(core, etcd):
    for member in etcd.members[1:]:
        member.kill()
    survivor = access(etcd, endpoints=etcd.endpoints[:1])
    # It takes an election timeout to notice.
    wait_until(
        lambda: core("kube_wait", etcd=survivor, timeout=0).get("reason") == "no_quorum", "it", 30
    )
    result = core("kube_wait", etcd=survivor, timeout=1)
    assert failure(result) == ("ready", "etcd_unavailable")
    assert "no quorum" in result["msg"]
    etcd.members[1].start()
    assert not core("kube_wait", etcd=survivor).get("failed")


def test_a_stall_after_connecting_is_not_taken_for_a_lost_quorum(core, tmp_path):
    with Etcd(tmp_path) as plain:
        plain.start().wait()
        assert not core("kube_wait", etcd={"endpoints": plain.endpoints}).get("failed")
        plain.members[0].pause()
        result = core("kube_wait", etcd={"endpoints": plain.endpoints}, timeout=0)
    assert (result["cause"], result["reason"]) == ("etcd_unavailable", "stalled")


def test_another_service_is_not_taken_for_etcd(core, cluster, tmp_path):
    with rewriting(tmp_path, cluster, "") as url:
        assert core("kube_wait", etcd={"endpoints": [url]}, timeout=0)["reason"] == "not_etcd"


@pytest.mark.parametrize(
    ("issuer", "usages", "why"),
    [(None, ["server"], "lacks clientAuth"), ("etcd-ca", ["server", "client"], "does not trust")],
)
def test_a_serving_certificate_that_cannot_dial_etcd_is_a_warning(
    core, ca, tmp_path, issuer, usages, why
):
    signer = pki.authority(tmp_path, issuer) if issuer else ca
    serving = signer.issue("etcd", sans=pki.LOOPBACK, usages=usages)
    with Etcd(tmp_path, ca=ca, serving=serving) as etcd:
        etcd.start().wait()
        result = core("kube_wait", etcd=access(etcd, ca_cert=str(signer.cert)))
        log = etcd.members[0].log
        wait_until(
            lambda: "certificate" in log.read_text().partition("rejected")[2],
            "etcd's complaint",
            30,
        )
    assert not result.get("failed")
    (warning,) = result["warnings"]
    assert "cannot dial itself" in warning
    assert why in warning


def test_a_full_member_is_unhealthy_though_it_has_a_quorum(core, tmp_path):
    with Etcd(tmp_path, flags=["--quota-backend-bytes=1"]) as full:
        full.start().wait()
        etcdctl = [programs.tool("etcd", "etcdctl"), f"--endpoints={full.endpoints[0]}"]
        subprocess.run([*etcdctl, "put", "key", "value"], capture_output=True, check=False)
        result = core("kube_wait", etcd={"endpoints": full.endpoints}, timeout=0)
    assert (result["cause"], result["reason"]) == ("etcd_unavailable", "unhealthy")
    assert "alarm" in result["fix"]


def test_the_grpc_port_of_k3s_and_rke2_tells_health_and_a_lost_quorum(core, tmp_path):
    with RancherEtcd(tmp_path, members=2) as etcd:
        result = core("kube_wait", etcd=etcd.option(), timeout=20)
        assert (failure(result), result.get("warnings", [])) == ((None, None), [])
        assert "has a leader" in str(result["stages"]), "it was asked by gRPC"
        etcd.members[1].kill()

        def reason():
            return core("kube_wait", etcd=etcd.option(1), timeout=0).get("reason")

        # Until it notices that it has no leader, its reads hang.
        assert reason() in {"stalled", "no_quorum"}
        wait_until(lambda: reason() == "no_quorum", "the loss of the leader", 30)


def test_an_alarm_is_read_from_the_grpc_port(core, tmp_path):
    with RancherEtcd(tmp_path, **{"quota-backend-bytes": 1}) as full:
        option = full.option()
        flags = {"endpoints": full.endpoints[0], "cacert": option["ca_cert"]}
        flags |= {"cert": option["client_cert"], "key": option["client_key"]}
        etcdctl = [programs.tool("etcd", "etcdctl"), *(f"--{k}={v}" for k, v in flags.items())]
        subprocess.run([*etcdctl, "put", "key", "value"], capture_output=True, check=False)
        result = core("kube_wait", etcd=option, timeout=0)
    assert (result["reason"], "NOSPACE" in result["msg"]) == ("unhealthy", True)
