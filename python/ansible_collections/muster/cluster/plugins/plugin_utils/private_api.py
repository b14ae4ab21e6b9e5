"""Every use of Ansible's private API. When Ansible changes, each gives a poorer answer instead.

Other files may use what Ansible documents for plugin authors. That includes some members whose
names begin with an underscore: an action's `_task`, `_connection`, `_loader`, `_templar`,
`_execute_module` and `_supports_*`, and an inventory plugin's `_cache`, `_read_config_data` and
those of `Constructable`. It also includes task keywords, settings and the plugin loaders.
"""

from __future__ import annotations

import copy
import functools
import re
import uuid
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

from ansible import template
from ansible.errors import AnsibleError
from ansible.plugins import loader as plugins
from ansible.utils.display import Display

Function = TypeVar("Function", bound="Callable[..., Any]")
SIGNS_OF_CHANGE = (AttributeError, ImportError, LookupError, StopIteration, TypeError, ValueError)


def _otherwise(fallback: Callable[..., Any], loss: str = "") -> Callable[[Function], Function]:
    """Calls `fallback` with the same arguments if Ansible has changed, and warns of any `loss`."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def guarded(*arguments: Any) -> Any:
            try:
                return function(*arguments)
            except AnsibleError:
                raise
            except SIGNS_OF_CHANGE as error:
                Display().vvv(f"Muster does without {function.__name__}: {type(error).__name__}")
                if loss:
                    Display().warning(f"With this release of Ansible, {loss}. Upgrade Muster.")
                return fallback(*arguments)

        return cast(Function, guarded)

    return decorate


# The command line


@_otherwise(lambda _: None)
def command_line(option: str) -> Any:
    """An option of the running command, such as `forks`."""
    return import_module("ansible.context").CLIARGS.get(option)


@_otherwise(lambda: False)
def has_only_default_callback() -> bool:
    """Whether this is ansible-playbook, and its results go nowhere but to the usual screen."""
    settings = import_module("ansible.constants")
    if command_line("listtags") is None or settings.CALLBACKS_ENABLED:
        return False

    def loads_itself(callback: Any) -> bool:
        flags = ("CALLBACK_NEEDS_ENABLED", "CALLBACK_NEEDS_WHITELIST")
        is_stdout = getattr(callback, "CALLBACK_TYPE", None) == "stdout"
        return not is_stdout and not any(getattr(callback, flag, False) for flag in flags)

    is_default = settings.DEFAULT_STDOUT_CALLBACK in ("default", "ansible.builtin.default")
    return is_default and not any(map(loads_itself, plugins.callback_loader.all(class_only=True)))


# A task and what surrounds it


@_otherwise(lambda task: [task])
def lineage(task: Any) -> list[Any]:
    """The task, then the blocks and includes that it is in."""
    nodes = [task]
    while nodes[-1]._parent is not None:
        nodes.append(nodes[-1]._parent)
    return nodes


def tasks_leading_to(task: Any) -> list[Any]:
    """The task, then the includes that brought it in."""
    return [node for node in lineage(task) if hasattr(node, "action")]


@_otherwise(lambda _: None)
def play_of(task: Any) -> Any:
    # Ansible 2.9 has no get_play.
    return next(node._play for node in lineage(task) if getattr(node, "_play", None))


@_otherwise(lambda _: "")
def file_and_line(task: Any) -> str:
    """Empty for a task in a JSON playbook."""
    return str(task.get_path() or "")


@_otherwise(lambda node: file_and_line(node) or str(getattr(node, "name", "")))
def unique_id(node: Any) -> str:
    """Of a task or a play. An included task has a new one in each batch."""
    return str(node._uuid)


def place(task: Any) -> list[str]:
    """Names a task, alike for all of its hosts and in every batch."""
    # In a JSON file a task has no line, and if it is included it has a new id in each batch.
    steps = [
        file_and_line(node) or str(as_written(node) or unique_id(node))
        for node in tasks_leading_to(task)
    ]
    return [unique_id(play_of(task)), *steps]


@_otherwise(lambda _: False)
def runs_on_all_in_order(task: Any) -> bool:
    """Whether every host of the play is sure to run the task, in the inventory's order."""
    selective = any(node.when or node.run_once for node in tasks_leading_to(task))
    return not selective and play_of(task).order in (None, "inventory")


