"""The base of the drop-ins for openshift-ansible's oc_* modules."""
# ruff: noqa: ARG002  (the base class names the arguments)

from __future__ import annotations

from typing import Any

from .action import DropInAction


class OpenShiftAction(DropInAction):
    def given(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """The options as they stand in the task, for the core to check."""
        return {name: value for name, value in self._task.args.items() if value is not None}
