"""Adds what only the controller knows: the host's variables, and the other hosts' names."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..plugin_utils.action import HostAction
from ..plugin_utils.failure import Failure, Result
from ..plugin_utils.hostname.register import NameRegister
from ..plugin_utils.hostname.requests import NAME_OPTIONS, NameRequests
from ..plugin_utils.options import argument_spec
from ..plugin_utils.transport import libraries


class ActionModule(HostAction):
    module = "kube_hostname"
    spec = argument_spec(module)

    def options(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        options = super().options(task_vars)
        libraries.call("refuse_misplaced", options)
        requests = NameRequests(self._task, self._loader, task_vars)
        try:
            options["variables"] = requests.own_variables()
        except AnsibleError as error:
            if "name" not in options and options["state"] == "present":
                raise Failure.arguments(f"The default name cannot be worked out: {error}") from None
        request = {key: options[key] for key in (*NAME_OPTIONS, "variables") if key in options}
        try:
            name = libraries.call("node_name", request)["value"]
        except Failure:
            if options["state"] == "checked":
                return options
            raise
        register = NameRegister(requests, name)
        register.refuse_duplicates(named="name" in options)
        alias = register.alias() if options["state"] == "present" else None
        if alias:
            Display().warning(
                f"{requests.machine} and {alias} have one address and port but different names. If "
                "they are one machine, it is renamed twice on every run."
            )
        return options

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        result = super().run(tmp, task_vars)
        host = (task_vars or {}).get("inventory_hostname")
        if self._task.delegate_to not in (None, "", host) and not self._task.delegate_facts:
            # Ansible would file the delegate's name under the host that delegated.
            for fact in ("hostname", "nodename", "fqdn", "domain"):
                result.get("ansible_facts", {}).pop(f"ansible_{fact}", None)
        return result
