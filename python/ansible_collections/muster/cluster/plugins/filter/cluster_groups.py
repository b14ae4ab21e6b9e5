# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: cluster_groups
short_description: Find the masters and nodes of any installer's inventory
description:
  - Gives the groups that P(muster.cluster.nodes#inventory) would make of an inventory for
    kubespray, openshift-ansible, k3s-ansible or RKE2, so that one playbook suits them all.
version_added: 0.2.0
author: Muster maintainers (@muster)
options:
  _input:
    description: Ansible's variable C(groups).
    type: dict
    required: true
  roles:
    description: Further groups that have a role, as in the inventory plugin's option of this name.
    type: dict
"""

EXAMPLES = r"""
masters: "{{ (groups | muster.cluster.cluster_groups).kube_control_plane }}"
"""

RETURN = r"""
_value:
  description:
    - The hosts of C(kube_control_plane), C(kube_node), C(k8s_cluster), C(etcd), C(masters),
      C(nodes) and C(OSEv3), in the inventory's order. A group may be empty.
  type: dict
"""

from typing import Any

from ansible.errors import AnsibleFilterError

from ..plugin_utils.failure import Failure
from ..plugin_utils.transport import libraries


def cluster_groups(groups: object, roles: object = None) -> dict[str, list[str]]:
    try:
        request = {"groups": groups, "roles": roles}
        return dict(libraries.call("inventory_classify", request)["value"])
    except Failure as failure:
        raise AnsibleFilterError(str(failure)) from None


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"cluster_groups": cluster_groups}
