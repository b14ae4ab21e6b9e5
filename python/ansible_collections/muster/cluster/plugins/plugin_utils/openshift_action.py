"""The base of the drop-ins for openshift-ansible's oc_* modules. It runs under Ansible 2.9 too."""
# ruff: noqa: ARG002  (the base class names the arguments)

from __future__ import annotations

from contextlib import closing
from typing import Any

from .action import DEFAULT_TIMEOUT, WritingAction
from .failure import Failure, Result
from .peers import Peers
from .slices import Slices
from .turns import Turns

# Seconds for a call that the role will repeat, and for one that follows a failure.
TIMEOUT_UNDER_UNTIL = 20.0
TIMEOUT_AFTER_FAILURE = 2.0

# Tasks whose last call failed. One worker makes all of a host's retries and loop items.
_failing: set[str] = set()


class OpenShiftAction(WritingAction):
    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """The options as they were given: the core checks them, which Ansible 2.9 cannot."""
        options = {name: value for name, value in self._task.args.items() if value is not None}
        usual = TIMEOUT_UNDER_UNTIL if self._task.until else DEFAULT_TIMEOUT
        try:
            timeout = float(options.get("timeout", usual))
        except (TypeError, ValueError):
            raise Failure.arguments("timeout must be a number of seconds.") from None
        if self._task._uuid in _failing:
            timeout = min(timeout, TIMEOUT_AFTER_FAILURE)
        return {**options, "timeout": timeout}

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        if options.get("state") == "list":
            result = slices.to_the_end()
        else:
            result = super()._drive(slices, options, task_vars)
        (_failing.add if result.get("failed") else _failing.discard)(self._task._uuid)
        return result

    def failed(self, failure: Failure, task_vars: dict[str, Any]) -> Result:
        """Hands the task to the role's own module, on a host that cannot load the core."""
        if failure.result["cause"] != "host_unsupported":
            return failure.result
        if not self._shared_loader_obj.module_loader.find_plugin(self.module):
            return failure.result
        arguments = {name: value for name, value in self._task.args.items() if name != "timeout"}
        background = bool(self._task.async_val) and not self._connection.has_native_async
        peers = Peers(self._task, task_vars)
        with closing(Turns([peers.place, "own module"], peers.host)) as turns:
            # Those modules look and then create, so masters that run one together collide.
            if arguments.get("state") != "list":
                turns.take(DEFAULT_TIMEOUT)
            result: Result = self._execute_module(
                module_name=self.module,
                module_args=arguments,
                task_vars=task_vars,
                wrap_async=background,
            )
        warning = f"{peers.host} ran the role's own {self.module}, not Muster's. "
        result["warnings"] = [*result.get("warnings", []), warning + failure.result["msg"]]
        return result
