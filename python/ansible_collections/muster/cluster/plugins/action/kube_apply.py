"""Prepares kube_apply's files and templates on the controller, then runs it with one writer."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import lookup_loader

from ..plugin_utils import files, private_api
from ..plugin_utils.coordination import earlier
from ..plugin_utils.coordination.writing import WritingAction
from ..plugin_utils.failure import Failure, Result
from ..plugin_utils.options import argument_spec, keep_null_namespace
from ..plugin_utils.release import ANSIBLE_RELEASE
from ..plugin_utils.transport import libraries
from ..plugin_utils.transport.slices import Slices

# Before 2.19 the lookup would evaluate a template that looks like a Python literal.
AS_TEXT = {"convert_data": False} if ANSIBLE_RELEASE < (2, 19) else {}


class ActionModule(WritingAction):
    module = "kube_apply"
    spec = argument_spec(module)
    _held: ExitStack

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        with ExitStack() as self._held:
            return super().run(tmp, task_vars)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = keep_null_namespace(super().options(task_vars), self._task.args)
        if "files" in options:
            paths = _paths("files", options.pop("files"))
            options["loaded"] = self._held.enter_context(files.loaded(self, paths, options))
        names = _paths("template", options.pop("template", []))
        if "template" in self._task.args:
            options["rendered"] = [self._render(name, task_vars) for name in names]
        options["outline"] = not self._task.async_val
        return options

    def _drive(self, slices: Slices, options: dict[str, Any], task_vars: dict[str, Any]) -> Result:
        task = {"name": self._task.get_name(), "place": private_api.file_and_line(self._task)}
        return earlier.compare(super()._drive(slices, options, task_vars), task)

    def _render(self, name: str, task_vars: dict[str, Any]) -> dict[str, str]:
        lookup = lookup_loader.get(
            "ansible.builtin.template", loader=self._loader, templar=self._templar
        )
        try:
            path = private_api.find_file(self, "templates", name)
            [text] = lookup.run([path], variables=task_vars, **AS_TEXT)
        except (AnsibleError, OSError) as error:
            _refuse_content(name)
            raise Failure(
                "invalid_manifest",
                f"{name}: the template cannot be rendered: {_reason(error)}",
                "Correct the template, or define the variables that it uses.",
                file=name,
            ) from None
        return {"name": path, "text": text or ""}


def _paths(option: str, given: Any) -> list[str]:
    names = given if isinstance(given, list) else [given]
    # Ansible would take an empty name for the directory that it searches.
    if not all(isinstance(name, str) and name for name in names):
        raise Failure.arguments(f"{option} must be a path or a list of paths.")
    return names


def _refuse_content(name: str) -> None:
    """Fails, without showing it, if `name` is a template's text and not its path."""
    try:
        libraries.call("refuse_misplaced", {"template": name})
    except Failure as failure:
        # A controller that cannot load the core can still run tasks on hosts that can.
        if failure.result["cause"] != "host_unsupported" or "\n" in name:
            raise failure from None


def _reason(error: Exception) -> str:
    """Ansible's words without the template's own text, which may hold a secret."""
    return str(error).partition(". String: ")[0]
