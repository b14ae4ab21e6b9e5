"""The base of the actions that stand in for an installer's own modules."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

from ..coordination.board import Board
from ..coordination.peers import Peers
from ..coordination.writing import DEFAULT_TIMEOUT, WritingAction
from ..failure import Failure, Result
from ..transport.slices import Slices

PLUGINS = Path(__file__).resolve().parents[2]
# The states in which the originals only read.
READING = ("exists", "list")

# Tasks whose last call failed. One worker makes all of a host's retries and loop items.
_failing: set[str] = set()


class DropInAction(WritingAction):
    @property
    def is_retried(self) -> bool:
        """Whether the role repeats this call if it fails."""
        # Before ansible-core 2.16, the attribute `retries` is 3 in every task.
        return bool(self._task.until) or "retries" in (self._task.get_ds() or {})

    @property
    def follows_failure(self) -> bool:
        """Whether the task's last try or loop item on this host failed."""
        return self._task._uuid in _failing

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        if options.get("state") in READING:
            result = slices.to_the_end()
        else:
            result = super()._drive(slices, options, task_vars)
        (_failing.add if result.get("failed") else _failing.discard)(self._task._uuid)
        return result

    def failed(self, failure: Failure, task_vars: dict[str, Any]) -> Result:
        """Hands the task to the role's own module, on a host that cannot load the core."""
        if failure.result["cause"] != "host_unsupported" or not self._has_original():
            return failure.result
        arguments = {name: value for name, value in self._task.args.items() if name != "timeout"}
        background = bool(self._task.async_val) and not self._connection.has_native_async
        peers = Peers(self._task, task_vars)
        with closing(Board([peers.place, "own module"], peers.host)) as board:
            # Those modules look and then create, so masters that run one together collide.
            if arguments.get("state") not in READING:
                board.take(DEFAULT_TIMEOUT)
            result: Result = self._execute_module(
                module_name=self.module,
                module_args=arguments,
                task_vars=task_vars,
                wrap_async=background,
            )
        warning = f"{peers.host} ran the role's own {self.module}, not Muster's. "
        result["warnings"] = [*result.get("warnings", []), warning + failure.result["msg"]]
        return result

    def _has_original(self) -> bool:
        modules = self._shared_loader_obj.module_loader
        found = modules.find_plugin(self.module, collection_list=self._task.collections)
        return bool(found) and PLUGINS not in Path(found).resolve().parents
