"""Server certificates, sound and faulty, shown to Muster and to kubectl."""

import pytest

from lab import pki
from lab.etcd import Etcd
from lab.process import free_port
from support.connections import bench_fixture

__all__ = ["bench_fixture"]

VERSIONS = pytest.mark.parametrize("bind", ["", "ssl-max-ver TLSv1.2"], ids=["tls1.3", "tls1.2"])
SECOND = 1 / 86_400


@pytest.mark.parametrize(
    ("key_type", "bind"),
    [
        *((key_type, "") for key_type in pki.KEY_TYPES),
        *((key_type, "ssl-max-ver TLSv1.2") for key_type in ("rsa1024", "rsa2048", "p256")),
    ],
)
def test_each_kind_of_key_in_the_ca_and_the_server(bench, key_type, bind):
    ca = pki.authority(bench.directory, key_type=key_type)
    server = bench.front(bench.serving(ca, key_type=key_type), bind=bind)
    assert bench.both(bench.kubeconfig(ca=ca.cert, server=server)) == "alice"


def test_a_chain_is_trusted_by_its_root_or_its_middle(bench):
    middle = bench.issue("team-ca", ca=True, usages=())
    server = bench.front(bench.serving(middle), middle)
    assert bench.both(bench.kubeconfig(server=server)) == "alice"
    assert bench.both(bench.kubeconfig(server=server, ca=middle.cert)) == "alice"


@pytest.mark.parametrize("ca", [True, False])
def test_a_self_signed_certificate_works_only_when_pinned(bench, ca):
    own, earlier = (pki.certificate(bench.directory, "own", sans=pki.LOOPBACK, ca=ca) for _ in "12")
    server = bench.front(own)
    assert bench.both(bench.kubeconfig(server=server, ca=own.cert)) == "alice"
    assert bench.neither(bench.kubeconfig(server=server))["cause"] == "tls_unknown_ca"
    assert (
        bench.neither(bench.kubeconfig(server=server, ca=earlier.cert))["cause"] == "tls_stale_ca"
    )
    misnamed = bench.kubeconfig(server=server, ca=own.cert, tls_server_name="other")
    assert bench.neither(misnamed)["cause"] == "tls_name_mismatch"


def test_a_server_certificate_that_says_it_is_a_ca(bench):
    assert bench.both(bench.kubeconfig(server=bench.front(bench.serving(ca=True)))) == "alice"


@VERSIONS
def test_insecure_skip_tls_verify_takes_even_a_v1_certificate(bench, bind):
    server = bench.front(bench.signed_by_openssl("elsewhere"), bind=bind)
    kubeconfig = bench.kubeconfig(server=server, ca=b"", insecure_skip_tls_verify=True)
    assert bench.both(kubeconfig) == "alice"
    assert bench.incurable(kubeconfig, validate_certs=True)["cause"] == "tls_unknown_ca"


@pytest.mark.parametrize("key_type", ["p256", "rsa2048"])
def test_a_ca_made_again_under_the_same_name_is_stale(bench, key_type):
    earlier = pki.authority(bench.directory, "kube-ca", key_type=key_type)
    kubeconfig = bench.kubeconfig(ca=earlier.cert)
    failure = bench.neither(kubeconfig)
    assert (failure["stage"], failure["cause"]) == ("tls", "tls_stale_ca")
    assert '"kube-ca" with a different key' in failure["msg"] and str(kubeconfig) in failure["msg"]


def test_another_ca_is_unknown_and_not_waited_for(bench):
    other = pki.authority(bench.directory, "other-ca")
    failure = bench.incurable(bench.kubeconfig(ca=other.cert), timeout=20)
    assert failure["cause"] == "tls_unknown_ca"
    assert "kube-ca" in failure["msg"] and "other-ca" in failure["msg"]


def test_a_wrong_name_lists_the_right_ones_and_offers_a_url_that_works(bench):
    names = ["kubernetes", "localhost", "10.233.0.1"]
    server = bench.front(bench.serving(sans=names))
    failure = bench.neither(bench.kubeconfig(server=server))
    assert (failure["cause"], failure["names"]) == ("tls_name_mismatch", names)
    assert "DNS:kubernetes, DNS:localhost, IP:10.233.0.1" in failure["msg"]
    offered = server.replace("127.0.0.1", "localhost")
    assert f"server: {offered}," in failure["fix"]
    assert bench.both(bench.kubeconfig(server=offered)) == "alice"


def test_an_address_that_is_written_as_a_dns_name_is_shown_as_one(bench):
    server = bench.front(bench.serving(sans=["DNS:127.0.0.1"]))
    failure = bench.neither(bench.kubeconfig(server=server))
    assert "valid for: DNS:127.0.0.1. An address that is written as a DNS name" in failure["msg"]
    assert "IP:127.0.0.1" in failure["fix"]


def test_the_name_offered_is_one_for_which_the_server_shows_a_trusted_certificate(bench):
    foreign = bench.serving(pki.authority(bench.directory, "other-ca"), sans=["kubernetes"])
    usual = bench.serving(sans=["kubernetes", "kubernetes.default"])
    by_name = bench.file(bench.crt(foreign).removeprefix("crt ") + " kubernetes\n")
    first = bench.file(bench.crt(usual).removeprefix("crt ") + " kubernetes.default\n")
    server = f"https://127.0.0.1:{bench.haproxy(f'ssl crt-list {first} crt-list {by_name}')}"
    failure = bench.incurable(bench.kubeconfig(server=server))
    assert "tls_server_name: kubernetes.default " in failure["fix"]
    cured = bench.kubeconfig(server=server, tls_server_name=failure["working_name"])
    assert bench.both(cured) == "alice"


