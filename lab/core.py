"""Calls the built library in this process, without Ansible."""

import functools
import importlib.util
import json
from types import ModuleType
from typing import Any

from lab import CHECKOUT, causes

LIBRARY = CHECKOUT / "python/ansible_collections/muster/cluster/core/_core.abi3.so"


@functools.cache
def library() -> ModuleType:
    """The extension module that `make build` made."""
    spec = importlib.util.spec_from_file_location("_core", LIBRARY)
    if not LIBRARY.exists() or spec is None or spec.loader is None:
        raise FileNotFoundError(f"{LIBRARY} is missing: run `make build`")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def call(
    task: str, /, *, check_mode: bool = False, diff: bool = False, **args: Any
) -> dict[str, Any]:
    """Run one task with `args` as its module options, and return its result, failed or not."""
    request = json.dumps({"args": args, "check_mode": check_mode, "diff": diff}, default=str)
    result: dict[str, Any] = json.loads(library().call(task, request))
    causes.note(result)
    return result
