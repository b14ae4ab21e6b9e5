"""The base of every action plugin: check the options, then run the core's task on the host."""
# ruff: noqa: ARG002  (the base class names arguments for its subclasses)

from __future__ import annotations

from typing import Any, ClassVar

from ansible.plugins.action import ActionBase

from .failure import Failure, Result
from .options import validate
from .transport.runner import Transport
from .transport.slices import Slices


class HostAction(ActionBase):
    """Runs the core's task `module` on each host by itself."""

    module: ClassVar[str]
    spec: ClassVar[dict[str, Any]]

    _supports_async = True
    _supports_check_mode = True

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """What the core is given. Override it to add what only the controller knows."""
        return validate(self.spec, self._task.args)

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        transport = Transport(self, task_vars)
        background = bool(self._task.async_val) and not self._connection.has_native_async
        try:
            result = self._run(transport, task_vars, background)
        except Failure as failure:
            result = self.failed(failure, task_vars)
        finally:
            if not background:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        if transport.facts:
            result["ansible_facts"] = {**result.get("ansible_facts", {}), **transport.facts}
        return result

    def failed(self, failure: Failure, task_vars: dict[str, Any]) -> Result:
        """The result of a task that never reached the core."""
        return failure.result

    def _run(self, transport: Transport, task_vars: dict[str, Any], background: bool) -> Result:
        options = self.options(task_vars)
        request = {
            "args": options,
            "check_mode": bool(self._task.check_mode or self._play_context.check_mode),
            "diff": bool(self._task.diff or self._play_context.diff),
        }
        if background:
            if options.get("once"):
                raise Failure.arguments("once cannot share a result that async has yet to bring.")
            return transport.call(self.module, request, background=True)
        host = task_vars["inventory_hostname"]
        slices = Slices(transport, self.module, request, host, bool(self._task.no_log))
        return self._drive(slices, options, task_vars)

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        return slices.to_the_end()
