"""Each form of kubeconfig, given to Muster and to kubectl."""

import json
import os

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric import rsa

from lab import pki
from lab.process import free_port
from support.connections import bench_fixture, certificate_user, embed, openssl

__all__ = ["bench_fixture"]


def test_a_list_merges_with_the_first_definition_winning(bench, cluster, monkeypatch):
    whole = bench.config(user={"token": cluster.tokens["bob"]})
    first = {"users": bench.config()["users"], "current-context": "lab"}
    files = [bench.directory / "missing", bench.file(""), bench.file(json.dumps(first))]
    files.append(bench.file(json.dumps({**whole, "current-context": "another"})))
    joined = ":".join(map(str, files))
    assert bench.both(joined) == bench.muster(files) == "alice"
    monkeypatch.setenv("KUBECONFIG", joined)
    assert bench.muster() == "alice"


def test_relative_paths_follow_the_file_that_defines_them(bench, cluster):
    bench.file(cluster.ca.cert.read_bytes(), "ca.crt")
    bench.file(cluster.admin.cert.read_bytes(), "users/pki/admin.crt")
    bench.file(cluster.admin.key.read_bytes(), "users/pki/admin.key")
    user = {"client-certificate": "pki/admin.crt", "client-key": "./pki/admin.key"}
    users = bench.file(json.dumps({"users": [{"name": "lab", "user": user}]}), "users/config")
    rest = bench.kubeconfig(ca=b"", certificate_authority="../ca.crt", name="clusters/config")
    assert bench.both(f"{users}:{rest}") == "admin"


def test_a_token_file_beats_the_token(bench, cluster):
    bench.file(f"{cluster.tokens['bob']}\r\n", "token")
    assert bench.both(bench.kubeconfig({"token": bench.token, "tokenFile": "token"})) == "bob"
    assert bench.both(bench.kubeconfig({"token": bench.token, "tokenFile": "gone"})) == "alice"
    assert "gone" in bench.neither(bench.kubeconfig({"tokenFile": "gone"}))["msg"]


def test_an_auth_provider_gives_its_stored_token_or_is_named(bench):
    def user(**stored):
        config = {
            "idp-issuer-url": f"https://127.0.0.1:{free_port()}",
            "client-id": "muster",
            **stored,
        }
        return {"auth-provider": {"name": "oidc", "config": config}}

    assert bench.muster(bench.kubeconfig(user(**{"id-token": bench.token}))) == "alice"
    assert 'id-token for the auth-provider "oidc"' in bench.neither(bench.kubeconfig(user()))["msg"]


def test_impersonation_carries_user_id_groups_and_extras(bench, cluster, unique):
    acting = {"as": unique, "as-uid": "7", "as-groups": ["a", "b"]}
    acting["as-user-extra"] = {"example.org/Team name": ["x", "y"]}
    assert bench.both(bench.kubeconfig({**certificate_user(cluster.admin), **acting})) == unique
    seen = [event.get("impersonatedUser", {}) for event in cluster.requests()]
    seen = [user for user in seen if user.get("username") == unique]
    assert seen[0]["extra"] and all(user == seen[0] for user in seen)


def test_impersonation_without_the_right_is_not_waited_out(bench):
    failure = bench.neither(bench.kubeconfig({"token": bench.token, "as": "bob"}))
    assert (failure["cause"], "cannot impersonate" in failure["msg"]) == ("forbidden", True)


@pytest.mark.parametrize("server", ["::1", "0:0::1", "https://::1", "[::1]"])
def test_a_bare_ipv6_address_is_a_server(core, server):
    """The wait ends before it connects, since port 443 is not the tests' own."""
    result = core("kube_wait", server=server, token="t", stage="dns", timeout=0)
    assert (result.get("cause"), result["server"]) == (None, "https://[::1]")


def test_an_ipv6_server(bench):
    crt = bench.crt(bench.serving(sans=["::1"]))
    port = bench.haproxy("", f"bind [::1]:PORT ssl {crt}")
    assert bench.both(bench.kubeconfig(server=f"https://[::1]:{port}")) == "alice"


@pytest.mark.parametrize("path", ["/k8s/clusters/c-1", "/k8s/clusters/c-1/"])
def test_a_server_url_with_a_path(bench, path):
    port = bench.haproxy(
        f"ssl {bench.crt(bench.serving())}",
        "http-request deny unless { path_beg /k8s/clusters/c-1/ }",
        r"http-request replace-path /k8s/clusters/c-1(/.*) \1",
    )
    assert bench.both(bench.kubeconfig(server=f"https://127.0.0.1:{port}{path}")) == "alice"


def test_plain_http_is_sent_no_stored_credentials(bench, cluster):
    port = bench.haproxy(
        "",
        "http-request deny if { req.hdr(authorization) -m found }",
        f"http-request set-header Authorization 'Bearer {cluster.tokens['bob']}'",
    )
    assert bench.both(bench.kubeconfig(server=f"http://127.0.0.1:{port}")) == "bob"
    assert bench.both(bench.kubeconfig({}, ca=b"", server=f"127.0.0.1:{port}")) == "bob"


