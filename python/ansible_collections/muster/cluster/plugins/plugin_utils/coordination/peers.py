"""What a worker can tell about the other hosts of its task."""

from __future__ import annotations

from typing import Any

from ansible import context


class Peers:
    def __init__(self, task: Any, task_vars: dict[str, Any]) -> None:
        self.host: str = task_vars["inventory_hostname"]
        self.batch: list[str] = task_vars.get("ansible_play_batch") or [self.host]
        self._play_hosts: list[str] = task_vars.get("ansible_play_hosts") or self.batch
        limits = (context.CLIARGS.get("forks"), task.throttle, len(self.batch))
        self._workers: int = min(filter(None, limits))

        parents = [task]
        while parents[-1]._parent is not None:
            parents.append(parents[-1]._parent)
        play = next(node._play for node in reversed(parents) if getattr(node, "_play", None))
        tasks = [node for node in parents if hasattr(node, "action")]
        # Names the task. An included task has a new id in each batch, but keeps its line.
        # A JSON playbook has no lines.
        self.place = [play._uuid, *(node.get_path() or node._uuid for node in tasks)]
        selective = any(node.when or node.run_once for node in tasks)
        self._all_come_in_order = not selective and play.order in (None, "inventory")

    @property
    def behind_first(self) -> bool:
        """Whether another host is sure to run this task, and is started before this one."""
        return self._all_come_in_order and self.batch[0] != self.host

    def kept_out_by(self, stuck: list[str]) -> bool:
        """Whether a later host is sure to run this task, but cannot start while `stuck` wait."""
        if not self._all_come_in_order or len(stuck) < self._workers:
            return False
        later = self._play_hosts[self._play_hosts.index(self.host) + 1 :]
        return bool(set(later) - set(stuck))
