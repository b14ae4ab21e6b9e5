"""Stops a task that is still written for kubernetes.core, with the core's word on what to write."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ansible.utils.display import Display

from .failure import Failure
from .options import argument_spec, validate
from .transport import libraries

MANIFESTS = ("definition", "resource_definition", "inline", "patch")
IDENTITY = ("apiVersion", "kind", "metadata")


def review(module: str, given: Mapping[str, Any], defaults: Iterable[Any] | None = None) -> None:
    """Fails with all that is wrong in `given`, if any of it is kubernetes.core's."""
    options = {name: _head(it) if name in MANIFESTS else it for name, it in given.items()}
    request = {"module": module, "options": options, "their_defaults": list(_theirs(defaults))}
    try:
        found = libraries.call("review_options", request)["value"]
    except Failure:
        return  # This controller cannot load the core, or the usual check has more to say.
    for warning in found["warnings"]:
        Display().warning(warning)
    msg = found["msg"]
    if not msg:
        return
    spec = argument_spec("kube_info" if module == "lookup" else found["module"])
    # Whether an option is missing shows only once the hints have been followed.
    spec = {name: dict(option, required=False) for name, option in spec.items()}
    try:
        validate(spec, {name: it for name, it in given.items() if name not in found["options"]})
    except Failure as other:
        msg += f" {other.result['msg']}"
    raise Failure("invalid_arguments", msg, found["fix"])


def _head(manifest: object) -> dict[str, Any]:
    """As much of a manifest as a hint needs. The rest may be very large."""
    if not isinstance(manifest, Mapping):
        return {}
    return {key: manifest[key] for key in IDENTITY if key in manifest}


def _theirs(module_defaults: Iterable[Any] | None) -> Iterator[str]:
    """The options that a task's `module_defaults` set for kubernetes.core's action group."""
    for level in module_defaults or ():
        for group in ("group/kubernetes.core.k8s", "group/k8s"):
            if isinstance(level, Mapping) and isinstance(level.get(group), Mapping):
                yield from level[group]
