"""A Job that deletes itself, on three masters. There is no kubelet, so the test ends its pods."""

import concurrent.futures
import json

import pytest
import yaml

from lab import CHECKOUT
from lab.process import wait_until

PLAY = CHECKOUT / "tests/cases/live/job-runs-once-per-master.yml"


def with_tasks_in_json(directory):
    """The play, with its tasks included from a file in which they have no line numbers."""
    [play] = yaml.safe_load(PLAY.read_text())
    (tasks := directory / "tasks.json").write_text(json.dumps(play["tasks"]))
    return yaml.safe_dump([play | {"tasks": [{"include_tasks": str(tasks)}]}])


@pytest.mark.parametrize(
    ("batch", "in_json"), [(3, False), (1, False), (1, True)], ids=["together", "serial", "json"]
)
def test_the_job_runs_once(ansible, cluster, namespace, tmp_path, batch, in_json):
    play = with_tasks_in_json(tmp_path) if in_json else PLAY
    config = cluster.config()
    config["contexts"][0]["context"]["namespace"] = namespace
    (kubeconfig := tmp_path / "kubeconfig").write_text(json.dumps(config))

    def kubectl(*words):
        return cluster.kubectl("--namespace", namespace, *words, check=False).stdout.split()

    def end_pods():
        for pod in kubectl("get", "pods", "--field-selector=status.phase=Pending", "-oname"):
            status = json.dumps({"status": {"phase": "Succeeded"}})
            kubectl("patch", pod, "--subresource=status", "--type=merge", "--patch", status)
        return running.done()

    with concurrent.futures.ThreadPoolExecutor() as pool:
        env = {"KUBECONFIG": str(kubeconfig)}
        running = pool.submit(
            ansible.playbook, play, ["m1", "m2", "m3"], f"-ebatch={batch}", env=env
        )
        wait_until(end_pods, "the play to end")
    assert len(running.result().changed()) == 1
    writes = [
        write for write in cluster.writes(namespace) if write["objectRef"]["resource"] == "jobs"
    ]
    assert [write["responseStatus"]["code"] for write in writes] == [201]
