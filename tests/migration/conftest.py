import functools
import importlib
import re
import sys

import pytest
import yaml

from lab import CHECKOUT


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


@pytest.fixture
def hinted(review):
    """The options that the hints for a renamed task spell out."""

    def hinted(module, **options):
        spans = re.findall(r"`([a-z_]+: [^`]+)`", review(module, options)["fix"])
        return {name: value for span in spans for name, value in yaml.safe_load(span).items()}

    return hinted


@pytest.fixture
def named(review):
    """The options by which the hints for a renamed task name its object."""

    def named(module, **options):
        return yaml.safe_load(re.search(r"`(\{.*?\})`", review(module, options)["fix"])[1])

    return named


@pytest.fixture
def ask(apply):
    """Runs kube_info or kube_wait in the test's namespace."""
    return lambda module, **options: apply.with_module(module).attempt(**options)