@_otherwise(lambda _: {})
def as_written(task: Any) -> dict[str, Any]:
    """The task's keywords as they stand in the playbook, without defaults."""
    return dict(task.get_ds() or {})


@_otherwise(lambda _: {})
def include_parameters(task: Any) -> dict[str, Any]:
    return dict(task.get_include_params())


@_otherwise(lambda *_: [])
def written_options(task: Any, module: str) -> list[Any]:
    """The task's options and its `module_defaults` before templating, in rising precedence."""
    parser = import_module("ansible.parsing.mod_args").ModuleArgsParser
    _, options, _ = parser(task._ds, task.collections).parse()
    inherited = [play_of(task).module_defaults, task._parent.module_defaults]
    layers = []
    for given in [*inherited, task._ds.get("module_defaults")]:
        for defaults in given if isinstance(given, list) else [given or {}]:
            layers += [defaults[name] for name in defaults if name.endswith(module)]
    whole = [options[key] for key in ("_variable_params", "_raw_params") if key in options]
    return [*layers, *whole, options]


@_otherwise(lambda *_: False)
def conditions_hold(task: Any, conditions: list[Any], templar: Any) -> bool:
    if hasattr(templar, "evaluate_conditional"):  # From ansible-core 2.19.
        return all(map(templar.evaluate_conditional, conditions))
    test = import_module("ansible.playbook.conditional").Conditional(task.get_loader())
    test.when = conditions
    return bool(test.evaluate_conditional(templar, templar.available_variables))


def is_omitted(error: AnsibleError) -> bool:
    """Whether a template gave `omit`, which raises from ansible-core 2.19."""
    return type(error).__name__ == "AnsibleValueOmittedError"


# An action


@_otherwise(lambda *_: False)
def play_is_in(action: Any, mode: str) -> bool:
    """Whether `check_mode` or `diff` is on. Older releases leave `--diff` off the task."""
    return bool(getattr(action._play_context, mode))


@_otherwise(lambda _: {"unknown": uuid.uuid4().hex})
def environment(action: Any) -> dict[str, Any]:
    """The task's `environment`, rendered. One that cannot be known equals no other."""
    variables: dict[str, Any] = {}
    action._compute_environment_string(variables)
    return variables


@_otherwise(lambda _action, _directory, name: name)
def find_file(action: Any, directory: str, name: str) -> str:
    """Searches the role's and the playbook's `directory`, as `template` and `copy` do."""
    return str(action._find_needle(directory, name))


@_otherwise(lambda *_: None)
def find_module(name: str, collections: list[str] | None) -> str | None:
    """The file of the module that `name` means in a task with those `collections`."""
    path: str | None = plugins.module_loader.find_plugin(name, collection_list=collections)
    return path


# The variables of other hosts


@_otherwise(lambda _: {}, "a duplicate Node name is found only among the hosts that run the task")
def all_hosts(task: Any) -> dict[str, bool]:
    """Every host of the inventory, and whether the play would be for it without `--limit`."""
    inventory = task.get_variable_manager()._inventory
    pattern = play_of(task).hosts
    in_play = set(inventory.get_hosts(pattern, ignore_limits=True, ignore_restrictions=True))
    return {name: host in in_play for name, host in inventory.hosts.items()}


@_otherwise(lambda *_: {})
def inventory_variables(task: Any, host: str) -> dict[str, Any]:
    """What the inventory sources themselves say of a host, which needs no vault."""
    return dict(task.get_variable_manager()._inventory.hosts[host].get_vars())


def _from_hostvars(_: Any, host: str | None, task_vars: dict[str, Any]) -> dict[str, Any]:
    return dict(task_vars["hostvars"][host]) if host and host in task_vars["hostvars"] else {}


@_otherwise(_from_hostvars)
def host_variables(task: Any, host: str, _task_vars: dict[str, Any]) -> dict[str, Any]:
    """A host's variables outside any play, not yet templated."""
    manager = task.get_variable_manager()
    found = manager._inventory.get_host(host)
    return dict(manager.get_vars(host=found)) if found else {}


