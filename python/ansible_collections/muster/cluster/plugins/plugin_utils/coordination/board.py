"""What the workers of one call share, in files on the controller."""

from __future__ import annotations

import fcntl
import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ansible import constants

from ..transport.libraries import encode
from .election import Entry, Obstacle, State
from .identity import Identity

POLL = 0.02
# How often to look for workers that were killed.
ROLL_CALL = 0.25


def _digest(value: object) -> str:
    return hashlib.sha256(encode(value).encode()).hexdigest()[:32]


def run_file(key: object) -> Path:
    """A path for `key` that only this user can read, and that Ansible removes after the run."""
    directory = Path(constants.DEFAULT_LOCAL_TMP, "muster")
    directory.mkdir(exist_ok=True)
    return directory / _digest(key)


def store(path: Path, value: object) -> None:
    """Replaces a file that only one worker writes, and that others may be reading."""
    partial = path.with_suffix(".partial")
    partial.write_text(encode(value))
    partial.rename(path)


def load(path: Path) -> Any:
    return json.loads(path.read_text()) if path.exists() else None


def try_lock(file: IO[Any], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _entry(line: bytes) -> Entry:
    entry = Entry(*json.loads(line))
    return entry._replace(
        state=State(entry.state),
        identity=Identity(*entry.identity),
        obstacle=Obstacle(*entry.obstacle) if entry.obstacle else None,
    )


class Board:
    """The meeting place of the hosts that make the same call.

    A host's second call with the same key (a loop, `until`, a file included twice) meets the
    others' second calls, so nobody is given an earlier call's result.
    """

    def __init__(self, key: object, host: str) -> None:
        calls = run_file(key)
        calls.mkdir(exist_ok=True)
        with (calls / _digest(host)).open("ab") as tally:
            tally.write(b".")
            self._directory = calls / str(tally.tell())
        self._directory.mkdir(exist_ok=True)
        self._host = host
        # Entries are appended, so that a look at the board reads only what is new.
        self._log = (self._directory / "entries").open("a+b", buffering=0)
        self._offset = 0
        self._entries: dict[str, Entry] = {}
        # The kernel frees this if the worker is killed, which is how the others can tell.
        self._presence = self._file("present", host).open("w")
        fcntl.flock(self._presence, fcntl.LOCK_EX)
        self._next_roll_call = 0.0

    def close(self) -> None:
        self._log.close()
        self._presence.close()

    @contextmanager
    def exclusive(self, timeout: float) -> Iterator[None]:
        """Keeps the other hosts out of this block, unless one is in it for `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while not try_lock(self._log, fcntl.LOCK_EX) and time.monotonic() < deadline:
            time.sleep(POLL)
        try:
            yield
        finally:
            fcntl.flock(self._log, fcntl.LOCK_UN)

    def publish(self, entry: Entry) -> None:
        self._log.write(encode(entry).encode() + b"\n")

    def others(self) -> list[Entry]:
        """The latest entry of each other host."""
        self._read_on()
        now = time.monotonic()
        if now >= self._next_roll_call:
            self._next_roll_call = now + ROLL_CALL
            ended = [host for host in self._active() if not self._is_present(host)]
            # One that ended by itself has published a last entry.
            self._read_on()
            for host in set(ended) & set(self._active()):
                self._entries[host] = self._entries[host]._replace(state=State.GONE, since=now)
        return list(self._entries.values())

    def post(self, topic: str, value: object) -> None:
        """Leaves what is too large for an entry, in place of this host's last on the topic."""
        store(self._file(topic, self._host), value)

    def read(self, topic: str, host: str) -> Any:
        return load(self._file(topic, host))

    def _file(self, topic: str, host: str) -> Path:
        return self._directory / f"{topic}-{_digest(host)}"

    def _read_on(self) -> None:
        self._log.seek(self._offset)
        # What follows the last line's end is still being written.
        for line in self._log.read().split(b"\n")[:-1]:
            self._offset += len(line) + 1
            entry = _entry(line)
            if entry.host != self._host:
                self._entries[entry.host] = entry

    def _active(self) -> list[str]:
        ended = (State.DONE, State.GONE)
        return [host for host, entry in self._entries.items() if entry.state not in ended]

    def _is_present(self, host: str) -> bool:
        with self._file("present", host).open() as presence:
            return not try_lock(presence, fcntl.LOCK_SH)
