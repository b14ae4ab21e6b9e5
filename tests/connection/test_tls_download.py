"""Manifests at URLs: trust, redirects and proxies."""

import json

import pytest

from lab import pki
from lab.process import free_port
from support.connections import AFAR, LOGIN, bench_fixture

__all__ = ["bench_fixture"]

MANIFEST = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "downloaded"}}


def serve(bench):
    return f"http-request return content-type text/plain file {bench.file(json.dumps(MANIFEST))}"


@pytest.fixture
def site(bench, monkeypatch):
    """`site(*rules)` is the port of a web server that only SSL_CERT_FILE vouches for."""
    ca = pki.authority(bench.directory, "web-ca")
    monkeypatch.setenv("SSL_CERT_FILE", str(ca.cert))
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    return lambda *rules: bench.haproxy(f"ssl {bench.crt(bench.serving(ca))}", *rules, serve(bench))


@pytest.fixture
def fetch(core, cluster):
    task = {"kubeconfig": cluster.kubeconfig(), "check_mode": True, "timeout": 0}
    return lambda url: core("kube_apply", src=[url], **task)


def test_a_password_follows_a_redirect_only_within_its_server(site, fetch):
    has_login = "{ req.hdr(authorization) -m found }"
    elsewhere = site(f"http-request deny if {has_login}")
    first = site(
        f"http-request deny unless {has_login}",
        "http-request redirect location /second if { path /first }",
        f"http-request redirect location https://localhost:{elsewhere}/third",
    )
    result = fetch(f"https://dev:s3cret@127.0.0.1:{first}/first")
    assert [made["name"] for made in result["objects"]] == ["downloaded"]


@pytest.mark.parametrize(
    ("location", "named"),
    [
        ("/again", "more than 10 times"),
        ("http://127.0.0.1:PORT/plain", "from https to plain http"),
        ("file:///manifest.yaml", "the scheme file"),
    ],
)
def test_a_redirect_that_is_not_followed_is_named(site, fetch, location, named):
    port = site(f"http-request redirect location {location}")
    result = fetch(f"https://127.0.0.1:{port}/first?signature=s3cret")
    assert (result["cause"], named in result["msg"]) == ("invalid_manifest", True)
    assert "s3cret" not in json.dumps(result)


def test_the_ca_of_the_cluster_vouches_for_no_download(bench, fetch):
    assert fetch(f"{bench.front(bench.serving())}/version")["cause"] == "tls_unknown_ca"


def test_a_download_takes_the_proxy_of_the_environment(bench, fetch, monkeypatch):
    port = bench.haproxy("", serve(bench))
    url = f"http://{AFAR}:{port}/manifest"
    monkeypatch.setenv("HTTP_PROXY", f"http://{LOGIN}@127.0.0.1:{free_port()}")
    assert fetch(url)["cause"] == "proxy_failed"
    monkeypatch.setenv("HTTP_PROXY", f"http://{LOGIN}@127.0.0.1:{bench.tinyproxy()}")
    assert fetch(url)["objects"][0]["action"] == "created"
