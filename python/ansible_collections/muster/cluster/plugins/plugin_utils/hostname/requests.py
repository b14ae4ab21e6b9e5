"""What a `kube_hostname` task means for every host of the inventory, whether it runs or not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.mod_args import ModuleArgsParser
from ansible.playbook.conditional import Conditional
from ansible.template import Templar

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
        self._manager = task.get_variable_manager()
        # Ansible 2.9 has no get_play.
        self._play = next(node._play for node in self._lineage() if getattr(node, "_play", None))
        self.host = str(task_vars["inventory_hostname"])
        self.machine = str(task.delegate_to or self.host)  # The one that is renamed.
        self._own = task_vars
        if self.machine != self.host:
            delegate = self._manager._inventory.get_host(self.machine)
            self._own = self._variables_of(delegate, in_play=False) if delegate else {}
        # Otherwise this call says nothing about what the task does to other hosts.
        self._is_pattern = not (task.delegate_to or task.loop or task.loop_with or task.run_once)

    @property
    def key(self) -> list[Any]:
        """The same for all hosts of this task, in every batch."""
        tasks = [node for node in self._lineage() if hasattr(node, "action")]
        # What an include brings in gets new ids in each batch, and has no line if it is JSON.
        place = [(task.get_path(), repr(task._ds)) for task in tasks]
        parameters = self._task.get_include_params() if self._is_pattern else None
        return [tasks[-1]._uuid, place, repr(parameters)]

    def own_variables(self) -> dict[str, str]:
        return self._render(self._own, self._own, NAME_VARIABLES)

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
        inventory = self._manager._inventory
        written = self._written_options() if self._is_pattern else []
        if _node_names([self._request(written, self._task_vars)]) != [own_name]:
            written = []  # The options came in a way that cannot be replayed for other hosts.
        pattern = self._play.hosts
        aimed_at = set(inventory.get_hosts(pattern, ignore_limits=True, ignore_restrictions=True))
        running = set(self._task_vars["ansible_play_hosts"])
        common = self._request(written, self._variables_of(None, in_play=True))

        requests = {}
        for host in inventory.hosts.values():
            try:
                variables = self._variables_of(host, in_play=host in aimed_at)
            except AnsibleError:  # Such as another site's host_vars, in a vault that is not open.
                variables = host.get_vars()
            runs = bool(written) and host in aimed_at and self._conditions_hold(variables)
            request = self._request(written if runs else [], variables)
            if not (runs and host.name in running):
                # `--limit a -e name=x` is meant for a alone, although every host would read it.
                if "name" in common and request.get("name") == common["name"]:
                    del request["name"]
                request["variables"] = dict(
                    request["variables"].items() - common["variables"].items()
                )
            requests[host.name] = request
        return {
            host: name for host, name in zip(requests, _node_names([*requests.values()])) if name
        }

    def _variables_of(self, host: Any, in_play: bool) -> dict[str, Any]:
        if not in_play:
            return dict(self._manager.get_vars(host=host))
        # Left to itself, Ansible lists the play's hosts again for each host.
        one = [self.host]
        variables = self._manager.get_vars(self._play, host, self._task, _hosts=one, _hosts_all=one)
        lists = {name: self._task_vars[name] for name in PLAY_LISTS if name in self._task_vars}
        return {**variables, **lists}

    def _lineage(self) -> Iterator[Any]:
        node = self._task
        while node is not None:
            yield node
            node = node._parent

    def _written_options(self) -> list[Any]:
        """The task's options before templating, in rising precedence."""
        try:
            _, options, _ = ModuleArgsParser(self._task._ds, self._task.collections).parse()
        except AnsibleError:
            return []
        inherited = [self._play.module_defaults, self._task._parent.module_defaults]
        layers = []
        for given in [*inherited, self._task._ds.get("module_defaults")]:
            for defaults in given if isinstance(given, list) else [given or {}]:
                layers += [defaults[name] for name in defaults if name.endswith("kube_hostname")]
        whole = [options[key] for key in ("_variable_params", "_raw_params") if key in options]
        return [*layers, *whole, options]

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
                if type(error).__name__ != "AnsibleValueOmittedError":  # From ansible-core 2.19.
                    raise
                continue
            if value is not None and not str(value).startswith("__omit_place_holder__"):
                found[key] = str(value)
        return found

    def _conditions_hold(self, variables: dict[str, Any]) -> bool:
        """Whether `when` lets a host through, on the task and on the includes that led to it."""
        conditions = [condition for node in self._lineage() for condition in node.when]
        if not conditions:
            return True
        self._templar.available_variables = variables
        try:
            if hasattr(self._templar, "evaluate_conditional"):  # From ansible-core 2.19.
                return all(map(self._templar.evaluate_conditional, conditions))
            test = Conditional(self._task.get_loader())
            test.when = conditions
            return bool(test.evaluate_conditional(self._templar, variables))
        except AnsibleError:
            return False


def _node_names(requests: list[dict[str, Any]]) -> list[str | None]:
    names: list[str | None] = libraries.call("node_names", requests)["value"]
    return names
