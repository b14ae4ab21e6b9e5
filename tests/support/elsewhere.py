"""Runs a task of the core in other namespaces or another thread than the test's."""

import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab import causes
from lab.core import LIBRARY

CALL = (
    f"import sys; sys.path.insert(0, {str(LIBRARY.parent)!r}); import _core;"
    "print(_core.call(*sys.argv[1:]))"
)

# What each module that talks to a cluster needs, besides a connection.
MODULES = {
    "kube_wait": {},
    "kube_info": {"kind": "Secret", "name": "absent"},
    "kube_apply": {"definition": {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}},
    "kube_create": {"cmd": "kubectl create secret generic a"},
}

background = ThreadPoolExecutor(max_workers=16).submit


def call(place, task, prefix="", **options):
    """The task's result at `place`, which can `run` a shell command. `prefix` goes before it."""
    request = json.dumps({"args": options}, default=str)
    command = shlex.join([str(Path(sys.executable).resolve()), "-ISc", CALL, task, request])
    result = json.loads(place.run(f"{prefix} {command}"))
    causes.note(result)
    return result


def failure(result):
    return result.get("stage"), result.get("cause")
