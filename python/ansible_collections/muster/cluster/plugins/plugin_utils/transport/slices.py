"""Runs a task on a host slice by slice, and prints between slices what it is waiting for."""

from __future__ import annotations

import json
import os
import threading
import time
from typing import Any, NamedTuple

from ansible.utils.display import Display

from ..failure import Result
from .child import Child
from .runner import Transport

LONG_SLICE = 7.0
REPEAT_AFTER = 6.0
# A slice cannot pause while a request is under way, and a webhook can hold one for 30 s.
LONGEST_SILENCE = 14.0


class Reply(NamedTuple):
    result: Result
    cluster: str | None = None  # The fingerprint of the CA that the host trusts.
    paused: bool = False
    needs_lock: bool = False
    unreached: bool = False  # No working API server could be reached from this host.
    checkpoint: str | None = None  # Sealed, and only for this host's next slice.
    writing: bool = False  # It has begun to write, and has writes left.
    note: Any = None  # What the cluster's other hosts should know.

    @property
    def final(self) -> bool:
        return not (self.paused or self.needs_lock)


class Slices:
    def __init__(
        self,
        transport: Transport | Child,
        task: str,
        request: dict[str, Any],
        label: str,
        no_log: bool,
    ) -> None:
        self._transport = transport
        self._task = task
        self._request = request
        self._label = label
        self._no_log = no_log
        self._started = self._shown_at = time.monotonic()
        self._shown: list[str | None] | None = None
        self._key = os.urandom(32).hex()
        self._checkpoint: str | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def next(self, length: float | None = None, **coordination: Any) -> Reply:
        """`coordination` is `read_only`, `locked`, `contested` and `peers`, if there are peers."""
        request = {
            **self._request,
            "slice": {
                "elapsed": self.elapsed,
                "length": length or LONG_SLICE,
                "shown": self._shown,
            },
            **coordination,
            "key": self._key,
            "checkpoint": self._checkpoint,
        }
        returned = threading.Event()
        threading.Thread(target=self._break_silence, args=[returned], daemon=True).start()
        try:
            result = self._transport.call(self._task, request)
        finally:
            returned.set()
        if "muster_objects" in result:
            result["objects"] = json.loads(result.pop("muster_objects"))
        reply = Reply(result, **result.pop("muster_slice", {}))
        self._checkpoint = reply.checkpoint or self._checkpoint
        if reply.paused and "cause" in result:
            self._show(result)
        return reply

    def spend(self, seconds: float) -> None:
        """Counts time against the task's timeout that has not passed."""
        self._started -= max(0.0, seconds)

    def forget(self) -> None:
        """Has the next slice start from the task's input."""
        self._checkpoint = None

    def aside(self, task: str, options: dict[str, Any]) -> Result:
        """Runs another, short task on the same host."""
        return self._transport.call(task, {"args": options})

    def last(self) -> Reply:
        """Runs the slices of a task that shares no lock."""
        while True:
            reply = self.next()
            if reply.final:
                return reply

    def to_the_end(self) -> Result:
        return self.last().result

    def _show(self, waiting: Result) -> None:
        stage, cause = waiting.get("stage"), waiting["cause"]
        if [stage, cause] == self._shown and time.monotonic() - self._shown_at < REPEAT_AFTER:
            return
        self._shown = [stage, cause]
        where = f" at stage {stage}" if stage else ""
        evidence = "" if self._no_log else f": {waiting['msg']}"
        self._print(f"{where}, {cause}{evidence}")

    def _break_silence(self, returned: threading.Event) -> None:
        while not returned.wait(max(1, self._shown_at + LONGEST_SILENCE - time.monotonic())):
            last = f", last seen waiting out {self._shown[1]}" if self._shown else ""
            self._print(f", requests are under way{last}")

    def _print(self, state: str) -> None:
        self._shown_at = time.monotonic()
        # On stderr, so that the json callback's output stays JSON.
        Display().display(f"WAITING: [{self._label}] {self.elapsed:.0f} s{state}", stderr=True)
