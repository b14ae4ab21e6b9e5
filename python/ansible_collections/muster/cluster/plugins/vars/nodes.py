# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: nodes
short_description: Read the variables beside a wrapped inventory (internal)
description:
  - Ansible looks for C(group_vars) and C(host_vars) only beside the file that it was given. This
    adds those beside the inventory that a C(muster.cluster.nodes) file names, at the same
    precedence.
  - The inventory plugin turns it on. It needs no setting.
version_added: 0.1.0
author: Muster maintainers (@muster)
"""

import os
from functools import lru_cache
from typing import Any, ClassVar

from ansible import constants
from ansible.plugins.vars import BaseVarsPlugin
from ansible.utils.vars import combine_vars

from ..plugin_utils.private_api import variables_beside

_real = lru_cache(maxsize=None)(os.path.realpath)


class VarsModule(BaseVarsPlugin):
    is_stateless = True  # One instance may serve every call.
    _followed: ClassVar[dict[str, list[str]]] = {}
    _busy = False

    def follow(self, ours: str, theirs: str) -> None:
        """From now on, whoever reads the directory `ours` reads `theirs` too."""
        if theirs not in self._followed.setdefault(ours, []):
            self._followed[ours].append(theirs)

    def get_vars(self, loader: Any, path: str, entities: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if self._busy or _real(path) not in self._followed:
            return found
        stage = "inventory" if constants.RUN_VARS_PLUGINS == "start" else "task"
        self._busy = True
        try:
            for directory in self._followed[_real(path)]:
                found = combine_vars(found, variables_beside(loader, directory, entities, stage))
            if found:
                # `path` is often the playbook's directory too, and that outranks an inventory's.
                found = combine_vars(found, variables_beside(loader, path, entities, stage))
        finally:
            self._busy = False
        return found
