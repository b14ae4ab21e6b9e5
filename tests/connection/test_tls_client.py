"""Credentials that are refused, told apart although the server says the same of them all."""

import pytest

from lab import pki
from lab.etcd import Etcd
from support.connections import bench_fixture, certificate_user

__all__ = ["bench_fixture"]

SECOND = 1 / 86_400
# How to make a faulty certificate from the trusted CA, its cause, and the evidence for it.
FAULTS = {
    "none": (lambda ca: None, "client_cert_missing", '["kube-ca"]'),
    "lapsed": (lambda ca: ca.issue("dev", days=(-30, -9)), "client_cert_expired", "9 days ago"),
    "future": (lambda ca: ca.issue("dev", days=(3, 9)), "tls_not_yet_valid", "3 days ahead"),
    "earlier-ca": (
        lambda ca: pki.authority(ca.cert.parent, "kube-ca").issue("dev"),
        "client_cert_untrusted",
        "The CA was made again",
    ),
    "other-ca": (
        lambda ca: pki.authority(ca.cert.parent, "other-ca").issue("dev"),
        "client_cert_untrusted",
        'issued by "other-ca", and the server takes those of ["kube-ca"]',
    ),
    "server-only": (
        lambda ca: ca.issue("dev", usages=["server"]),
        "client_cert_untrusted",
        "lacks clientAuth",
    ),
}


@pytest.fixture(scope="module")
def etcd(cluster, tmp_path_factory):
    with Etcd(tmp_path_factory.mktemp("etcd"), ca=cluster.ca) as etcd:
        yield etcd.start().wait()


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("refuser", ["api-server", "etcd", "tls1.3-balancer", "tls1.2-balancer"])
def test_a_refused_certificate_is_explained(bench, cluster, etcd, refuser, fault):
    server = {"api-server": cluster.urls[0], "etcd": etcd.endpoints[0]}.get(refuser)
    if not server:
        bind = f"ssl-max-ver TLSv{refuser[3:6]} verify required ca-file {cluster.ca.cert}"
        server = bench.front(bench.serving(), bind=bind)
    make, cause, evidence = FAULTS[fault]
    client = make(cluster.ca)
    kubeconfig = bench.kubeconfig(certificate_user(client) if client else {}, server=server)
    # An alert races with the first request, so one right answer could be luck.
    for _ in range(5):
        failure = bench.incurable(kubeconfig)
        assert (failure["cause"], evidence in failure["msg"]) == (cause, True), failure


def test_neither_no_credentials_nor_a_lapsed_certificate_is_waited_for(bench):
    """The API server hangs up on both, which alone would be worth waiting out."""
    assert bench.incurable(bench.kubeconfig({}), timeout=20)["cause"] == "client_cert_missing"
    lapsed = bench.kubeconfig(certificate_user(bench.issue("dev", days=(-30, -9))))
    assert bench.incurable(lapsed, timeout=20)["cause"] == "client_cert_expired"


def test_a_bad_token_is_unauthorized_and_not_waited_for(bench):
    kubeconfig = bench.kubeconfig({"token": f"{bench.token}x"})
    failure = bench.incurable(kubeconfig, timeout=20)
    assert (failure["stage"], failure["cause"]) == ("auth", "unauthorized")
    assert f"the token from {kubeconfig}" in failure["msg"]


@pytest.mark.parametrize("key_type", ["p256", "p521", "rsa1024"])
def test_a_key_from_another_issue_is_a_mismatch(bench, key_type):
    first, second = (bench.issue("dev", key_type=key_type) for _ in range(2))
    user = {**certificate_user(first), "client-key": str(second.key)}
    failure = bench.neither(bench.kubeconfig(user))
    assert failure["cause"] == "client_key_mismatch"
    assert str(first.cert) in failure["msg"] and str(second.key) in failure["msg"]


def test_a_sha1_certificate_is_named(bench):
    client = bench.signed_by_openssl("dev", "-sha1")
    assert "SHA-1" in bench.neither(bench.kubeconfig(certificate_user(client)))["msg"]


def test_a_certificate_from_the_near_future_is_waited_for(bench):
    client = bench.issue("dev", days=(5 * SECOND, 9))
    assert bench.muster(bench.kubeconfig(certificate_user(client))) == "dev"


def test_the_clock_that_counts_is_the_one_of_the_server(bench):
    """A real server's clock cannot be set apart from ours, so a balancer answers in its place."""
    behind = "http-request return status 401 hdr Date '%[date(-10800),http_date]'"
    port = bench.haproxy(f"ssl {bench.crt(bench.serving())}", behind)
    user = certificate_user(bench.issue("dev", days=(0, 9)))
    failure = bench.incurable(bench.kubeconfig(user, server=f"https://127.0.0.1:{port}"))
    assert (failure["cause"], "3 hours ahead" in failure["msg"]) == ("tls_not_yet_valid", True)
