# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_delete. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_delete
short_description: Delete Kubernetes objects by name or by selector
version_added: 0.2.0
description:
  - Selects the objects once, checks that each may be deleted, and deletes them. What a controller
    puts in their place stays, even under the same name.
  - An object that does not exist is no fault. To delete what manifests name, use
    M(muster.cluster.kube_apply) with C(state=absent).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.targets
  - muster.cluster.connection
  - muster.cluster.connection.once
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  cascade:
    description: What becomes of the objects' dependents, such as a Deployment's pods.
    type: str
    default: background
    choices:
      background: They are deleted after their owner.
      foreground: They are deleted first, so O(wait) waits for them too.
      orphan: They stay.
  grace_period:
    description:
      - The seconds that a pod gets to stop. The default is the pod's own.
      - V(0) removes it from the API at once, as C(kubectl delete --force --grace-period=0) does,
        even if it is already terminating and its containers still run.
    type: int
  wait:
    description: Wait until the objects are gone.
    type: bool
    default: false
seealso:
  - module: muster.cluster.kube_apply
"""

EXAMPLES = r"""
- name: Restart kube-proxy
  muster.cluster.kube_delete:
    kind: Pod
    namespace: kube-system
    label_selectors:
      - k8s-app=kube-proxy

- name: Remove a namespace, and wait until it is gone
  muster.cluster.kube_delete:
    kind: Namespace
    name: staging
    wait: true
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
      description: V(deleted) or V(unchanged).
      type: str
server:
  description: The API server's URL.
  returned: once a kubeconfig has been read
  type: str
cause:
  description: A stable name for what went wrong.
  returned: on failure
  type: str
  sample: forbidden
fix:
  description: What to do about it.
  returned: on failure
  type: str
"""
