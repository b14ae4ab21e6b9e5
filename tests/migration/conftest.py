import functools
import importlib
import sys

import pytest

from lab import CHECKOUT
from support.applying import Applier
from support.nodes import Node


@pytest.fixture
def apply(core, cluster):
    return Applier(core, cluster)


@pytest.fixture
def node(apply):
    node = Node(apply)
    yield node
    node.delete()


@pytest.fixture
def plugin_utils(monkeypatch):
    """`plugin_utils(name)` is that module of the collection."""
    monkeypatch.setattr(sys, "path", [str(CHECKOUT / "python"), *sys.path])
    package = "ansible_collections.muster.cluster.plugins.plugin_utils"
    return lambda name: importlib.import_module(f"{package}.{name}")


@pytest.fixture
def review(plugin_utils, monkeypatch):
    """The failure of a task that is written for kubernetes.core, or None."""
    read_once = functools.cache(plugin_utils("options").argument_spec)
    monkeypatch.setattr(plugin_utils("kubernetes_core"), "argument_spec", read_once)

    def review(module, options):
        try:
            plugin_utils("kubernetes_core").review(module, options)
        except plugin_utils("failure").Failure as failure:
            return failure.result
        return None

    return review
