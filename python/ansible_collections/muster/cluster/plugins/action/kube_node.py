"""Adds what only the controller knows: the variables that name the play's host."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from ..plugin_utils.failure import Failure
from ..plugin_utils.hostname.requests import NameRequests
from ..plugin_utils.options import argument_spec
from ..plugin_utils.targets import TargetedAction


class ActionModule(TargetedAction):
    module = "kube_node"
    spec = argument_spec(module)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = super().options(task_vars)
        if "name" not in options and "label_selectors" not in options:
            try:
                requests = NameRequests(self._task, self._loader, task_vars)
                options["variables"] = requests.play_host_variables()
            except AnsibleError as error:
                raise Failure.arguments(f"The default name cannot be worked out: {error}") from None
        return options
