"""The base of the action plugins that write to objects chosen by name or selector."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from .coordination.writing import WritingAction
from .failure import Failure
from .hostname.requests import NameRequests

NARROWING = ("name", "nodes", "namespace", "label_selectors", "field_selectors", "pod_selectors")


class TargetedAction(WritingAction):
    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        # The core takes null for an option that was left out, which would widen the selection.
        for name in NARROWING:
            if self._task.args.get(name, "") is None:
                raise Failure.arguments(f"{name} is null. Give it a value, or leave it out.")
        return super().options(task_vars)


class NodeAction(TargetedAction):
    """Adds the variables that name the play's host, for a task that chooses no Node."""

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = super().options(task_vars)
        if options.keys().isdisjoint({"name", "nodes", "label_selectors"}):
            try:
                requests = NameRequests(self._task, self._loader, task_vars)
                options["variables"] = requests.play_host_variables()
            except AnsibleError as error:
                raise Failure.arguments(f"The default name cannot be worked out: {error}") from None
        return options
