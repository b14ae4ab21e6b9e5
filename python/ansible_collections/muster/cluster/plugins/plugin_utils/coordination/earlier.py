"""Keeps what the run's tasks have applied, so that the core can tell when one undoes another."""

from __future__ import annotations

from ..failure import Failure, Result
from ..transport import libraries
from .board import run_file


def compare(result: Result, task: dict[str, str]) -> Result:
    """`result` without its outlines, and with a warning for each earlier task that it undoes."""
    outlines = result.pop("muster_outlines", None)
    if outlines is None:
        return result
    try:
        warnings = libraries.call("add_to_run", [str(run_file("applied")), task, outlines])["value"]
    except Failure as failure:
        # A controller that cannot load the core can still run tasks on hosts that can.
        if failure.result["cause"] == "host_unsupported":
            return result
        warnings = [f"Earlier tasks were not compared: {failure.result['msg']}"]
    if warnings:
        result["warnings"] = [*result.get("warnings", []), *warnings]
    return result
