"""Keeps a failure short on the screen, where Ansible prints the whole result as one line."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from . import private_api
from .failure import Result

# `msg` sums these up, and `rbac` has all that is in `missing`.
LISTS = ("problems", "missing", "objects")
LONGEST = 10
SHOWN = 2


def abridged(result: Result, task: Any) -> Result:
    """`result` with its long lists cut, if it is a failure that nothing but a person will read."""
    long = [name for name in LISTS if len(result.get(name) or ()) > LONGEST]
    if not (result.get("failed") and long and _is_only_printed(task)):
        return result
    cuts = ", ".join(f"{len(result[name]) - SHOWN} more in `{name}`" for name in long)
    note = f"With -v or `register` the result has {cuts}."
    return {**result, **{name: result[name][:SHOWN] for name in long}, "abridged": note}


def _is_only_printed(task: Any) -> bool:
    is_rescued = any(getattr(node, "rescue", None) for node in private_api.lineage(task))
    is_read = task.register or task.failed_when or task.changed_when or task.until or is_rescued
    return not is_read and not Display().verbosity and private_api.has_only_default_callback()
