"""An ansible-playbook in a process group of its own, as a shell would start it."""

import contextlib
import json
import os
import signal
import subprocess
import uuid
from pathlib import Path

from lab.process import wait_until

WAYS = {
    "ctrl-c": lambda pid: os.killpg(pid, signal.SIGINT),
    "int": lambda pid: os.kill(pid, signal.SIGINT),
    "term": lambda pid: os.kill(pid, signal.SIGTERM),
    "kill": lambda pid: os.kill(pid, signal.SIGKILL),
}


def marked(mark):
    """The command line of each live process that has `mark` in its environment, by its id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark.encode() in (process / "environ").read_bytes():
                found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
    return found


class Controller:
    """Runs one task. Its own processes and those on the host can be told from all others."""

    def __init__(self, ansible, task, hosts, env=None, prefix=()):
        self._here, self._there = uuid.uuid4().hex, uuid.uuid4().hex
        play = {"hosts": "all", "gather_facts": False, "environment": {"THERE": self._there}}
        (playbook := ansible.directory / "play.yml").write_text(
            json.dumps([{**play, "tasks": [task]}])
        )
        self.log = ansible.directory / "output"
        self.record = ansible.directory / "record"
        command = [ansible.bin / "ansible-playbook", "-i", ansible.inventory(hosts), playbook]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                # The tests themselves may have been started with SIGINT ignored.
                ["env", "--default-signal=INT", *prefix, *command],
                env={**ansible.env, **(env or {}), "HERE": self._here, "LAB_RECORD": self.record},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def on_host(self):
        return marked(self._there)

    def workers(self):
        return [line for line in marked(self._here).values() if "ansible-playbook" in line]

    def wait_for(self, condition, what):
        def holds():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        wait_until(holds, what)

    def end(self, way):
        WAYS[way](self.process.pid)

    def lose_connection(self):
        for pid, line in marked(self._here).items():
            if line.partition(" ")[0].endswith("/ssh"):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

    def result(self):
        self.process.wait(120)
        return json.loads(self.record.read_text().splitlines()[-1])["result"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pid in {**marked(self._here), **self.on_host()}:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()
