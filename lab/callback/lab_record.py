"""An Ansible callback that appends each task result to a file, as a line of JSON."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    """Runs beside the usual output, on Ansible 2.9 and later."""

    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "lab_record"

    def v2_runner_on_ok(self, result: Any) -> None:
        """Record a success."""
        _record("ok", result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:  # noqa: ARG002
        """Record a failure, ignored or not."""
        _record("failed", result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        """Record a skipped task."""
        _record("skipped", result)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        """Record a host that could not be reached."""
        _record("unreachable", result)


def _record(status: str, result: Any) -> None:
    # ansible-core 2.19 made these attributes public.
    prefix = "" if hasattr(result, "host") else "_"
    host, task, data = (getattr(result, prefix + name) for name in ("host", "task", "result"))
    flags = {name: status == name for name in ("failed", "skipped", "unreachable")}
    line = {
        "host": host.get_name(),
        "task": task.name or task.action,
        "result": {"changed": False, **data, **flags},
    }
    with open(os.environ["LAB_RECORD"], "a", encoding="utf-8") as record:
        record.write(json.dumps(line, default=str) + "\n")
