"""Runs kube_info on each host."""

from __future__ import annotations

from ..plugin_utils.action import HostAction
from ..plugin_utils.options import argument_spec


class ActionModule(HostAction):
    module = "kube_info"
    spec = argument_spec(module)
