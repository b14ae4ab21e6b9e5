"""The base of the actions that stand in for an installer's own modules."""

from __future__ import annotations

from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

from .. import private_api
from ..coordination.board import Board
from ..coordination.writing import DEFAULT_TIMEOUT, WritingAction
from ..failure import Failure, Result
from ..transport.slices import Slices

PLUGINS = Path(__file__).resolve().parents[2]
# The states in which the originals only read.
READING = ("exists", "list")

# Tasks whose last call failed. One worker makes all of a host's retries and loop items.
_failing: set[str] = set()


class DropInAction(WritingAction):
    connection_options = WritingAction.connection_options | {"kubectl"}

    def given(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """The task's own options."""
        return super().options(task_vars)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        """Adds whether the role repeats this call, from which the core knows how long to wait."""
        options = self.given(task_vars)
        if private_api.unique_id(self._task) in _failing:
            options["repetition"] = "after_failure"
        # Before ansible-core 2.16, the attribute `retries` is 3 in every task.
        elif self._task.until or "retries" in private_api.as_written(self._task):
            options["repetition"] = "ahead"
        return options

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        if options.get("state") in READING:
            result = slices.to_the_end()
        else:
            # Hosts that differ only in this are making the same call, and share a lock.
            call = {name: options[name] for name in options if name != "repetition"}
            result = super()._drive(slices, call, task_vars)
        remember = _failing.add if result.get("failed") else _failing.discard
        remember(private_api.unique_id(self._task))
        return result

    def failed(self, failure: Failure, task_vars: dict[str, Any]) -> Result:
        """Hands the task to the role's own module, on a host that cannot load the core."""
        original = self._original() if failure.result["cause"] == "host_unsupported" else None
        if original is None:
            return failure.result
        arguments = {name: value for name, value in self._task.args.items() if name != "timeout"}
        background = bool(self._task.async_val) and not self._connection.has_native_async
        host = task_vars["inventory_hostname"]
        board = Board([private_api.place(self._task), "own module"], host)
        # Those modules look and then create, so masters that run one together collide.
        only_reads = arguments.get("state") in READING
        with closing(board), nullcontext() if only_reads else board.exclusive(DEFAULT_TIMEOUT):
            result: Result = self._execute_module(
                module_name=original,
                module_args=arguments,
                task_vars=task_vars,
                wrap_async=background,
            )
        warning = f"{host} ran the role's own {self.module}, not Muster's. "
        result["warnings"] = [*result.get("warnings", []), warning + failure.result["msg"]]
        return result

    def _original(self) -> str | None:
        """A name that leads to the role's own module, if there is one."""
        # Under `collections: [muster.cluster]`, the short name leads to Muster's documentation.
        for name in (self.module, f"ansible.legacy.{self.module}"):
            found = private_api.find_module(name, self._task.collections)
            if found is not None and PLUGINS not in Path(found).resolve().parents:
                return name
        return None
