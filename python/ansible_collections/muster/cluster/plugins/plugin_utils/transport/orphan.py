"""Ends a worker whose ansible-playbook has been killed.

Ansible leaves such a worker running, and with it the task, its retries and its loop. Once the
worker and its ssh are gone, the runner on the host finds that nobody reads its output, and stops.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NoReturn

POLL = 0.05


def end_with_the_controller() -> None:
    controller = multiprocessing.parent_process()
    if controller and controller.pid:
        _start_watching(controller.pid)


@lru_cache(maxsize=None)
def _start_watching(controller: int) -> None:
    threading.Thread(target=_watch, args=[controller], daemon=True).start()
    # Before 2.19, Ansible ends a worker in this way and forgets the worker's children.
    is_unhandled = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    if is_unhandled and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda *_: _end())


def _watch(controller: int) -> None:
    # A killed process keeps its id until it is waited for, but loses its children at once.
    is_parent = os.getppid() == controller
    while os.getppid() == controller if is_parent else _exists(controller):
        time.sleep(POLL)
    _end()


def _end() -> NoReturn:
    # An ssh that has a terminal on the host keeps it open when its own reader is gone.
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            _state, parent = (process / "stat").read_bytes().rpartition(b")")[2].split()[:2]
            if int(parent) == os.getpid():
                os.kill(int(process.name), signal.SIGTERM)
    os._exit(1)


def _exists(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True
