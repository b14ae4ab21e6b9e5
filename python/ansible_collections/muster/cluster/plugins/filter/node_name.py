# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: node_name
short_description: Give the name of a host's Node
description:
  - Gives the name that M(muster.cluster.kube_hostname) sets by default. It comes from the first
    that is set of C(kube_override_hostname), C(openshift_kubelet_name_override), C(kube_node_name)
    and C(inventory_hostname).
  - A host that an openshift-ansible, k3s or RKE2 inventory lists by its address has its own
    hostname instead, once its facts are gathered.
version_added: 0.2.0
author: Muster maintainers (@muster)
options:
  _input:
    description: A host's entry in C(hostvars).
    type: dict
    required: true
  nodes:
    description:
      - Node objects. If none has that name, and just one has C(inventory_hostname) among its
        addresses, that one's name is given.
    type: list
    elements: dict
"""

EXAMPLES = r"""
own_node: "{{ hostvars[inventory_hostname] | muster.cluster.node_name }}"

master_nodes: "{{ groups.masters | map('extract', hostvars) | map('muster.cluster.node_name') }}"
"""

RETURN = r"""
_value:
  description: The Node name.
  type: str
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

from ..plugin_utils.failure import Failure
from ..plugin_utils.hostname.requests import NAME_VARIABLES
from ..plugin_utils.transport import libraries


def node_name(host: object, nodes: Sequence[Any] = ()) -> str:
    if not isinstance(host, Mapping):
        str(host)  # So that an undefined variable is reported as one.
        raise AnsibleFilterError("invalid_arguments: node_name takes a host's entry in hostvars.")
    values = {name: host[name] for name in NAME_VARIABLES if name in host}
    variables = {name: str(value) for name, value in values.items() if value is not None}
    request = {
        "variables": variables,
        "groups": list(host.get("group_names", ())),
        "hostname": host.get("ansible_facts", {}).get("nodename"),
        "nodes": nodes,
    }
    try:
        return str(libraries.call("inventory_node_name", request)["value"])
    except Failure as failure:
        raise AnsibleFilterError(str(failure)) from None


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"node_name": node_name}
