"""Runs kube_config on the host, and with `on_controller` saves the host's draft here."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils.coordination.writing import WritingAction
from ..plugin_utils.failure import Failure, Result
from ..plugin_utils.options import argument_spec
from ..plugin_utils.transport import libraries
from ..plugin_utils.transport.runner import Transport


class ActionModule(WritingAction):
    module = "kube_config"
    spec = argument_spec(module)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = super().options(task_vars)
        if not options["on_controller"]:
            return options
        if self._task.async_val:
            raise Failure.arguments("on_controller cannot wait for what async has yet to bring.")
        dest = options["dest"].strip()
        if dest and not dest.startswith(("/", "~", "$")):
            options["dest"] = f"{Path(self._loader.get_basedir()).absolute()}/{dest}"
        # A fault of the file is this task's failure, and no reason to try another host.
        libraries.call("kube_config_held", {"args": options})
        # Each master has its own certificate, so they would overwrite each other on every run.
        return {**options, "once": True}

    def _transport(self, task_vars: dict[str, Any]) -> Transport:
        return SavingHere(self, task_vars)


class SavingHere(Transport):
    """Saves within the call, so that `once` shares a result only when the file is written."""

    def call(self, task: str, request: dict[str, Any], background: bool = False) -> Result:
        options = request["args"]
        if not options.get("on_controller"):
            return super().call(task, request, background)
        held = libraries.call("kube_config_held", {"args": options})
        result = super().call(task, {**request, "args": {**options, **held}})
        if "muster_draft" not in result:
            return result
        last = {**request, "checkpoint": result.pop("muster_draft"), "slice": None}
        try:
            saved = libraries.call("kube_config_save", last)
        except Failure as failure:
            saved = failure.result
        if "warnings" in result:
            saved["warnings"] = result["warnings"] + saved.get("warnings", [])
        return {**result, **saved}
