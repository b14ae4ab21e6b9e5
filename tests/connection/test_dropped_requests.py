"""A GOAWAY, a closed connection or a gateway's 502 costs one request, and not the task's work."""

import http.server
import json
import threading

import pytest

from lab.control_plane import ControlPlane
from lab.process import wait_until
from support import kinds
from support.applying import Applier
from support.balancer import round_robin
from support.elsewhere import background, failure
from support.gateways import LOSE_THE_ANSWER, every, haproxy_gateway, nginx_gateway
from support.relay import cutting

MANY = 2000
PROTOCOLS = ["h2", "http/1.1"]
BEFORE = "http-request return status 502 if picked"
AFTER = f"{LOSE_THE_ANSWER} if picked"
HANG_UP = "http-request reject if picked"
STARTING = r"""
  http-request return status 500 content-type text/plain string "[-]informer-sync failed\n" if {}
"""


@pytest.fixture(scope="module")
def plane(tmp_path_factory):
    """It ends one HTTP/2 connection in 50 requests. The gateways speak HTTP/1.1 to it."""
    with ControlPlane(tmp_path_factory.mktemp("plane"), flags=["--goaway-chance=0.02"]) as plane:
        yield plane.start().wait()


@pytest.fixture(scope="module")
def clean_run(core, plane, tmp_path_factory):
    """How many requests `MANY` new objects take when nothing goes wrong."""
    with haproxy_gateway(tmp_path_factory.mktemp("clean"), plane) as gateway:
        create(Applier(core, plane), MANY, kubeconfig=gateway.kubeconfig)
        return len(gateway.requests())


def create(apply, count, **options):
    objects = [kinds.config_map(f"c{n}") for n in range(count)]
    actions = apply(*objects, timeout=600, **options)
    assert len(apply.kubectl("get", "configmaps", "-oname").stdout.split()) == count
    return actions


def ask_often(core, kubeconfig, times, timeout=0):
    """Sends `times` access reviews, one after the other."""
    permission = {"verbs": [f"verb{n}" for n in range(times)], "resource": "/any"}
    task = {"stage": "auth", "permissions": [permission], "timeout": timeout}
    result = core("kube_wait", kubeconfig=kubeconfig, **task)
    assert failure(result) == (None, None), result["msg"]


def test_a_server_that_sends_goaway_costs_few_more_requests(core, plane, clean_run, unique):
    user = plane.ca.issue(unique, groups=["system:masters"], usages=["client"])
    actions = create(Applier(core, plane), MANY, kubeconfig=plane.kubeconfig(user=user))
    assert actions == ["created"] * MANY
    events = [event for event in plane.requests() if event["user"].get("username") == unique]
    assert sum(event["requestURI"] == "/readyz" for event in events) > 20
    assert len(events) <= 1.3 * clean_run
    assert not [event for event in events if event["responseStatus"]["code"] == 409]


def test_one_502_in_twenty_costs_few_more_requests(core, plane, clean_run, tmp_path):
    """Half of them come before the server has seen the request, and half after it has acted."""
    rules = "http-request return status 502 if { rand(40) eq 0 }\n"
    rules += LOSE_THE_ANSWER + " if { rand(39) eq 0 }"
    with haproxy_gateway(tmp_path, plane, rules) as gateway:
        actions = create(Applier(core, plane), MANY, kubeconfig=gateway.kubeconfig)
        statuses = [status for status, _, _ in gateway.requests()]
    assert actions == ["created"] * MANY
    assert statuses.count(502) > 0.03 * clean_run
    assert len(statuses) <= 1.3 * clean_run


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_task_outlasts_the_thousand_requests_of_a_stock_nginx(
    core, plane, clean_run, tmp_path, protocol
):
    # Over HTTP/1.1 the requests are spread over 16 connections.
    settings = "" if protocol == "h2" else "keepalive_requests 50;"
    with nginx_gateway(tmp_path, plane, settings, protocol) as gateway:
        actions = create(Applier(core, plane), 600, kubeconfig=gateway.kubeconfig)
        assert 1000 < len(gateway.requests()) <= 1.3 * clean_run * 600 / MANY
    assert actions == ["created"] * 600


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("limit", [1, 2, 5])
def test_no_timeout_is_needed_however_soon_connections_end(core, plane, tmp_path, protocol, limit):
    with nginx_gateway(tmp_path, plane, f"keepalive_requests {limit};", protocol) as gateway:
        ask_often(core, gateway.kubeconfig, 5)
        actions = Applier(core, plane)(
            *(kinds.config_map(f"c{n}") for n in range(8)), kubeconfig=gateway.kubeconfig, timeout=0
        )
    assert actions == ["created"] * 8


def test_an_anonymous_user_gets_one_request_for_each_connection_and_can_work(core, plane, unique):
    binding = ["--clusterrole=cluster-admin", "--user=system:anonymous"]
    plane.kubectl("create", "clusterrolebinding", unique, *binding)
    kubeconfig = plane.config()
    kubeconfig["users"][0]["user"] = {}
    ask_often(core, kubeconfig, 10, timeout=10)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    "rule",
    [BEFORE, AFTER, BEFORE.replace("502", "503"), BEFORE.replace("502", "504"), HANG_UP],
    ids=["502-before", "502-after", "503", "504", "hang-up"],
)
def test_no_timeout_is_needed_when_the_first_probe_and_others_are_lost(
    core, plane, tmp_path, protocol, rule
):
    with haproxy_gateway(tmp_path, plane, every(3) + rule, protocol) as gateway:
        ask_often(core, gateway.kubeconfig, 5)
        first, second, *_ = gateway.requests()
    assert first[0] != 200
    assert (first[2], second) == ("/readyz", (200, "GET", "/readyz"))


