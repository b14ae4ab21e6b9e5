# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_scale. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_scale
short_description: Scale a DeploymentConfig or a ReplicationController
version_added: 0.2.0
description:
  - Sets the number of replicas, and does not wait for the pods. A missing object is a failure.
  - In new roles, use M(muster.cluster.kube_patch).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.namespace
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  state:
    description: C(present) scales, and C(list) only reads.
    type: str
    choices: [present, list]
    default: present
  kind:
    description: The kind of the object.
    type: str
    choices: [dc, rc]
    default: dc
  name:
    description: Its name.
    type: str
    required: true
  replicas:
    description: How many pods it is to have. C(state=present) needs this.
    type: int
"""

EXAMPLES = r"""
- name: Stop the router
  muster.cluster.oc_scale:
    name: router
    replicas: 0
"""

RETURN = r"""
module_results:
  description: The number of replicas, as the one item.
  returned: on success
  type: list
  elements: int
  sample: [2]
state:
  description: The state that the task asked for.
  returned: on success
  type: str
cause:
  description: A stable name for what went wrong. It comes with C(fix).
  returned: on failure
  type: str
  sample: forbidden
"""
