# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_node. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_node
short_description: Label, taint, cordon, drain, uncordon or delete Kubernetes Nodes
version_added: 0.2.0
description:
  - Changes the labels, annotations and taints that it names, and leaves all others.
  - A drain first checks every pod. If it may not remove one, it fails as C(drain_blocked) and
    leaves the Node untouched. It honours disruption budgets, and passes over DaemonSet and mirror
    pods.
  - It never creates a Node. One that is missing is waited for until O(timeout), and then the task
    fails as C(object_missing).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.connection.once
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  name:
    description:
      - The Node's name. The default is the Node of the play's host, also under C(delegate_to), as
        M(muster.cluster.kube_hostname) would name it.
    type: str
  label_selectors:
    description: In place of O(name), every Node that matches all of these.
    type: list
    elements: str
  state:
    description: What the Node is to be.
    type: str
    default: present
    choices:
      present: As schedulable as it is now.
      cordoned: Closed to new pods.
      drained: Cordoned, and rid of its pods.
      uncordoned: Open to new pods.
      absent: Deleted, without a drain.
  labels:
    description: Labels to set. A null value removes the label.
    type: dict
  annotations:
    description: Annotations to set. A null value removes the annotation.
    type: dict
  taints:
    description:
      - Taints as kubectl spells them. V(key=value:NoSchedule) sets one, V(key:NoSchedule-) removes
        it, and V(key-) removes every taint with that key.
    type: list
    elements: str
  force:
    description: Let a drain remove pods that have no controller, and so will not come back.
    type: bool
    default: false
  delete_emptydir_data:
    description: Let a drain remove pods that have emptyDir volumes, whose data is lost.
    type: bool
    default: false
  grace_period:
    description: The seconds that each pod gets to stop. The default is the pod's own.
    type: int
  disable_eviction:
    description: Delete the pods instead of evicting them, which disregards disruption budgets.
    type: bool
    default: false
  pod_selectors:
    description: Drain only the pods that match all of these label selectors.
    type: list
    elements: str
notes:
  - A name or selector that is given but empty or null, as from an unset variable, is refused.
seealso:
  - module: muster.cluster.kube_patch
  - module: muster.cluster.kube_wait
"""

EXAMPLES = r"""
- name: Reserve this host's Node for GPU work
  muster.cluster.kube_node:
    labels:
      example.com/gpu: "true"
    taints:
      - example.com/gpu=true:NoSchedule
  delegate_to: "{{ groups['kube_control_plane'][0] }}"

- name: Take a Node out of service
  muster.cluster.kube_node:
    name: worker-1
    state: drained
    delete_emptydir_data: true
    timeout: 600

- name: Let pods run on the masters
  muster.cluster.kube_node:
    label_selectors:
      - node-role.kubernetes.io/control-plane
    taints:
      - node-role.kubernetes.io/control-plane:NoSchedule-
"""

RETURN = r"""
objects:
  description: Each object, and what was done to it. After a failure, only those that were written.
  returned: always
  type: list
  elements: dict
  contains:
    api_version:
      description: Its group and version.
      type: str
    kind:
      description: Its kind.
      type: str
    namespace:
      description: Its namespace, or null if it belongs to the whole cluster.
      type: str
    name:
      description: Its name.
      type: str
    action:
      description: V(updated), V(deleted) or V(unchanged) for a Node, and V(evicted) for a pod.
      type: str
evicted:
  description: The pods that were evicted, or in check mode would be, each as C(NAMESPACE/NAME).
  returned: once the Nodes have been found
  type: list
  elements: str
  sample: [shop/web-0]
nodes:
  description: The Nodes that the task was for.
  returned: once they have been found
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    was_cordoned:
      description: Whether it was cordoned before the task.
      type: bool
    cordoned:
      description: Whether it is cordoned now, also after a failure.
      type: bool
server:
  description: The API server's URL.
  returned: once a kubeconfig has been read
  type: str
cause:
  description: A stable name for what went wrong.
  returned: on failure
  type: str
  sample: drain_blocked
fix:
  description: What to do about it.
  returned: on failure
  type: str
"""
