"""Runs kube_token so that one of its hosts does the writing."""

from __future__ import annotations

from ..plugin_utils.coordination.writing import WritingAction
from ..plugin_utils.options import argument_spec


class ActionModule(WritingAction):
    module = "kube_token"
    spec = argument_spec(module)
