"""The builds of the core that this collection carries, one for each architecture."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from importlib.machinery import ExtensionFileLoader, ModuleSpec
from pathlib import Path
from typing import Any, NamedTuple

from ..failure import Failure, Result

ELF_MACHINES = {0x3E: "x86_64", 0xB7: "aarch64"}


class Library(NamedTuple):
    path: Path
    digest: str

    def packed(self) -> str:
        return base64.b64encode(zlib.compress(self.path.read_bytes(), 1)).decode()


def _find() -> dict[str, Library]:
    found = {}
    for path in sorted((Path(__file__).parents[3] / "core").glob("*.so")):
        content = path.read_bytes()
        architecture = ELF_MACHINES.get(int.from_bytes(content[18:20], "little"))
        found[architecture or os.uname().machine] = Library(
            path, hashlib.sha256(content).hexdigest()
        )
    return found


# Ansible imports action plugins before it forks, so workers inherit this.
LIBRARIES = _find()


def _plain(value: object) -> object:
    """What Ansible's own types (dates, vaulted text, lazy containers) are in JSON."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if hasattr(value, "isoformat"):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, Iterable) and not hasattr(value, "encode"):
        return list(value)
    return str(value)


def encode(request: object) -> str:
    try:
        return json.dumps(request, default=_plain, allow_nan=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise Failure.arguments(f"The options cannot be sent as JSON: {error}.") from None


@lru_cache(maxsize=None)
def _own_core() -> Any:
    machine = os.uname().machine
    try:
        # The collection loader cannot import a shared library.
        path = str(LIBRARIES[machine].path)
        loader = ExtensionFileLoader("_core", path)
        core = loader.create_module(ModuleSpec("_core", loader, origin=path))
        loader.exec_module(core)
    except (KeyError, ImportError) as error:
        raise Failure(
            "host_unsupported",
            f"This controller ({os.uname().sysname} {machine}) cannot load Muster's core: {error}.",
            "Run Ansible on Linux, and install Muster there with pip.",
        ) from None
    return core


def own() -> Library:
    """The build for this machine, which is known to load."""
    _own_core()
    return LIBRARIES[os.uname().machine]


def call(name: str, request: object) -> Result:
    """Calls the core in this process. A task never runs here: it would ignore become."""
    result: Result = json.loads(_own_core().call(name, encode(request)))
    if result.pop("failed", False):
        raise Failure(**result)
    return result
