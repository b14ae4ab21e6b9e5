"""Changes Nodes, from one master."""

from __future__ import annotations

from ..plugin_utils.options import argument_spec
from ..plugin_utils.targets import NodeAction


class ActionModule(NodeAction):
    module = "kube_node"
    spec = argument_spec(module)
