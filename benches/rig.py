"""What every benchmark runs on: one control plane, one ssh host, one Ansible and a stopwatch."""

import http.client
import json
import statistics
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import CHECKOUT, cache, pki
from lab.cluster import Cluster
from lab.controller import Ansible, Inventory
from lab.host import Host

Json = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """One comparison: Muster's figure over the peer's must be at most `target`."""

    work: str
    ours: float
    peer: str
    theirs: float
    target: float | None
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        verdict = ""
        if self.target is not None:
            verdict = f"{self.target:g}, {'met' if ratio <= self.target else 'missed'}"
        ours, theirs = (f"{figure:.3g} {self.unit}" for figure in (self.ours, self.theirs))
        return f"| {self.work} | {ours} | {self.peer} | {theirs} | {ratio:.2f} | {verdict} |"


class Rig:
    def __init__(self, directory: Path, cluster: Cluster, host: Host, rounds: int) -> None:
        self.directory, self.cluster, self.host, self.rounds = directory, cluster, host, rounds
        self.kubeconfig = cluster.kubeconfig()
        self.times = directory / "times"
        peers = cache.venv("peers")
        # The peers' Python runs every module, because kubernetes.core needs its packages.
        python = {"ansible_python_interpreter": str(peers / "bin/python")}
        self.local: Json = {"ansible_connection": "local", **python}
        self.ssh: Json = {**host.vars, **python}
        self.ansible = Ansible(directory / "ansible", peers / "bin")
        self.ansible.env["ANSIBLE_CALLBACK_PLUGINS"] += f":{CHECKOUT}/benches/callback"
        self.ansible.env |= {"BENCH_TIMES": str(self.times), "KUBECONFIG": self.kubeconfig}
        # With this, Python reads a pipelined module byte by byte, which would slow the peers down.
        self.ansible.env.pop("PYTHONUNBUFFERED", None)

    def create(self, path: str, body: Json) -> None:
        """POST one object, without kubectl's start-up time."""
        tls = pki.probe_context(self.cluster.admin)
        api = http.client.HTTPSConnection("127.0.0.1", self.cluster.ports[0], context=tls)
        with closing(api):
            api.request("POST", path, json.dumps(body))
            if (status := api.getresponse().status) != http.client.CREATED:
                raise RuntimeError(f"POST {path} gave {status}")

    def namespace(self) -> str:
        name = f"bench-{uuid.uuid4().hex[:8]}"
        self.create("/api/v1/namespaces", {"metadata": {"name": name}})
        return name

    def manifest(self, count: int, first: int = 0) -> str:
        """The path of a YAML file of `count` ConfigMaps."""
        path = self.directory / f"objects-{first}-{count}.yaml"
        data = "".join(f"  key{key}: a value of an ordinary length\n" for key in range(5))
        path.write_text(
            "".join(
                f"---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c{index}\ndata:\n{data}"
                for index in range(first, first + count)
            )
        )
        return str(path)

    def apply(self, **options: Any) -> Json:
        return {"muster.cluster.kube_apply": {"kubeconfig": self.kubeconfig, **options}}

    def events(self) -> Iterator[tuple[float, str, str]]:
        """What the stopwatch has noted in the current or last play."""
        for line in self.times.read_text().splitlines():
            moment, event, name = line.split(" ", 2)
            yield float(moment), event, name

    def play(self, tasks: list[Json], inventory: Inventory, *flags: str) -> dict[str, list[float]]:
        """Run the tasks, and give their `durations`."""
        self.times.write_text("")
        self.ansible.play(tasks, inventory, *flags)
        return self.durations()

    def durations(self) -> dict[str, list[float]]:
        """For each task's name, the seconds from each start to its last host's result."""
        taken: dict[str, list[float]] = {}
        started = 0.0
        for moment, event, name in self.events():
            if event == "start":
                started = moment
                taken.setdefault(name, []).append(0)
            else:
                taken[name][-1] = moment - started
        return taken

    def race(
        self, rivals: Mapping[str, Json], inventory: Inventory, rounds: int, *flags: str
    ) -> dict[str, float]:
        """Each rival's median time. They take turns, after one round that warms every cache."""
        tasks = [{"name": name, **task} for name, task in rivals.items()] * (rounds + 1)
        taken = self.play(tasks, inventory, *flags)
        return {name: statistics.median(times[1:]) for name, times in taken.items()}