def test_a_watch_and_the_heartbeat_beside_it_are_sent_again(core, plane, tmp_path):
    apply = Applier(core, plane)
    rules = every(2, "{ query -m sub watch= } || { path /readyz }") + BEFORE
    with haproxy_gateway(tmp_path, plane, rules) as gateway:
        task = {"kubeconfig": gateway.kubeconfig, "namespace": apply.namespace, "timeout": 60}
        wanted = [{"kind": "ConfigMap", "name": "late"}]
        waiting = background(core, "kube_wait", **task, service_accounts=[], objects=wanted)
        wait_until(lambda: gateway.requests().count((200, "GET", "/readyz")) > 1, "a heartbeat")
        apply(kinds.config_map("late"))
        assert failure(waiting.result()) == (None, None)
        seen = [(code, "watch=" in url) for code, _, url in gateway.requests() if "late" in url]
    assert seen[:3] == [(200, False), (502, True), (200, True)]


def test_a_new_connection_to_a_starting_server_gets_nothing_but_a_probe(core, plane, tmp_path):
    absent = json.dumps({"kind": "Status", "reason": "NotFound"})
    rules = STARTING.format("{ path /readyz }")
    rules += f"http-request return status 404 content-type application/json string '{absent}'"
    with (
        nginx_gateway(tmp_path, plane, "keepalive_requests 4;") as ready,
        haproxy_gateway(tmp_path, plane, rules) as starting,
        round_robin(tmp_path, [ready.port, starting.port]) as url,
    ):
        ask_often(core, plane.kubeconfig(server=url), 20, timeout=60)
        seen = starting.requests()
    assert len(seen) > 3
    assert set(seen) == {(500, "GET", "/readyz")}


def test_a_server_that_is_unready_after_a_reconnection_names_its_check(core, plane, tmp_path):
    rules = every(1000) + STARTING.format("{ path /readyz } !picked")
    rules += "http-request reject if !picked"
    with haproxy_gateway(tmp_path, plane, rules) as gateway:
        result = core("kube_info", kubeconfig=gateway.kubeconfig, kind="namespaces", timeout=0)
    assert failure(result) == ("ready", "not_ready")
    assert result["failing_checks"] == ["informer-sync"]


@pytest.mark.parametrize(
    ("rule", "cause", "copies"),
    [
        ("return status 503 if { path /readyz }", "not_ready", 4),
        ("return status 503 hdr Audit-Id 1 content-type text/plain string no", "not_ready", 1),
        ("return status 500 if { path /readyz }", "not_ready", 1),
        ("return status 503 if { path /api/v1 }", "not_ready", 7),
        ("reject if { path /api/v1 }", "connection_closed", 7),
    ],
)
def test_a_lasting_fault_is_reported_after_a_few_copies(core, plane, tmp_path, rule, cause, copies):
    with haproxy_gateway(tmp_path, plane, f"http-request {rule}", "http/1.1") as gateway:
        result = core("kube_info", kubeconfig=gateway.kubeconfig, kind="namespaces", timeout=0)
        refused = [request for request in gateway.requests() if request[0] != 200]
    assert failure(result) == ("ready", cause)
    assert len(refused) == copies


def test_a_list_that_is_always_cut_is_read_in_smaller_pages(apply, cluster):
    objects = [kinds.config_map(f"c{n:02}") for n in range(60)]
    apply(*objects, prune="set")
    with cutting(cluster.ports[0], after=20_000) as url:
        result = apply.attempt(
            *objects[:-1], prune="set", kubeconfig=cluster.kubeconfig(server=url)
        )
    assert result["msg"] == f"1 deleted (ConfigMap {apply.namespace}/c59), 59 unchanged"
    assert apply.get("configmap", "c59") is None


def test_an_answer_that_is_always_cut_is_named_as_that(apply, cluster):
    apply(kinds.config_map("big", text="x" * 50_000))
    with cutting(cluster.ports[0], after=30_000) as url:
        task = {"kubeconfig": cluster.kubeconfig(server=url), "kind": "ConfigMap", "timeout": 0}
        result = apply.with_module("kube_delete").attempt(**task, all=True)
    assert (result["cause"], result["changed"]) == ("connection_closed", False)
    assert "began an answer, and the connection broke after" in result["msg"]


def test_a_download_outlasts_a_502_a_hang_up_and_half_a_body(core, plane):
    body = json.dumps(kinds.config_map()).encode()
    whole = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    answers = [b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n", b"", whole[:-9], whole]

    class Flaky(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(answers.pop(0))

    with http.server.HTTPServer(("127.0.0.1", 0), Flaky) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/manifest.json"
        result = Applier(core, plane).attempt(src=url, timeout=0)
        server.shutdown()
    assert (result.get("cause"), result["changed"], answers) == (None, True, [])
