"""Gives a file in library/ the action plugin of the same name from the collection around it.

Those files run this one by its path, because Ansible may not know where the collection is:
Muster can be in another Python environment, and Ansible 2.9 does not search its own. They cannot
use runpy, to which Ansible's import hook shows any path in a known collection as a package.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

COLLECTION = "ansible_collections.muster.cluster"
NAMESPACE_DIRECTORY = Path(__file__).resolve().parents[4]


def _import_from(package: str, child: str, directory: Path) -> None:
    """Imports one child of `package` from `directory`, whose other children stay out of sight."""
    parent = import_module(package)
    known = parent.__path__
    parent.__path__ = [str(directory), *known]
    try:
        import_module(f"{package}.{child}")
    finally:
        parent.__path__ = known


def action(name: str) -> type:
    _import_from("ansible_collections", "muster", NAMESPACE_DIRECTORY.parent)
    _import_from("ansible_collections.muster", "cluster", NAMESPACE_DIRECTORY)
    base = import_module(f"{COLLECTION}.plugins.action.{name}").ActionModule
    # A class of its own, because Ansible writes the name that it was loaded by onto it.
    return type("ActionModule", (base,), {"__module__": base.__module__})
