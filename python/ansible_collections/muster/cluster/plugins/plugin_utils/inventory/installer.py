"""An installer's inventory: parsed by Ansible's own plugins, then described to the core."""

from __future__ import annotations

import codecs
import os
import re
from functools import reduce
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import inventory_loader, vars_loader
from ansible.template import Templar
from ansible.utils.vars import combine_vars

from .. import private_api
from ..failure import Failure, Result
from ..transport import libraries
from .draft import Draft

OVERRIDES = ("kube_override_hostname", "openshift_kubelet_name_override", "rke2_node_name")
# All that the core's decisions depend on.
WANTED = {
    *(*OVERRIDES, "kube_node_name"),
    *("ansible_host", "ansible_ssh_host", "ansible_port", "ansible_ssh_port"),
    *("ansible_connection", "openshift_kubeconfig_path"),
}
ONE_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    names = [name for name in sorted(os.listdir(path)) if not private_api.is_ignored_source(name)]
    own = ("muster.yml", "muster.yaml")
    return [f for name in names if not name.endswith(own) for f in _files(os.path.join(path, name))]


def _playbook_directories() -> list[str]:
    """Where the playbooks of this command are, whose group_vars may name a host too."""
    given = private_api.command_line("args")
    playbooks = given if isinstance(given, (list, tuple)) else ()
    found = [os.path.dirname(os.path.abspath(path)) for path in playbooks if os.path.isfile(path)]
    return [
        os.path.realpath(path) for path in (*found, private_api.command_line("basedir")) if path
    ]


