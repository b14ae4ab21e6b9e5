"""The base of the drop-ins for openshift-ansible's oc_* modules."""
# ruff: noqa: ARG002  (the base class names the arguments)

from __future__ import annotations

from typing import Any

from ..coordination.writing import DEFAULT_TIMEOUT
from ..failure import Failure
from .action import DropInAction

# Seconds for a call that the role will repeat, and for one that follows a failure.
TIMEOUT_UNDER_UNTIL = 20.0
TIMEOUT_AFTER_FAILURE = 2.0


class OpenShiftAction(DropInAction):
    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """The options as they were given, for the core to check, and the time that it has."""
        options = {name: value for name, value in self._task.args.items() if value is not None}
        usual = TIMEOUT_UNDER_UNTIL if self.is_retried else DEFAULT_TIMEOUT
        try:
            timeout = float(options.get("timeout", usual))
        except (TypeError, ValueError):
            raise Failure.arguments("timeout must be a number of seconds.") from None
        if self.follows_failure:
            timeout = min(timeout, TIMEOUT_AFTER_FAILURE)
        return {**options, "timeout": timeout}
