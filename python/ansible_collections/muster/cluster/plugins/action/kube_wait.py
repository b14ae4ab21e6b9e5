"""Runs kube_wait on each host."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.action import HostAction
from ..plugin_utils.options import argument_spec


class ActionModule(HostAction):
    module = "kube_wait"
    spec = argument_spec(module)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = super().options(task_vars)
        # The core has the same default, and must be able to see that `etcd` was given alone.
        if "service_accounts" not in self._task.args:
            options.pop("service_accounts", None)
        return options
