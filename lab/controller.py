"""Runs the real ansible-playbook and ansible, and hands back their results as data."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from lab import CHECKOUT, causes, programs
from lab.host import Host

Json = dict[str, Any]
Inventory = Mapping[str, Host | Json] | Sequence[str] | Path | str


@dataclass(frozen=True)
class Run:
    """One finished command. Each result has `changed`, `failed`, `skipped` and `unreachable`."""

    returncode: int
    output: str
    events: list[Json]

    def task(self, name: str) -> dict[str, Json]:
        """Each host's last result for the task of that name (or module, if it has no name)."""
        found = {event["host"]: event["result"] for event in self.events if event["task"] == name}
        if not found:
            raise LookupError(f"no host ran {name!r}:\n{self.output}")
        return found

    @property
    def hosts(self) -> dict[str, Json]:
        """Each host's last result."""
        return {event["host"]: event["result"] for event in self.events}

    @property
    def result(self) -> Json:
        """The last result of all."""
        if not self.events:
            raise LookupError(f"no task ran:\n{self.output}")
        last: Json = self.events[-1]["result"]
        return last

    def changed(self, task: str | None = None) -> list[str]:
        """The hosts that reported a change, in one task or in any."""
        events = [event for event in self.events if task in {None, event["task"]}]
        return sorted({event["host"] for event in events if event["result"]["changed"]})


class Ansible:
    """One Ansible, blind to the user's own settings, that uses the checkout's collection.

    `version` is `2.18`, `newest`, `2.9`, or the `bin` directory of another installation.
    """

    def __init__(self, directory: Path, version: str | Path = "2.18") -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.bin = version if isinstance(version, Path) else programs.ansible(version)
        (directory / "ansible.cfg").touch()
        foreign = ("ANSIBLE_", "KUBE", "K8S_", "PYTHONPATH")
        collections = "ANSIBLE_COLLECTIONS_PATH" + ("S" if version == "2.9" else "")
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(foreign)
        }
        self.env |= {
            collections: str(CHECKOUT / "python"),
            "ANSIBLE_CONFIG": str(directory / "ansible.cfg"),
            "ANSIBLE_HOME": str(directory / "home"),
            "ANSIBLE_CALLBACK_PLUGINS": str(CHECKOUT / "lab" / "callback"),
            "ANSIBLE_LOAD_CALLBACK_PLUGINS": "1",
            "ANSIBLE_PIPELINING": "1",
            # A socket's path is limited to 108 bytes, which one under TMPDIR can exceed.
            "ANSIBLE_SSH_CONTROL_PATH_DIR": f"/tmp/muster-lab-{os.getuid()}",
        }

    def play(
        self,
        tasks: str | list[Json],
        inventory: Inventory = ("localhost",),
        *flags: str,
        **options: Any,
    ) -> Run:
        """Run tasks on all hosts. Options other than `env` and `check` are play keywords."""
        passed = {name: options.pop(name) for name in ("env", "check") if name in options}
        steps = yaml.safe_load(tasks) if isinstance(tasks, str) else tasks
        play = {"hosts": "all", "gather_facts": False, "tasks": steps, **options}
        return self.playbook([play], inventory, *flags, **passed)

    def playbook(
        self,
        plays: str | list[Json] | Path,
        inventory: Inventory = ("localhost",),
        *flags: str,
        **options: Any,
    ) -> Run:
        """Run a playbook given as a file, YAML or data."""
        if not isinstance(plays, Path):
            plays = self._save(plays if isinstance(plays, str) else json.dumps(plays), ".yml")
        return self.run(
            "ansible-playbook", "-i", self.inventory(inventory), plays, *flags, **options
        )

    def module(
        self,
        name: str,
        args: Json,
        inventory: Inventory = ("localhost",),
        *flags: str,
        **options: Any,
    ) -> Run:
        """Run one module ad hoc on all hosts."""
        task = ["-m", name, "-a", json.dumps(args)] if args else ["-m", name]
        return self.run("ansible", "all", "-i", self.inventory(inventory), *task, *flags, **options)

    def inventory(self, hosts: Inventory) -> Path:
        """A file for `hosts`: a path, INI text, names, or names with a `Host` or variables.

        A name with no `Host` and no `ansible_connection` is this machine, reached locally.
        """
        if isinstance(hosts, Path):
            return hosts
        if isinstance(hosts, str):
            return self._save(hosts, ".ini")
        local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        given = hosts if isinstance(hosts, Mapping) else {name: {} for name in hosts}
        described = {
            name: host.vars if isinstance(host, Host) else local | host
            for name, host in given.items()
        }
        return self._save(json.dumps({"all": {"hosts": described}}), ".json")

    def run(
        self,
        program: str,
        *arguments: str | Path,
        env: Mapping[str, str] | None = None,
        check: bool = True,
        echo: bool = False,
    ) -> Run:
        """Run any of Ansible's commands. `echo` prints its output instead of keeping it."""
        record = self._save("", ".jsonl")
        done = subprocess.run(
            [self.bin / program, *arguments],
            cwd=self.directory,
            env={**self.env, "LAB_RECORD": str(record), **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=None if echo else subprocess.PIPE,
            stderr=None if echo else subprocess.STDOUT,
            text=True,
            check=False,
        )
        if check and done.returncode:
            raise ChildProcessError(
                f"{program} exited with {done.returncode}:\n{done.stdout or ''}"
            )
        events = [json.loads(line) for line in record.read_text().splitlines()]
        causes.note([event["result"] for event in events])
        return Run(done.returncode, done.stdout or "", events)

    def _save(self, text: str, suffix: str) -> Path:
        with tempfile.NamedTemporaryFile(
            "w", dir=self.directory, suffix=suffix, delete=False
        ) as file:
            file.write(text)
        return Path(file.name)