@_otherwise(_from_hostvars)
def task_variables(task: Any, host: str | None, task_vars: dict[str, Any]) -> dict[str, Any]:
    """What the task would see on a host. With no host, what it would see on any."""
    manager = task.get_variable_manager()
    found = manager._inventory.hosts[host] if host else None
    # Left to itself, Ansible lists the play's hosts again for each host.
    one = [task_vars["inventory_hostname"]]
    return dict(manager.get_vars(play_of(task), found, task, _hosts=one, _hosts_all=one))


# Templates. From ansible-core 2.19, only text that is marked as trusted is ever templated.


def as_template(text: str) -> str:
    marked: str = getattr(template, "trust_as_template", str)(text)
    return marked


def as_mere_text(text: str) -> str:
    """Has no fallback: without the mark, text from a cluster would run as a template."""
    if hasattr(template, "trust_as_template"):
        return str(text)
    marked: str = import_module("ansible.utils.unsafe_proxy").AnsibleUnsafeText(text)
    return marked


# Inventories


@_otherwise(lambda like: like.__class__())  # Not `type`: from ansible-core 2.19 it is a proxy.
def empty_inventory(_like: Any) -> Any:
    return import_module("ansible.inventory.data").InventoryData()


def _add_host_slowly(inventory: Any, name: str, origin: dict[str, str]) -> None:
    inventory.add_host(name)
    inventory.hosts[name].vars.update(origin)


@_otherwise(_add_host_slowly)
def add_host(inventory: Any, name: str, origin: dict[str, str]) -> None:
    """As `inventory.add_host`, which looks the source's directory up on disk for each host."""
    host = import_module("ansible.inventory.host").Host(name)
    host.vars.update(origin)
    inventory.hosts[name] = host


@_otherwise(lambda inventory, group, hosts: [inventory.add_host(host, group) for host in hosts])
def add_members(inventory: Any, name: str, hosts: list[str]) -> None:
    """As `inventory.add_host`, which walks the group's ancestors twice for each host."""
    group = inventory.groups[name]
    new = [inventory.hosts[host] for host in hosts]
    ancestors = [*group.get_ancestors(), group]
    for host in new:
        host.populate_ancestors(ancestors)
    group.clear_hosts_cache()
    group.host_names.update(hosts)
    group.hosts.extend(new)


@_otherwise(lambda group: [host.name for host in group.get_hosts()])
def members(group: Any) -> list[str]:
    """The names of a group's hosts in Ansible's order, past a cache that may be stale."""
    family = group.get_descendants(include_self=True, preserve_ordering=True)
    return list(dict.fromkeys(host.name for member in family for host in member.hosts))


@_otherwise(lambda groups: sorted(groups, key=lambda group: (group.name != "all", group.name)))
def by_precedence(groups: set[Any]) -> list[Any]:
    return list(import_module("ansible.inventory.helpers").sort_groups(groups))


def _from_files_alone(loader: Any, path: str, entities: Any, _: str) -> dict[str, Any]:
    files = plugins.vars_loader.get("ansible.builtin.host_group_vars")
    return dict(files.get_vars(loader, path, entities))


@_otherwise(_from_files_alone, "only group_vars and host_vars are read beside a wrapped inventory")
def variables_beside(loader: Any, path: str, entities: Any, stage: str) -> dict[str, Any]:
    """What the vars plugins find for hosts or groups in the directory `path`."""
    read = import_module("ansible.vars.plugins").get_vars_from_path
    return dict(read(loader, path, entities, stage))


@_otherwise(lambda name: bool(re.search(r"^\.|^(host|group)_vars$|(~|\.(orig|bak|md))$", name)))
def is_ignored_source(name: str) -> bool:
    """Whether Ansible passes over an entry of that name in an inventory directory."""
    ignored = import_module("ansible.inventory.manager").IGNORED
    return bool(ignored.search(name.encode(errors="surrogateescape")))


@_otherwise(lambda loader, _: loader)
def with_filter(loader: Any, convert: Callable[[bytes], bytes]) -> Any:
    """A copy of `loader` that passes what it reads through `convert`."""
    original = loader._get_file_contents

    def read(path: str) -> tuple[bytes, bool]:
        content, show = original(path)
        return convert(content), show

    filtering = copy.copy(loader)
    filtering._get_file_contents = read
    return filtering
