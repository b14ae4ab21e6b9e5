"""Runs the drop-in for kubespray's kube, and tells it whether the role repeats the call."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.action import WritingAction
from ..plugin_utils.failure import Result
from ..plugin_utils.options import argument_spec
from ..plugin_utils.slices import Slices

# Tasks whose last call failed. One worker makes all of a host's retries and loop items.
FAILING: set[str] = set()


class ActionModule(WritingAction):
    module = "kube"
    spec = argument_spec(module)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = super().options(task_vars)
        if self._task._uuid in FAILING:
            options["repetition"] = "after_failure"
        # Before ansible-core 2.16, the attribute `retries` is 3 in every task.
        elif self._task.until or "retries" in (self._task.get_ds() or {}):
            options["repetition"] = "ahead"
        return options

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        # Hosts that differ only in these are making the same call, and must take turns.
        work = {name: options[name] for name in options if name not in ("repetition", "kubectl")}
        result = super()._drive(slices, work, task_vars)
        (FAILING.add if result.get("failed") else FAILING.discard)(self._task._uuid)
        return result