def _without_mark(content: bytes) -> bytes:
    """For the INI plugin, which would take a byte order mark for part of a name."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16").encode()
    return content[3:] if content.startswith(codecs.BOM_UTF8) else content


class InstallerInventory:
    def __init__(self, path: str, plugin_file: str, draft: Draft, loader: Any) -> None:
        self._path = path
        self._plugin_file = plugin_file
        self._draft = draft
        self._loader = loader
        self._templar = Templar(loader=loader)
        self._theirs = os.path.realpath(path if os.path.isdir(path) else os.path.dirname(path))
        self._ours = os.path.realpath(os.path.dirname(plugin_file))
        self._directories = list(
            dict.fromkeys([self._theirs, self._ours, *_playbook_directories()])
        )
        self._group_variables: dict[tuple[Any, ...], dict[str, Any]] = {}
        self._with_host_vars = {
            name
            for directory in self._directories
            if os.path.isdir(os.path.join(directory, "host_vars"))
            for entry in os.listdir(os.path.join(directory, "host_vars"))
            for name in (entry, os.path.splitext(entry)[0])
        }

    def describe(self, request: dict[str, Any], roles: object) -> Result:
        """Parses and classifies the inventory, and gives the variables that its hosts lack."""
        inventory = self._draft.inventory
        for file in _files(self._path):
            self._parse(file)
        self._draft.add_groups(self._classify(roles))
        for name, group in inventory.groups.items():
            if name != "all" and not group.parent_groups:
                inventory.add_child("all", name)
        hosts = [self._summary(host) for host in inventory.hosts.values()]
        request = {**request, "path": self._path, "groups": self._groups(), "hosts": hosts}
        described: Result = libraries.call("inventory_review", request)["value"]
        for host in hosts:
            later = [name for name in OVERRIDES if name in host["later"]]
            if later and "kube_node_name" not in host["later"]:
                name = private_api.as_template(f"{{{{ {later[0]} | muster.cluster.dns1123 }}}}")
                inventory.hosts[host["name"]].vars.setdefault("kube_node_name", name)
        return described

    def keep_vars_directories(self) -> None:
        """Has Ansible read the inventory's group_vars and host_vars, as it does a source's."""
        if self._theirs != self._ours:
            # A vars plugin runs once it is loaded, which is all that enabling one does.
            vars_loader.get("muster.cluster.nodes").follow(self._ours, self._theirs)

    def variables(self, host: Any) -> dict[str, Any]:
        """What a play would see of a host, but for the play's own variables and facts."""
        own = combine_vars(host.get_vars(), self._host_vars(host))
        return dict(combine_vars(self._inherited(host), own))

    def _parse(self, file: str) -> None:
        self._draft.inventory.current_source = file
        yaml, ini = (inventory_loader.get(f"ansible.builtin.{name}") for name in ("yaml", "ini"))
        parsers = [(yaml, self._loader)] if yaml.verify_file(file) else []
        if not parsers or not os.path.splitext(file)[1]:
            parsers.append((ini, private_api.with_filter(self._loader, _without_mark)))
        reasons = []
        for parser, loader in parsers if os.path.isfile(file) else []:
            try:
                parser.parse(self._draft.inventory, loader, file)
                return
            except AnsibleError as error:
                # The lines that Ansible goes on to quote may hold a password.
                reason = str(error).partition("The offending line")[0].strip(" .\n")
                reasons.append(f"as {parser.NAME.upper()}: {reason}")
        raise Failure(
            "invalid_inventory",
            f"{file} cannot be read {'; nor '.join(reasons) or 'because there is no such file'}.",
            "Point inventory at a file that `ansible-inventory -i FILE --graph` reads.",
        )

    def _classify(self, roles: object) -> dict[str, list[str]]:
        groups, everyone = self._groups(), list(self._draft.inventory.hosts)
        grouped = set().union(*groups.values())
        groups.update(all=everyone, ungrouped=[host for host in everyone if host not in grouped])
        try:
            request = {"groups": groups, "roles": roles}
            return dict(libraries.call("inventory_classify", request)["value"])
        except Failure as failure:
            failure.result["msg"] = f"{self._plugin_file}: {failure.result['msg']}"
            raise

    def _groups(self) -> dict[str, list[str]]:
        names = self._draft.inventory.groups.keys() - {"all", "ungrouped"}
        return {name: self._draft.members(name) for name in names}

    def _from_directories(self, entities: list[Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for directory in self._directories:
            try:
                more = private_api.variables_beside(self._loader, directory, entities, "task")
            except AnsibleError:
                continue  # A vault without its password. Ansible says so if the file is needed.
            found = combine_vars(found, more)
        return found

    def _host_vars(self, host: Any) -> dict[str, Any]:
        return self._from_directories([host]) if host.name in self._with_host_vars else {}

    def _inherited(self, host: Any) -> dict[str, Any]:
        key = tuple(host.groups)
        if key not in self._group_variables:
            groups = private_api.by_precedence({self._draft.inventory.groups["all"], *host.groups})
            layers = [*(group.get_vars() for group in groups), self._from_directories(groups)]
            self._group_variables[key] = reduce(combine_vars, layers, {})
        return self._group_variables[key]

    def _summary(self, host: Any) -> dict[str, Any]:
        layers = (self._inherited(host), host.vars, self._host_vars(host))
        written = {name: layer[name] for layer in layers for name in WANTED & layer.keys()}
        known, later = {}, []
        for name, value in written.items():
            try:
                text = "" if value is None else str(value)
                known[name] = self._render(value, host, layers) if "{" in text else text
            except AnsibleError:
                later.append(name)
        return {"name": host.name, "known": known, "later": later}

    def _render(self, template: Any, host: Any, layers: tuple[dict[str, Any], ...]) -> str:
        # Most templates only name another variable, and compiling one for each host is slow.
        if alias := ONE_VARIABLE.fullmatch(str(template)):
            for layer in ({"inventory_hostname": host.name}, *reversed(layers)):
                if alias[1] in layer:
                    if "{" not in str(layer[alias[1]]):
                        return str(layer[alias[1]])
                    break
        self._templar.available_variables = self.variables(host)
        return str(self._templar.template(template))
