"""Checks a task's options against the module's DOCUMENTATION, their one home."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from typing import Any

import yaml

from .failure import Failure

try:
    from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
except ImportError:
    from .old_validator import ArgumentSpecValidator

PLUGINS = "ansible_collections.muster.cluster.plugins"
SECRET_OPTIONS = {"token", "client_key"}
SPEC_KEYS = ("type", "elements", "default", "choices", "required", "aliases")
TYPES = {
    "bool": "true or false",
    "dict": "a map",
    "float": "a number",
    "int": "a whole number",
    "str": "text",
}


def _load(text: str) -> Any:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _spec(options: dict[str, Any]) -> dict[str, Any]:
    spec = {}
    for name, option in options.items():
        # Paths are the host's: as type path they would be expanded here on the controller.
        entry = {key: option[key] for key in SPEC_KEYS if key in option}
        entry.update({key: "str" for key in ("type", "elements") if entry.get(key) == "path"})
        if "choices" in option:
            entry["choices"] = list(option["choices"])  # The docs may describe each.
        if "suboptions" in option:
            entry["options"] = _spec(option["suboptions"])
        spec[name] = dict(entry, no_log=name in SECRET_OPTIONS)
    return spec


def argument_spec(module: str) -> dict[str, Any]:
    documentation = _load(import_module(f"{PLUGINS}.modules.{module}").DOCUMENTATION)
    options = {}
    for fragment in documentation.get("extends_documentation_fragment", []):
        name, _, part = fragment[len("muster.cluster.") :].partition(".")
        source = import_module(f"{PLUGINS}.doc_fragments.{name}").ModuleDocFragment
        options.update(_load(getattr(source, part.upper() or "DOCUMENTATION")).get("options", {}))
    return _spec({**options, **documentation.get("options", {})})


def validate(spec: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The options with their types and defaults, and without those that are unset."""
    checked = _checked(spec, given)
    if checked is None:
        faults = "; ".join(_faults(spec, given)) or "The options do not go together"
        raise Failure.arguments(f"{faults}.")
    options: dict[str, Any] = _without_unset(spec, checked)
    return options


def keep_null_namespace(options: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Tells the core of a namespace that is given as null, so that it deletes in no other."""
    return dict(options, namespace="") if given.get("namespace", "") is None else options


def _checked(spec: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any] | None:
    try:
        checked = ArgumentSpecValidator(spec).validate(given)
    except (AttributeError, TypeError, ValueError):  # As for a name that is a number.
        return None
    except RecursionError:
        msg = "The options are nested too deeply for Ansible to check."
        raise Failure("too_large", msg, "Give the manifest as text or in a file.") from None
    return None if checked.error_messages else dict(checked.validated_parameters)


def _faults(spec: dict[str, Any], given: Mapping[str, Any], within: str = "") -> Iterator[str]:
    """What is wrong with each option. Ansible's own words quote values, which may be secret."""
    names = {name: [name, *option.get("aliases", [])] for name, option in spec.items()}
    unknown = sorted(within + _shown(key) for key in set(given).difference(*names.values()))
    if unknown:
        yield f"Unsupported options: {', '.join(unknown)}"
    for name, option in spec.items():
        own = {key: given[key] for key in names[name] if key in given}
        if _checked({name: option}, own) is not None:
            continue
        if all(value is None for value in own.values()) and option.get("required"):
            yield f"{within}{name} is required"
        else:
            inner = list(_faults_inside(option, own.values(), f"{within}{name}."))
            yield from dict.fromkeys(inner or [f"{within}{name} must be {_wanted(option)}"])


def _shown(key: object) -> str:
    """Ansible cuts text such as base64 at its `=` into a name and a value."""
    return str(key) if re.fullmatch(r"[a-z_0-9-]{1,40}", str(key)) else "(a name that is not shown)"


def _faults_inside(option: dict[str, Any], values: Iterable[Any], within: str) -> Iterator[str]:
    for value in values if "options" in option else ():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Mapping):
                yield from _faults(option["options"], item, within)


def _wanted(option: dict[str, Any]) -> str:
    is_list = option.get("type") == "list"
    if "choices" in option:
        each = f"one of: {', '.join(map(str, option['choices']))}"
    else:
        each = TYPES.get(option.get("elements" if is_list else "type", "str"), "a value")
    return f"a list, with each item {each}" if is_list else each


def _without_unset(spec: dict[str, Any] | None, value: Any) -> Any:
    if spec is None:
        return value
    if isinstance(value, list):
        return [_without_unset(spec, item) for item in value]
    return {
        name: _without_unset(spec[name].get("options"), item)
        for name, item in value.items()
        if name in spec and item is not None
    }
