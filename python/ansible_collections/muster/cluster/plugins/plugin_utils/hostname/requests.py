"""What a `kube_hostname` task means for every host of the inventory, whether it runs or not."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar

from .. import private_api
from ..transport import libraries

NAME_OPTIONS = ("name", "form", "domain")
NAME_VARIABLES = (
    *("kube_override_hostname", "openshift_kubelet_name_override"),
    *("kube_node_name", "inventory_hostname"),
)
PLAY_LISTS = ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts")


class NameRequests:
    def __init__(self, task: Any, loader: Any, task_vars: dict[str, Any]) -> None:
        self._task = task
        self._task_vars = task_vars
        self._templar = Templar(loader=loader)
        self.host = str(task_vars["inventory_hostname"])
        self.machine = str(task.delegate_to or self.host)  # The one that is renamed.
        self._own = task_vars
        if self.machine != self.host:
            self._own = self._variables_of(self.machine, in_play=False)
        # Otherwise this call says nothing about what the task does to other hosts.
        self._is_pattern = not (task.delegate_to or task.loop or task.loop_with or task.run_once)

    @property
    def key(self) -> list[Any]:
        """The same for all hosts of this task, in every batch."""
        tasks = private_api.tasks_leading_to(self._task)
        # What an include brings in gets new ids in each batch, and has no line if it is JSON.
        place = [(private_api.file_and_line(t), repr(private_api.as_written(t))) for t in tasks]
        parameters = private_api.include_parameters(self._task) if self._is_pattern else None
        return [private_api.unique_id(tasks[-1]), place, repr(parameters)]

    def own_variables(self) -> dict[str, str]:
        return self._render(self._own, self._own, NAME_VARIABLES)

    def play_host_variables(self) -> dict[str, str]:
        """As `own_variables`, but of the play's host even if the task is delegated."""
        return self._render(self._task_vars, self._task_vars, NAME_VARIABLES)

    def address(self) -> str | None:
        """Where ssh finds the machine, if the inventory says."""
        try:
            found = self._render(self._own, self._own, ("ansible_host", "ansible_port"))
        except AnsibleError:
            return None
        remote = "ansible_host" in found and self._own.get("ansible_connection") != "local"
        return f"{found['ansible_host']}:{found.get('ansible_port', 22)}" if remote else None

    def names(self, own_name: str) -> dict[str, str]:
        """Each host's Node name: from this task if it is for that host, else from its variables."""
        hosts = private_api.all_hosts(self._task)
        written = self._written_options() if self._is_pattern else []
        if _node_names([self._request(written, self._task_vars)]) != [own_name]:
            written = []  # The options came in a way that cannot be replayed for other hosts.
        running = set(self._task_vars["ansible_play_hosts"])
        common = self._request(written, self._variables_of(None, in_play=True))

        requests = {}
        for host, in_play in hosts.items():
            try:
                variables = self._variables_of(host, in_play)
            except AnsibleError:  # Such as another site's host_vars, in a vault that is not open.
                variables = private_api.inventory_variables(self._task, host)
            runs = bool(written) and in_play and self._conditions_hold(variables)
            request = self._request(written if runs else [], variables)
            if not (runs and host in running):
                # `--limit a -e name=x` is meant for a alone, although every host would read it.
                if "name" in common and request.get("name") == common["name"]:
                    del request["name"]
                request["variables"] = dict(
                    request["variables"].items() - common["variables"].items()
                )
            requests[host] = request
        return {
            host: name for host, name in zip(requests, _node_names([*requests.values()])) if name
        }

    def _variables_of(self, host: str | None, in_play: bool) -> dict[str, Any]:
        if host and not in_play:
            return private_api.host_variables(self._task, host, self._task_vars)
        variables = private_api.task_variables(self._task, host, self._task_vars)
        lists = {name: self._task_vars[name] for name in PLAY_LISTS if name in self._task_vars}
        return {**variables, **lists}

    def _written_options(self) -> list[Any]:
        try:
            return private_api.written_options(self._task, "kube_hostname")
        except AnsibleError:
            return []

    def _request(self, written: list[Any], variables: dict[str, Any]) -> dict[str, Any]:
        """As much of a host's request as can be worked out. A hidden host has no facts, for one."""
        request: dict[str, Any] = {"variables": {}}
        try:
            request["variables"] = self._render(variables, variables, NAME_VARIABLES)
        except AnsibleError:
            if "inventory_hostname" in variables:
                request["variables"] = {"inventory_hostname": variables["inventory_hostname"]}
        try:
            for layer in written:
                self._templar.available_variables = variables
                options = layer if isinstance(layer, Mapping) else self._templar.template(layer)
                if isinstance(options, Mapping):
                    request.update(self._render(options, variables, NAME_OPTIONS))
        except AnsibleError:
            return {"variables": request["variables"]}
        return request

    def _render(
        self, source: Mapping[str, Any], variables: dict[str, Any], keys: tuple[str, ...]
    ) -> dict[str, str]:
        self._templar.available_variables = variables
        found = {}
        for key in keys:
            value = source.get(key)
            try:
                value = self._templar.template(value) if "{" in str(value) else value
            except AnsibleError as error:
                if not private_api.is_omitted(error):
                    raise
                continue
            if value is not None and not str(value).startswith("__omit_place_holder__"):
                found[key] = str(value)
        return found

    def _conditions_hold(self, variables: dict[str, Any]) -> bool:
        """Whether `when` lets a host through, on the task and on the includes that led to it."""
        conditions = [test for node in private_api.lineage(self._task) for test in node.when]
        if not conditions:
            return True
        self._templar.available_variables = variables
        try:
            return private_api.conditions_hold(self._task, conditions, self._templar)
        except AnsibleError:
            return False


def _node_names(requests: list[dict[str, Any]]) -> list[str | None]:
    names: list[str | None] = libraries.call("node_names", requests)["value"]
    return names
