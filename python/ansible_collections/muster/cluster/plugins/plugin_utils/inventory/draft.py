"""An inventory that is built aside, so that a source with a mistake adds nothing."""

from __future__ import annotations

import os
from typing import Any

from .. import private_api
from ..failure import Result


def _inert(value: Any, force: bool = False) -> Any:
    """`value`, with whatever could be taken for a template marked as mere text."""
    if isinstance(value, str):
        return private_api.as_mere_text(value) if force or "{" in value else value
    if isinstance(value, list):
        return [_inert(item) for item in value]
    if isinstance(value, dict):
        # Ansible looks for the mark on a dictionary's values, but not on its keys.
        return {_inert(key): _inert(item, "{" in key) for key, item in value.items()}
    return value


class Draft:
    def __init__(self, source: str, target: Any) -> None:
        self._target = target
        self.inventory = private_api.empty_inventory(target)
        self._origin = {"inventory_file": source, "inventory_dir": os.path.dirname(source)}

    def members(self, group: str) -> list[str]:
        """The names of a group's hosts, in Ansible's order."""
        return private_api.members(self.inventory.groups[group])

    def add(self, described: Result) -> None:
        """Adds the hosts and groups that the core described."""
        hosts = self.inventory.hosts
        for entry in described["hosts"]:
            name, variables = entry["name"], entry["vars"]
            if name not in hosts:
                private_api.add_host(self.inventory, name, self._origin)
            # Not through set_variable, which would pick a group of the same name.
            hosts[name].vars.update(_inert(variables) if entry["has_braces"] else variables)
        self.add_groups(described["groups"])

    def add_groups(self, groups: dict[str, list[str]]) -> None:
        """Makes hosts direct members: nesting the user's groups would reorder their variables."""
        for name, hosts in groups.items():
            group = self.inventory.groups[self.inventory.add_group(name)]
            if not group.parent_groups:
                self.inventory.add_child("all", name)
            present = set(self.members(name))
            private_api.add_members(self.inventory, name, [h for h in hosts if h not in present])

    def publish(self) -> None:
        """Adds everything to the inventory that Ansible is building."""
        draft, target = self.inventory, self._target
        builtin = target.groups.values()
        if not target.hosts and len(builtin) == 2 and not any(group.vars for group in builtin):
            # The first source, and usually the only one, need not be copied.
            target.groups.update(draft.groups)
            target.hosts.update(draft.hosts)
            target.localhost = draft.localhost
            return
        for name, host in draft.hosts.items():
            origin = ("inventory_file", "inventory_dir") if name in target.hosts else ()
            target.add_host(name)
            for key, value in host.vars.items():
                if key not in origin:
                    target.hosts[name].set_variable(key, value)
        for name in draft.groups:
            target.add_group(name)
        for name, group in draft.groups.items():
            for key, value in group.vars.items():
                target.groups[name].set_variable(key, value)
            if group.priority != 1:
                target.groups[name].set_priority(group.priority)
            for child in group.child_groups:
                target.add_child(name, child.name)
            for host in group.hosts:
                target.add_host(host.name, name)
