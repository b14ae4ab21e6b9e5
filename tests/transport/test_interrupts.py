"""A task does not outlive the ansible-playbook that started it."""

import json
import os
import signal

import pytest

from lab import causes, programs
from lab.controller import Ansible
from lab.process import wait_until
from support import kinds
from support.interrupting import Controller

# Left alone, each task here would go on for much longer than this.
SOON = 15
NO_MASTER = {"ANSIBLE_SSH_ARGS": "-oControlMaster=no"}
NO_PIPELINING = {"ANSIBLE_PIPELINING": "0"}


def stuck_task(cluster, script="sleep 600 & wait"):
    """A task that waits for an exec plugin, which has a child of its own."""
    config = cluster.config()
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
    config["users"][0]["user"] = {"exec": {**plugin, "command": "sh", "args": ["-c", script]}}
    return {"muster.cluster.kube_wait": {"kubeconfig": config, "timeout": 600}}


def wait_until_stuck(controller):
    controller.wait_for(lambda: "sleep 600 " in controller.on_host().values(), "the exec plugin")


def sudo_host(host):
    # Another user cannot read the lab's cache, so the interpreter is mounted where all can.
    mount = f"mkdir /run/python; mount --bind {programs.python('3.13').parents[1]} /run/python"
    machine = host("master", python="/run/python/bin/python", setup=mount)
    machine.install_sudo()
    return machine


@pytest.mark.parametrize(
    ("version", "connection", "env", "way"),
    [
        ("2.18", "ssh", NO_MASTER | NO_PIPELINING, "int"),
        ("2.18", "ssh", {}, "ctrl-c"),
        ("2.18", "sudo", NO_PIPELINING, "term"),
        ("newest", "ssh", NO_MASTER | NO_PIPELINING, "kill"),
    ],
)
def test_nothing_is_left_running(tmp_path, host, cluster, version, connection, env, way):
    task = {**stuck_task(cluster), "loop": [1, 2]}
    if connection == "sudo":
        task |= {"become": True, "become_user": "operator"}
    hosts = {"m": sudo_host(host)}
    with Controller(Ansible(tmp_path, version), task, hosts, env) as controller:
        wait_until_stuck(controller)
        controller.end(way)
        wait_until(lambda: not (controller.on_host() or controller.workers()), "the end", SOON)


def test_a_task_stops_when_its_connection_is_lost(ansible, host, cluster):
    with Controller(ansible, stuck_task(cluster), {"m": host("m")}, NO_MASTER) as controller:
        wait_until_stuck(controller)
        controller.lose_connection()
        wait_until(lambda: not controller.on_host(), "the end", SOON)


def test_deletions_stop_at_ctrl_c(ansible, core, cluster, namespace):
    objects = [kinds.config_map(f"c{n}", namespace) for n in range(600)]
    options = {"kubeconfig": cluster.kubeconfig(), "definition": objects}
    assert core("kube_apply", **options)["changed"]
    task = {"muster.cluster.kube_apply": {**options, "state": "absent"}}

    def deletions():
        return sum(write["verb"] == "delete" for write in cluster.writes(namespace))

    with Controller(ansible, task, ["m"]) as controller:
        controller.wait_for(deletions, "the first deletion")
        controller.end("ctrl-c")
        wait_until(lambda: not controller.on_host(), "the end", SOON)
    assert deletions() < len(objects)


def test_an_async_job_goes_on(ansible, cluster, tmp_path):
    script = f"while [ ! -e {tmp_path}/go ]; do sleep 0.1; done; sleep 1.5; touch {tmp_path}/done"
    task = {**stuck_task(cluster, f"touch {tmp_path}/began; {script}"), "async": 120, "poll": 1}
    with Controller(ansible, task, ["m"], {"ANSIBLE_ASYNC_DIR": str(tmp_path)}) as controller:
        controller.wait_for((tmp_path / "began").exists, "the job")
        controller.end("kill")
        wait_until(lambda: not controller.workers(), "the worker to end", SOON)
        (tmp_path / "go").touch()
        wait_until((tmp_path / "done").exists, "the job to go on", SOON)


def test_under_nohup_a_closed_terminal_stops_nothing(ansible, cluster, tmp_path):
    answer = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential"}
    answer["status"] = {"token": cluster.tokens["alice"]}
    script = f"touch {tmp_path}/began; sleep 1.5; echo '{json.dumps(answer)}'"
    task = stuck_task(cluster, script)
    task["muster.cluster.kube_wait"]["stage"] = "auth"
    with Controller(ansible, task, ["m"], prefix=["nohup"]) as controller:
        controller.wait_for((tmp_path / "began").exists, "the task")
        os.killpg(controller.process.pid, signal.SIGHUP)
        assert not controller.result()["failed"]


@pytest.mark.parametrize(
    ("version", "number", "cause"),
    [
        ("newest", signal.SIGKILL, "host_out_of_memory"),
        ("2.18", signal.SIGTERM, "host_unreachable"),
    ],
)
def test_a_task_that_is_ended_on_the_host_says_how(tmp_path, host, cluster, version, number, cause):
    ansible = Ansible(tmp_path, version)
    with Controller(ansible, stuck_task(cluster), {"m": host("m")}) as controller:
        wait_until_stuck(controller)
        # The OOM killer takes the largest process, which is the one that runs the core.
        [plugin] = (
            pid for pid, line in controller.on_host().items() if line.startswith("sh -c sl")
        )
        with open(f"/proc/{plugin}/stat") as stat:
            os.kill(int(stat.read().split()[3]), number)
        result = controller.result()
    causes.note(result)
    assert result["cause"] == cause and "signal" in result["msg"].replace("SIGKILL", "signal")
