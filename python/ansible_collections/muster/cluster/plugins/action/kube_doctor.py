"""Runs kube_doctor on each host."""

from __future__ import annotations

import time
from typing import Any

from ..plugin_utils.action import HostAction
from ..plugin_utils.options import argument_spec


class ActionModule(HostAction):
    module = "kube_doctor"
    spec = argument_spec(module)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        return {**super().options(task_vars), "controller_time": time.time()}
