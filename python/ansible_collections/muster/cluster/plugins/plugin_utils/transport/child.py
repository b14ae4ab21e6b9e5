"""Runs a task of the core on the controller, in a process of its own.

A lookup may run in the process from which Ansible forks its workers. The core's threads and signal
handlers must not be left there, and a wait must not keep Ansible from handling Ctrl-C.
"""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Any

from ..failure import Failure, Result
from . import libraries

# The core ends itself when its parent does.
PROGRAM = """
import signal, sys
from importlib.machinery import ExtensionFileLoader, ModuleSpec

signal.signal(signal.SIGINT, signal.SIG_IGN)
path, task = sys.argv[1:]
loader = ExtensionFileLoader("_core", path)
core = loader.create_module(ModuleSpec("_core", loader, origin=path))
loader.exec_module(core)
sys.stdout.buffer.write(core.serve(task, sys.stdin.buffer.read(), []))
"""


class Child:
    """As `Transport`, for the controller. Relative paths start from `directory`."""

    def __init__(self, directory: str) -> None:
        self._directory = directory

    def call(self, task: str, request: dict[str, Any]) -> Result:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", PROGRAM, str(libraries.own().path), task],
            input=libraries.encode(request).encode(),
            stdout=subprocess.PIPE,
            cwd=self._directory,
            check=False,
        )
        if done.returncode:
            raise Failure(
                "internal_error",
                f"Muster's core ended on the controller with status {done.returncode}.",
                "Check that the controller has memory to spare, and else report this as a bug.",
            )
        result: Result = json.loads(done.stdout)
        return result
