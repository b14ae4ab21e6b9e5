"""kube_apply works in parallel over one connection, and no harder than the server allows."""

import itertools
import socket
from datetime import datetime

from lab.process import free_port, wait_until
from support import kinds
from support.applying import Applier
from support.balancer import haproxy


def span(event):
    return [
        datetime.fromisoformat(event[moment]).timestamp()
        for moment in ("requestReceivedTimestamp", "stageTimestamp")
    ]


def test_objects_go_side_by_side_over_one_connection(core, cluster, tmp_path):
    apply, port = Applier(core, cluster), free_port()
    config = f"""listen api
  bind 127.0.0.1:{port}
  log stdout format raw local0
  log-format connection
  server api 127.0.0.1:{cluster.ports[0]}
"""
    with haproxy(tmp_path, config) as relay:
        kubeconfig = cluster.kubeconfig(server=f"https://127.0.0.1:{port}")
        apply(*(kinds.config_map(f"c{n}") for n in range(100)), kubeconfig=kubeconfig)
        wait_until(lambda: "connection\n" in relay.log.read_text(), "the connection's end")
        assert relay.log.read_text().count("connection\n") == 1
    spans = [span(event) for event in cluster.writes(apply.namespace)]
    # The server stamps a request's end a little after it has answered, so use the middle.
    edges = sorted(edge for start, end in spans for edge in ((start, 1), ((start + end) / 2, -1)))
    assert 1 < max(itertools.accumulate(step for _, step in edges)) <= 16


def test_a_server_that_throttles_is_left_alone_for_as_long_as_it_asks(core, control_plane):
    limits = ["--enable-priority-and-fairness=false", "--max-mutating-requests-inflight=1"]
    apply = Applier(core, control_plane(version="1.23", flags=limits).start().wait())
    # Administrators are never throttled.
    apply(kinds.binding("b", "cluster-admin", "alice", role_kind="ClusterRole"))
    objects = [kinds.config_map(f"c{n}") for n in range(40)]
    assert apply(*objects, kubeconfig=apply.cluster.kubeconfig(user="alice")) == ["created"] * 40

    events = apply.cluster.requests(apply.namespace)
    refused = [event for event in events if event["responseStatus"]["code"] == 429]
    assert 0 < len(refused) < len(objects)
    for event in refused:
        again = [span(e)[0] for e in events if e["requestURI"] == event["requestURI"]]
        assert min(start for start in again if start > span(event)[0]) - span(event)[0] >= 1


def test_a_request_that_a_webhook_holds_does_not_leave_the_operator_in_silence(
    core, cluster, ansible, unique
):
    apply, held = Applier(core, cluster), kinds.config_map()
    held["metadata"]["labels"] = {"test": unique}
    with socket.create_server(("127.0.0.1", 0)) as mute:
        webhook = kinds.webhook(
            unique, mute.getsockname()[1], timeoutSeconds=9, failurePolicy="Ignore"
        )
        apply(webhook)
        task = {"kubeconfig": apply.kubeconfig, "namespace": apply.namespace, "definition": held}
        run = ansible.module("muster.cluster.kube_apply", task)
    assert run.result["changed"]
    assert "s, requests are under way" in run.output


def test_one_try_goes_on_for_as_long_as_the_server_answers(core, cluster, unique):
    """A webhook holds each dry run and write for a second, and 16 go at a time."""
    apply, objects = Applier(core, cluster), [kinds.config_map(f"c{n}") for n in range(80)]
    for held in objects:
        held["metadata"]["labels"] = {"test": unique}
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1]
        apply(kinds.webhook(unique, port, timeoutSeconds=1, failurePolicy="Ignore"))
        assert apply(*objects, timeout=0) == ["created"] * len(objects)
