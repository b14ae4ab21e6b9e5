# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_service. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_service
short_description: Manage a Service
version_added: 0.1.0
description: An update keeps the Service's address and its node ports.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.state
  - muster.cluster.openshift.namespace
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  name:
    description: The name of the Service. Only C(state=list) can do without it.
    type: str
  labels:
    description: Labels to set.
    type: dict
  annotations:
    description: Annotations to set.
    type: dict
  selector:
    description: The labels of its pods.
    type: dict
  ports:
    description: Its ports, as in a manifest. Each needs C(port).
    type: list
    elements: dict
  service_type:
    description: Its type, such as C(NodePort).
    type: str
    default: ClusterIP
  session_affinity:
    description: C(ClientIP) keeps each client with one pod.
    type: str
    default: None
  clusterip:
    description: The address of a new Service, or C(None) for a headless one.
    type: str
  external_ips:
    description: Addresses outside the cluster that lead to it.
    type: list
    elements: str
  portalip:
    description: Has no effect. The API no longer has this field.
    type: str
"""

EXAMPLES = r"""
- name: Expose the registry
  muster.cluster.oc_service:
    name: docker-registry
    selector:
      docker-registry: default
    ports:
      - name: 5000-tcp
        port: 5000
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
        - The object, as the one item. One that is missing under C(state=list) is C({}), and without
          a name the item is a List with C(items). After a deletion this is C({}) itself.
      type: raw
    stderr:
      description: Says "not found". It is there only if the object is missing.
      type: str
    clusterip:
      description: The Service's address.
      type: str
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
