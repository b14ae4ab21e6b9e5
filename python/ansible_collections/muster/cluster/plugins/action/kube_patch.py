"""Runs kube_patch so that one of its hosts does the writing."""

from __future__ import annotations

from ..plugin_utils.options import argument_spec
from ..plugin_utils.targets import TargetedAction


class ActionModule(TargetedAction):
    module = "kube_patch"
    spec = argument_spec(module)
