"""The drop-in for kubespray's kube."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.dropins.action import DropInAction
from ..plugin_utils.options import argument_spec, keep_null_namespace


class ActionModule(DropInAction):
    module = "kube"
    spec = argument_spec(module)

    def given(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        return keep_null_namespace(super().given(task_vars), self._task.args)
