"""What the workers of one task share on the controller: a lock and a few notes."""

from __future__ import annotations

import fcntl
import hashlib
import json
import time
from pathlib import Path
from typing import Any

from ansible import constants

from ..transport.libraries import encode

POLL = 0.01


def digest(value: object) -> str:
    return hashlib.sha256(encode(value).encode()).hexdigest()[:32]


class Board:
    """The meeting place of the hosts that make the same call.

    A host's second call with the same key (a loop, `until`, a file included twice) meets the
    others' second calls, so nobody is given an earlier call's result.
    """

    def __init__(self, key: object, host: str) -> None:
        calls = Path(constants.DEFAULT_LOCAL_TMP, "muster", digest(key))
        calls.mkdir(parents=True, exist_ok=True)
        with (calls / digest(host)).open("ab") as tally:
            tally.write(b".")
            self._place = calls / str(tally.tell())
        self._place.mkdir(exist_ok=True)
        # The kernel frees the lock of a worker that is killed.
        self._lock = (self._place / "lock").open("w")
        self.host = host

    def close(self) -> None:
        self._lock.close()

    def take(self, timeout: float = 0) -> bool:
        """Takes the turn, unless another host keeps it for `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while True:
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(POLL)

    def release(self) -> None:
        fcntl.flock(self._lock, fcntl.LOCK_UN)

    def give_way(self) -> None:
        """Releases the turn for long enough that a waiting host gets it."""
        self.release()
        time.sleep(5 * POLL)

    def post(self, topic: str, note: dict[str, Any]) -> None:
        """Leaves this host's note on a topic, in place of its last one."""
        partial = self._place / f"partial-{digest(self.host)}"
        partial.write_text(encode({**note, "host": self.host}))
        partial.rename(self._place / f"{topic}-{digest(self.host)}")

    def has(self, topic: str) -> bool:
        return any(self._place.glob(f"{topic}-*"))

    def expect(self, topic: str, timeout: float) -> None:
        """Waits for a note on a topic, for at most `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while not self.has(topic) and time.monotonic() < deadline:
            time.sleep(POLL)

    def read(self, topic: str) -> list[dict[str, Any]]:
        notes = [json.loads(path.read_text()) for path in self._place.glob(f"{topic}-*")]
        return sorted(notes, key=lambda note: str(note["host"]))
