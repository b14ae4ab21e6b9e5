"""What a worker can tell about the other hosts of its task."""

from __future__ import annotations

from typing import Any

from .. import private_api
from .election import Play


class Peers:
    def __init__(self, task: Any, task_vars: dict[str, Any]) -> None:
        self._task = task
        self.host: str = task_vars["inventory_hostname"]
        self.batch: list[str] = list(task_vars.get("ansible_play_batch") or [self.host])
        self._active: list[str] = list(task_vars.get("ansible_play_hosts") or self.batch)
        # With those that have failed, so that a host's position is the same in every batch.
        everyone = task_vars.get("ansible_play_hosts_all") or self._active
        names = dict.fromkeys([*everyone, *self.batch, self.host])
        self._positions = {name: position for position, name in enumerate(names)}

    @property
    def is_alone(self) -> bool:
        return len(self._positions) == 1

    @property
    def position(self) -> int:
        return self._positions[self.host]

    def play(self) -> Play:
        limits = (private_api.command_line("forks"), self._task.throttle, len(self.batch))
        workers = min(int(limit) for limit in limits if limit)
        if not private_api.runs_on_all_in_order(self._task):
            return Play(workers)
        starting = [(self._positions[host], host) for host in self.batch[:workers]]
        later = [host for host in self._active if self._positions.get(host, -1) > self.position]
        return Play(workers, starting, later)
