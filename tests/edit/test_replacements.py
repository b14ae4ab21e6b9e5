"""An object that takes the place of a selected one, right after the list or before the write."""

import contextlib
import http.server
import threading
from http.client import HTTPConnection, IncompleteRead

import pytest

from support import kinds
from support.balancer import rewriting
from support.nodes import Node


@pytest.fixture
def after(cluster, tmp_path):
    """The URL of the cluster, with `act` done before the first answer for a URL with `mark`."""

    @contextlib.contextmanager
    def after(mark, act):
        acts = [act]

        class Relay(http.server.BaseHTTPRequestHandler):
            def relay(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                back = HTTPConnection(url.removeprefix("http://"))
                with contextlib.closing(back), contextlib.suppress(OSError, IncompleteRead):
                    back.request(self.command, self.path, body, dict(self.headers))
                    answer = back.getresponse()
                    if mark in self.path and acts:
                        acts.pop()()
                    self.send_response_only(answer.status)
                    for name in ("Content-Type", "Content-Encoding"):
                        if value := answer.getheader(name):
                            self.send_header(name, value)
                    self.send_header("Connection", "close")
                    self.end_headers()
                    while chunk := answer.read1():
                        self.wfile.write(chunk)

            do_GET = do_POST = do_PATCH = relay

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay)
        with rewriting(tmp_path, cluster, "") as url, server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}"
            finally:
                server.shutdown()
        assert not acts

    return after


@pytest.mark.parametrize("moment", ["labelSelector", "dryRun"])
@pytest.mark.parametrize("subresource", [None, "scale"])
def test_a_patch_leaves_even_an_exact_copy_alone(apply, patch, after, moment, subresource):
    labelled = kinds.deployment(replicas=0, paused=True)
    labelled["metadata"]["labels"] = {"a": "b"}
    apply.kubectl("create", "-f-", stdin=labelled)

    def replace():
        apply.kubectl("replace", "--force", "-f-", stdin=labelled)

    change = {"patch": {"spec": {"replicas": 1}}, "subresource": subresource}
    with after(moment, replace) as url:
        assert patch(kind="deploy", label_selectors=["a=b"], server=url, **change) == ["unchanged"]
    assert apply.get("deploy", "d")["metadata"]["generation"] == 1


@pytest.mark.parametrize("is_named", [False, True])
def test_a_new_node_is_drained_only_if_the_task_names_it(apply, node, after, is_named):
    node.run(node.pod("web"))
    apply.kubectl("label", "node", node.name, f"is={node.name}")
    selected = {} if is_named else {"name": None, "label_selectors": [f"is={node.name}"]}

    def replace():
        node.delete()
        Node(apply, name=node.name)

    with after("/nodes", replace) as url:
        result = node(state="drained", server=url, **selected)
    assert not result.get("failed"), result
    assert result["nodes"][0]["cordoned"] == node.is_cordoned() == is_named
    assert node.pods() == ([] if is_named else ["web"])
