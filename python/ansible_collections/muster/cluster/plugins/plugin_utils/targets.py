"""The base of the action plugins that write to objects chosen by name or selector."""

from __future__ import annotations

from typing import Any

from .coordination.writing import WritingAction
from .failure import Failure

NARROWING = ("name", "namespace", "label_selectors", "field_selectors", "pod_selectors")


class TargetedAction(WritingAction):
    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        # The core takes null for an option that was left out, which would widen the selection.
        for name in NARROWING:
            if self._task.args.get(name, "") is None:
                raise Failure.arguments(f"{name} is null. Give it a value, or leave it out.")
        return super().options(task_vars)
