"""The base of every action plugin: check the options, then run the core's task on the host."""
# ruff: noqa: ARG002  (the base class names arguments for its subclasses)

from __future__ import annotations

from typing import Any, ClassVar

from ansible import errors
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from . import kubernetes_core, private_api, screen
from .failure import Failure, Result
from .options import validate
from .release import ANSIBLE_RELEASE
from .transport import orphan
from .transport.runner import Transport
from .transport.slices import Slices
from .transport.warm_up import warm_up

warm_up()


class HostAction(ActionBase):
    """Runs the core's task `module` on each host by itself."""

    module: ClassVar[str]
    spec: ClassVar[dict[str, Any]]

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """What the core is given. Override it to add what only the controller knows."""
        if "server" in self.spec:
            kubernetes_core.review(self.module, self._task.args, self._task.module_defaults)
        return validate(self.spec, self._task.args)

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        task_vars = task_vars or {}
        self._supports_async = True  # Ansible 2.9 would overwrite an attribute of the class.
        super().run(tmp, task_vars)
        orphan.end_with_the_controller()
        transport = self._transport(task_vars)
        background = bool(self._task.async_val) and not self._connection.has_native_async
        try:
            result = self._run(transport, task_vars, background)
        except Failure as failure:
            result = self.failed(failure, task_vars)
        finally:
            if not background:
                self.cleanup(force=True)
        if result.get("skipped"):
            return _skip(result)
        if transport.facts:
            result["ansible_facts"] = {**result.get("ansible_facts", {}), **transport.facts}
        return screen.abridged(result, self._task)

    def failed(self, failure: Failure, task_vars: dict[str, Any]) -> Result:
        """The result of a task that never reached the core."""
        return failure.result

    def _transport(self, task_vars: dict[str, Any]) -> Transport:
        return Transport(self, task_vars)

    def _run(self, transport: Transport, task_vars: dict[str, Any], background: bool) -> Result:
        options = self.options(task_vars)
        request: dict[str, Any] = {"args": options}
        for mode in ("check_mode", "diff"):
            request[mode] = bool(getattr(self._task, mode) or private_api.play_is_in(self, mode))
        if background:
            if options.get("once"):
                raise Failure.arguments("once cannot share a result that async has yet to bring.")
            return transport.call(self.module, request, background=True)
        host = task_vars["inventory_hostname"]
        slices = Slices(transport, self.module, request, host, bool(self._task.no_log))
        return self._drive(slices, options, task_vars)

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        return slices.to_the_end()


def _skip(result: Result) -> Result:
    """Reports a skip in the way that this release of Ansible wants."""
    if ANSIBLE_RELEASE < (2, 22):
        return result
    # A returned `skipped` is deprecated. Raising is how Ansible skips its own actions, and it
    # means to drop that too, after which such a task can only be `ok`.
    rest = {"changed": False, **result}
    del rest["skipped"]
    if not hasattr(errors, "AnsibleActionSkip"):
        return rest
    for warning in rest.pop("warnings", []):
        Display().warning(warning)
    raise errors.AnsibleActionSkip(rest.pop("msg", ""), result=rest)
