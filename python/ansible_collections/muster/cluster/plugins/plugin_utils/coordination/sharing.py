"""One worker's result for all the workers that need it at the same time."""

from __future__ import annotations

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..failure import Failure
from .board import load, run_file, store, try_lock


@contextmanager
def shared(key: object, make: Callable[[], object]) -> Iterator[Any]:
    """What `make` gives or raises, for all the workers that are in this block with one `key`.

    The last to leave removes it, so a later batch or a handler's next run sees what has changed.
    """
    path = run_file(key)
    with path.with_suffix(".users").open("w") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        try:
            with _exclusive(path):
                if not path.exists():
                    store(path, _outcome(make))
            outcome = load(path)
            if "failure" in outcome:
                raise Failure(**outcome["failure"])
            yield outcome["value"]
        finally:
            with _exclusive(path):
                if try_lock(users, fcntl.LOCK_EX):
                    path.unlink(missing_ok=True)
                fcntl.flock(users, fcntl.LOCK_UN)


def _outcome(make: Callable[[], object]) -> dict[str, object]:
    try:
        return {"value": make()}
    except Failure as failure:
        return {"failure": failure.result}


@contextmanager
def _exclusive(path: Path) -> Iterator[None]:
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