@pytest.mark.parametrize("traditional_key", [False, True], ids=["pkcs8", "pkcs1-or-sec1"])
@pytest.mark.parametrize("key_type", ["rsa1024", "rsa2048", "p256", "p384", "p521"])
def test_each_kind_of_client_key(bench, key_type, traditional_key):
    client = bench.issue("dev", key_type=key_type, traditional_key=traditional_key)
    assert bench.both(bench.kubeconfig(certificate_user(client))) == "dev"


def test_an_ed25519_client_key(bench):
    client = bench.issue("dev", key_type="ed25519")
    assert bench.both(bench.kubeconfig(certificate_user(client))) == "dev"


def test_an_rsa_client_key_over_4096_bits(bench, monkeypatch):
    monkeypatch.setitem(pki.KEY_TYPES, "large", lambda: rsa.generate_private_key(65537, 4224))
    client = bench.issue("dev", key_type="large")
    assert bench.both(bench.kubeconfig(certificate_user(client))) == "dev"


def test_a_key_that_follows_its_ec_parameters(bench):
    client = bench.issue("dev", traditional_key=True)
    client.key.write_bytes(openssl("ecparam", "-name", "prime256v1") + client.key.read_bytes())
    assert bench.both(bench.kubeconfig(certificate_user(client))) == "dev"


def test_a_v1_client_certificate(bench):
    client = bench.signed_by_openssl("dev")
    assert client.parsed.version.name == "v1"
    assert bench.both(bench.kubeconfig(certificate_user(client))) == "dev"


def test_a_client_chain_and_its_key_in_one_file(bench):
    middle = bench.issue("team-ca", ca=True, usages=())
    client = bench.issue("dev", middle)
    whole = bench.file(b"".join(p.read_bytes() for p in (client.key, client.cert, middle.cert)))
    user = {"client-certificate": str(whole), "client-key": str(whole)}
    assert bench.both(bench.kubeconfig(user)) == "dev"


def test_a_key_without_a_certificate_is_disregarded(bench, cluster):
    user = {"token": bench.token, "client-key": str(cluster.admin.key)}
    assert bench.both(bench.kubeconfig(user)) == "alice"


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"], ids=["crlf", "bom-and-crlf"])
def test_files_saved_on_windows(bench, cluster, mark):
    def saved(content):
        return mark + content.replace(b"\n", b"\r\n")

    user = {
        "client-certificate-data": embed(saved(cluster.admin.cert.read_bytes())),
        "client-key": str(bench.file(saved(cluster.admin.key.read_bytes()))),
    }
    bundle = [pki.authority(bench.directory, "other-ca").cert, cluster.ca.cert]
    config = bench.config(user, ca=b"".join(saved(ca.read_bytes()) for ca in bundle))
    kubeconfig = bench.file(saved(yaml.safe_dump(config).encode()))
    # Go passes over a PEM block that follows a byte order mark.
    assert (bench.muster if mark else bench.both)(kubeconfig) == "admin"


@pytest.mark.parametrize(
    ("flags", "form"),
    [
        (["pkey", "-aes256", "-passout", "pass:word"], "encrypted"),
        (["ec", "-aes256", "-passout", "pass:word"], "encrypted"),
        (["pkey", "-outform", "der"], "DER"),
        (["pkey", "-pubout"], "not a whole PEM private key"),
    ],
)
def test_a_key_in_a_form_that_cannot_work_is_named(bench, flags, form):
    client = bench.issue("dev")
    client.key.write_bytes(openssl(*flags, "-in", client.key))
    failure = bench.neither(bench.kubeconfig(certificate_user(client)))
    assert failure["cause"] == "invalid_kubeconfig"
    assert form in failure["msg"] and str(client.key) in failure["msg"]


def test_a_key_on_another_curve_is_named(bench):
    client = bench.issue("dev")
    client.key.write_bytes(openssl("ecparam", "-name", "secp256k1", "-genkey"))
    assert "P-256, P-384" in bench.neither(bench.kubeconfig(certificate_user(client)))["msg"]


def test_a_pipe_is_refused_rather_than_waited_on(bench):
    os.mkfifo(bench.directory / "pipe")
    assert "is a pipe" in bench.incurable(bench.directory / "pipe")["msg"]


def test_credentials_do_not_follow_a_redirect(bench, cluster, unique):
    port = bench.haproxy(
        f"ssl {bench.crt(bench.serving())}",
        f"http-request redirect code 307 location {cluster.urls[0]}/{unique}",
    )
    failure = bench.incurable(bench.kubeconfig(server=f"https://localhost:{port}"))
    assert "redirect" in failure["msg"]
    assert not any(unique in event["requestURI"] for event in cluster.requests())


def test_a_probe_refuses_a_large_answer(bench):
    # The OpenAPI document is some megabytes long.
    port = bench.haproxy(f"ssl {bench.crt(bench.serving())}", "http-request set-path /openapi/v2")
    failure = bench.incurable(bench.kubeconfig(server=f"https://127.0.0.1:{port}"))
    assert (failure["cause"], "1 MiB" in failure["msg"]) == ("too_large", True)