@pytest.mark.parametrize("form", [str, lambda path: path.read_text()], ids=["paths", "pem"])
def test_the_operator_gives_their_own_ca_certificate_and_key(bench, cluster, form):
    client = bench.issue("operator")
    own = {"ca_cert": cluster.ca.cert, "client_cert": client.cert, "client_key": client.key}
    own = {option: form(path) for option, path in own.items()}
    stale = bench.kubeconfig(ca=pki.authority(bench.directory).cert)
    assert bench.muster(server=cluster.urls[0], **own) == bench.muster(stale, **own) == "operator"


def test_an_expired_certificate_says_how_long_ago(bench):
    failure = bench.neither(bench.kubeconfig(server=bench.front(bench.serving(days=(-30, -9)))))
    assert (failure["cause"], "9 days ago" in failure["msg"]) == ("tls_expired", True)


def test_an_expired_ca_is_named_unless_the_bundle_has_a_current_one(bench, cluster):
    lapsed = pki.authority(bench.directory, "old-ca", days=(-30, -9))
    failure = bench.neither(
        bench.kubeconfig(ca=lapsed.cert, server=bench.front(bench.serving(lapsed)))
    )
    assert (failure["cause"], "that CA's certificate" in failure["msg"]) == ("tls_expired", True)
    bundle = lapsed.cert.read_bytes() + cluster.ca.cert.read_bytes()
    assert bench.both(bench.kubeconfig(ca=bundle)) == "alice"


def test_a_certificate_from_the_far_future_fails_with_the_gap(bench):
    kubeconfig = bench.kubeconfig(server=bench.front(bench.serving(days=(0.25, 9))))
    failure = bench.incurable(kubeconfig, timeout=20)
    assert (failure["cause"], "6 hours ahead" in failure["msg"]) == ("tls_not_yet_valid", True)


def test_a_certificate_from_the_near_future_is_waited_for(bench):
    server = bench.front(bench.serving(days=(5 * SECOND, 9)))
    assert bench.muster(bench.kubeconfig(server=server)) == "alice"


def signed_with(bench, digest, issuer=None):
    names = bench.file("subjectAltName=IP:127.0.0.1")
    return bench.signed_by_openssl("front", f"-{digest}", "-extfile", names, issuer=issuer)


@pytest.mark.parametrize("key_type", ["p256", "p384", "p521", "rsa1024"])
def test_a_sha512_signature_is_checked(bench, key_type):
    ca, namesake = (pki.authority(bench.directory, key_type=key_type) for _ in range(2))
    server = bench.front(signed_with(bench, "sha512", ca))
    assert bench.both(bench.kubeconfig(ca=ca.cert, server=server)) == "alice"
    forged = bench.incurable(bench.kubeconfig(ca=namesake.cert, server=server))
    assert forged["cause"] == "tls_stale_ca"


@pytest.mark.parametrize(
    ("make", "cause", "form"),
    [
        (lambda bench: signed_with(bench, "sha1"), "tls_unknown_ca", "SHA-1"),
        (lambda bench: bench.issue("127.0.0.1"), "tls_name_mismatch", "only a common name"),
        (lambda bench: bench.signed_by_openssl("127.0.0.1"), "tls_name_mismatch", "common name"),
        (lambda bench: bench.serving(usages=["client"]), "tls_unknown_ca", "lacks serverAuth"),
    ],
    ids=["sha1", "common-name", "v1", "client-only"],
)
def test_a_form_that_cannot_work_is_named(bench, make, cause, form):
    failure = bench.neither(bench.kubeconfig(server=bench.front(make(bench))))
    assert (failure["cause"], form in failure["msg"]) == (cause, True)


def test_a_certificate_that_is_no_ca_vouches_for_no_other(bench):
    pinned = pki.certificate(bench.directory, "own")
    failure = bench.neither(
        bench.kubeconfig(ca=pinned.cert, server=bench.front(bench.serving(pinned)))
    )
    assert "not marked CA:TRUE" in failure["msg"]


def test_a_plain_port_does_not_speak_tls(bench):
    etcd = bench.enter_context(Etcd(bench.directory / "etcd")).start().wait()
    for port in (bench.haproxy(), etcd.ports[0]):
        failure = bench.neither(bench.kubeconfig(server=f"https://127.0.0.1:{port}"))
        assert (failure["stage"], failure["cause"]) == ("tls", "tls_not_spoken")


def test_a_server_with_only_old_tls_is_named(bench):
    server = bench.front(bench.serving(), bind="ssl-min-ver TLSv1.0 ssl-max-ver TLSv1.1")
    failure = bench.neither(bench.kubeconfig(server=server))
    assert (failure["cause"], "TLS 1.2 and 1.3" in failure["msg"]) == ("tls_not_spoken", True)


def test_a_frozen_server_has_stalled(bench, cluster):
    etcd = bench.enter_context(Etcd(bench.directory / "etcd", ca=pki.authority(bench.directory)))
    etcd.start().wait().members[0].pause()
    failure = bench.failure(bench.kubeconfig(server=etcd.endpoints[0]))
    assert (failure["stage"], failure["cause"]) == ("tls", "tls_stalled")


def test_a_balancer_with_no_back_end_is_not_taken_for_plain_http(bench):
    port = bench.haproxy("", "mode tcp", backend=f"127.0.0.1:{free_port()} disabled")
    assert bench.failure(bench.kubeconfig(server=f"https://127.0.0.1:{port}"))["cause"] == (
        "connection_closed"
    )
