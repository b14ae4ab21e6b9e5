"""Checks a task's options against the module's DOCUMENTATION, their one home."""

from __future__ import annotations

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
    checked = ArgumentSpecValidator(spec).validate(given)
    if checked.error_messages:
        unknown = checked.unsupported_parameters
        messages = [f"Unsupported options: {', '.join(sorted(unknown))}"] if unknown else []
        messages += checked.error_messages[: -1 if unknown else None]
        raise Failure.arguments(_without_secrets("; ".join(messages) + ".", _secrets(spec, given)))
    options: dict[str, Any] = _without_unset(spec, checked.validated_parameters)
    return options


def _secrets(spec: dict[str, Any], given: Any) -> Iterator[str]:
    """The text of every secret option or suboption, in whatever form it was given."""
    if isinstance(given, Mapping):
        for name, option in spec.items():
            if option["no_log"]:
                yield from _texts(given.get(name))
            elif "options" in option:
                yield from _secrets(option["options"], given.get(name))
    elif isinstance(given, list):
        for item in given:
            yield from _secrets(spec, item)
    elif any(option["no_log"] and name in str(given) for name, option in spec.items()):
        yield from _texts(given)  # Suboptions in one string, as JSON or as key=value.


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    elif value not in (None, ""):
        yield from (str(value), repr(str(value))[1:-1])


def _without_secrets(message: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, "********")
    return message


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
