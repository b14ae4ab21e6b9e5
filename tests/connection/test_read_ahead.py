"""A task's first reads go with the readiness probe, so that a distant server costs less."""

import pytest

from support import kinds
from support.applying import Applier
from support.gateways import haproxy_gateway

# The server is not ready until the namespace has been asked for.
READY_AFTER_THE_NAMESPACE = r"""
  http-request set-var(proc.asked) int(1) if { path_reg ^/api/v1/namespaces/[^/]+$ }
  acl starting var(proc.asked,0) -m int eq 0
  acl probe path /readyz
  http-request return status 500 content-type text/plain string "[-]x failed\n" if starting probe
"""
# What a server that is starting may say to the first request for a path.
NOT_FOUND_AT_FIRST = r"""
  acl it path {path}
  http-request set-var(txn.seen) var(proc.seen,0) if it
  http-request set-var(proc.seen) int(1) if it
  acl first var(txn.seen) -m int eq 0
  http-request return status 404 content-type application/json string '{status}' if first
"""
STATUS = '{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"NotFound"}'
NOTE = kinds.config_map(key="value")


@pytest.fixture
def apply(core, cluster):
    applier = Applier(core, cluster)
    applier(NOTE)
    return applier


def paths(gateway):
    # A slow probe is followed by a second one.
    return [path for _, _, path in gateway.requests() if not path.startswith("/readyz?")]


@pytest.mark.parametrize("protocol", ["h2", "http/1.1"])
def test_an_unchanged_object_takes_five_requests(apply, cluster, tmp_path, protocol):
    with haproxy_gateway(tmp_path, cluster, protocol=protocol) as gateway:
        assert apply(NOTE, kubeconfig=gateway.kubeconfig) == ["unchanged"]
        *first, last = paths(gateway)
    namespace = f"/api/v1/namespaces/{apply.namespace}"
    assert sorted(first) == ["/api/v1", namespace, "/readyz", "/version"]
    assert last.startswith(f"{namespace}/configmaps/")


def test_they_do_not_wait_for_the_probes_answer(apply, cluster, tmp_path):
    with haproxy_gateway(tmp_path, cluster, READY_AFTER_THE_NAMESPACE) as gateway:
        assert apply(NOTE, kubeconfig=gateway.kubeconfig, timeout=10) == ["unchanged"]


def test_a_404_from_before_the_server_was_ready_does_not_mean_absent(apply, cluster, tmp_path):
    rules = NOT_FOUND_AT_FIRST.format(path="/api/v1", status=STATUS)
    with haproxy_gateway(tmp_path, cluster, rules) as gateway:
        done = apply(NOTE, kubeconfig=gateway.kubeconfig, state="absent", timeout=0)
        assert (404, "GET", "/api/v1") in gateway.requests()
    assert done == ["deleted"]
