# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_adm_manage_node. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_adm_manage_node
short_description: Cordon or evacuate nodes, or list their pods
version_added: 0.2.0
description:
  - Give either C(list_pods), or one or both of C(schedulable) and C(evacuate).
  - In new roles, use M(muster.cluster.kube_node).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  node:
    description: The names of the Nodes. One that has yet to register is waited for.
    type: list
    elements: str
  selector:
    description: A label selector, in place of C(node).
    type: str
  schedulable:
    description: Whether the Nodes are to take new pods.
    type: bool
  evacuate:
    description:
      - Evict the pods, as their disruption budgets allow, and wait until they have gone. Their
        C(emptyDir) data is lost. DaemonSet and mirror pods stay.
      - The Nodes must be unschedulable, by this task or an earlier one.
    type: bool
    default: false
  list_pods:
    description: Return the pods of each Node.
    type: bool
    default: false
  pod_selector:
    description: A label selector for the pods to evacuate or list. An empty one is refused.
    type: str
  force:
    description:
      - Evacuate pods that have no controller too. Without it, one such pod keeps all from being
        evicted.
    type: bool
    default: false
  grace_period:
    description:
      - The seconds that an evacuated pod gets to stop. Without it, or with 0, each gets its own.
    type: int
  dry_run:
    description:
      - Only name the pods that C(evacuate) with C(force) would evict. C(schedulable) still takes
        effect.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Take a node out of service
  muster.cluster.oc_adm_manage_node:
    node: node1
    schedulable: false
    evacuate: true

- name: List the routers on the infrastructure nodes
  muster.cluster.oc_adm_manage_node:
    selector: region=infra
    list_pods: true
    pod_selector: router=router
"""

RETURN = r"""
module_results:
  description: What the original returns.
  returned: on success
  type: dict
  contains:
    cmd:
      description: The equivalent C(oc) line, which is not run.
      type: str
    returncode:
      description: Always 0.
      type: int
    results:
      description:
        - Text with a line C(namespace/name) for each evicted pod. C(list_pods) does not return it.
      type: raw
    nodes:
      description:
        - A list with the C(name) and C(schedulable) of each Node. With C(list_pods), a map from
          each Node's name to its pods.
      type: raw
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
