"""Runs the drop-in for kubespray's kube, and tells it whether the role repeats the call."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.dropins.action import DropInAction
from ..plugin_utils.failure import Result
from ..plugin_utils.options import argument_spec
from ..plugin_utils.transport.slices import Slices


class ActionModule(DropInAction):
    module = "kube"
    spec = argument_spec(module)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = super().options(task_vars)
        if self.follows_failure:
            options["repetition"] = "after_failure"
        elif self.is_retried:
            options["repetition"] = "ahead"
        return options

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        # Hosts that differ only in these are making the same call, and must take turns.
        work = {name: options[name] for name in options if name not in ("repetition", "kubectl")}
        return super()._drive(slices, work, task_vars)
