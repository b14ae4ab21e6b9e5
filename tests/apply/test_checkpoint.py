"""What a task has read, planned and written outlives a pause."""

import base64
import http.server
import json
import threading

import pytest

from lab import programs
from support import kinds
from support.balancer import rewriting
from support.slices import Slices


@pytest.fixture
def apply(cluster, namespace):
    usual = {"kubeconfig": cluster.kubeconfig(), "namespace": namespace, "timeout": 60}
    return lambda task="kube_apply", **args: Slices(task, **usual | args)


def actions(result):
    assert not result.get("failed"), result["msg"]
    return [(entry["name"], entry["action"]) for entry in result["objects"]]


def save(path, *objects):
    path.write_text("\n---\n".join(map(json.dumps, objects)))


def test_a_file_that_appears_during_a_pause_is_not_read(apply, cluster, tmp_path, unique):
    save(tmp_path / "b.yml", kinds.config_map("b"))
    save(tmp_path / "c.yml", kinds.config_map("c", unique))
    task = apply(src=tmp_path)
    assert task.pause()["cause"] == "namespace_missing"
    save(tmp_path / "a.yml", kinds.config_map("a"))
    (tmp_path / "c.yml").unlink()
    cluster.kubectl("create", "namespace", unique)
    assert actions(task.finish()) == [("b", "created"), ("c", "created")]


def test_a_url_is_fetched_once(apply):
    asked = []

    class Manifests(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(kinds.config_map(f"c{len(asked)}")).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Manifests) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        task = apply(src=f"http://127.0.0.1:{server.server_port}/m.yml")
        task.next(read_only=True)
        assert task.reply["needs_lock"]
        assert actions(task.finish(locked=True)) == [("c1", "created")]
        server.shutdown()
    assert len(asked) == 1


@pytest.mark.parametrize("module", ["kube_create", "oc_configmap"])
def test_a_file_of_keys_is_read_once(apply, cluster, namespace, tmp_path, module):
    (file := tmp_path / "key").write_text("first")
    own = {
        "kube_create": {"cmd": f"{programs.kubectl()} create configmap c --from-file={file}"},
        "oc_configmap": {"name": "c", "from_file": {"key": file}},
    }
    task = apply(module, **own[module])
    task.next(read_only=True)
    assert task.reply["needs_lock"]
    file.write_text("second")
    assert task.finish(locked=True)["changed"]
    assert cluster.get("configmap", "c", namespace)["data"] == {"key": "first"}


def test_plans_are_kept_while_the_lock_is_asked_for(apply, cluster, namespace):
    task = apply(definition=[kinds.config_map(f"c{n}") for n in range(5)])
    task.next(read_only=True)
    before = len(cluster.requests(namespace))
    assert len(actions(task.finish(locked=True))) == 5
    assert cluster.requests(namespace)[before:] == cluster.writes(namespace)[-5:]


def test_plans_are_made_anew_after_another_host_has_written(apply, cluster, namespace):
    task = apply(definition=kinds.config_map())
    task.next(read_only=True)
    assert actions(apply(definition=kinds.config_map()).finish()) == [("c", "created")]
    writes = cluster.writes(namespace)
    assert actions(task.finish(read_only=True, contested=True)) == [("c", "unchanged")]
    assert cluster.writes(namespace) == writes


def test_the_lock_is_released_before_the_wait_and_nothing_is_written_twice(
    apply, cluster, namespace
):
    task = apply(definition=[kinds.config_map(), kinds.deployment()], wait=True)
    assert task.pause(length=60, locked=True) == {}
    assert not task.reply["writing"]
    writes = cluster.writes(namespace)
    waiting = task.pause(read_only=True)
    assert (waiting["cause"], waiting["changed"]) == ("object_not_ready", True)
    assert cluster.writes(namespace) == writes
    cluster.kubectl("scale", "deployment/d", "--replicas=0", "-n", namespace)
    assert actions(task.finish(read_only=True)) == [("c", "created"), ("d", "created")]


def test_a_pause_shows_no_secret(apply):
    task = apply(definition=kinds.secret(password="hunter2-hunter2"))
    task.next(read_only=True)
    shown = task.output.encode() + base64.b64decode(task.reply["checkpoint"])
    assert b"hunter2" not in shown and base64.b64encode(b"hunter2-hunt") not in shown


@pytest.mark.parametrize("landed", [True, False])
def test_a_write_without_an_answer_is_claimed_by_one_host(apply, cluster, tmp_path, landed):
    """The first host's writes are lost on the way there, or their answers on the way back."""
    is_write = "{ method PATCH POST } !{ urlp(dryRun) -m found }"
    lose = f"http-request set-var(txn.lose) bool(1) if {is_write}\n  "
    lose += (
        f"http-{'response' if landed else 'request'} deny status 502 if {{ var(txn.lose) -m bool }}"
    )
    first, second = apply(definition=kinds.config_map()), apply(definition=kinds.config_map())
    with rewriting(tmp_path, cluster, lose) as url:
        first.args |= {"server": url}
        assert first.pause(locked=True)["unconfirmed"][0]["action"] == "created"
    del first.args["server"]
    seconds = actions(second.finish(locked=True))
    peers = list(filter(None, [second.reply["note"]]))
    first.next(read_only=True, contested=True, peers=peers)
    assert first.reply["needs_lock"]
    firsts = actions(first.finish(locked=True, peers=peers))
    assert firsts + seconds == [
        ("c", action) for action in ["created", "unchanged"][:: 1 if landed else -1]
    ]
