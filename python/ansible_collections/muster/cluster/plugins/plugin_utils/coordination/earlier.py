"""Keeps what the run's tasks have applied, so that the core can tell when one undoes another."""

from __future__ import annotations

import fcntl

from ..failure import Failure, Result
from ..transport import libraries
from .board import load, run_file, store


def compare(result: Result, task: dict[str, str]) -> Result:
    """`result` without its outlines, and with a warning for each earlier task that it undoes."""
    outlines = result.pop("muster_outlines", None)
    if outlines is None:
        return result
    path = run_file("applied")
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            run, warnings = libraries.call("add_to_run", [load(path), task, outlines])["value"]
        except Failure as failure:
            # A controller that cannot load the core can still run tasks on hosts that can.
            if failure.result["cause"] == "host_unsupported":
                return result
            run, warnings = None, [f"Earlier tasks were not compared: {failure.result['msg']}"]
        store(path, run)
    if warnings:
        result["warnings"] = [*result.get("warnings", []), *warnings]
    return result
