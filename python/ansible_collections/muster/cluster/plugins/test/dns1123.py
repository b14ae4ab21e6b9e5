# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: dns1123
short_description: Whether a name is a valid Kubernetes Node name
description:
  - A Node name is a DNS-1123 subdomain of at most 63 characters, in lower case.
version_added: 0.1.0
author: Muster maintainers (@muster)
options:
  _input:
    description: A host's name.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Fix only the hosts that need it
  muster.cluster.kube_hostname:
  when: ansible_facts.nodename is not muster.cluster.dns1123
"""

RETURN = r"""
_value:
  description: Whether the name is valid just as it stands.
  type: bool
"""

from typing import Any

from ..plugin_utils.transport import libraries


def dns1123(given: object) -> bool:
    return bool(libraries.call("is_node_name", str(given))["value"])


class TestModule:
    def tests(self) -> dict[str, Any]:
        return {"dns1123": dns1123}
