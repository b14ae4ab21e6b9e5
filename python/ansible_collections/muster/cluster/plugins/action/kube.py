"""The drop-in for kubespray's kube."""

from __future__ import annotations

from ..plugin_utils.dropins.action import DropInAction
from ..plugin_utils.options import argument_spec


class ActionModule(DropInAction):
    module = "kube"
    spec = argument_spec(module)
