# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_patch. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_patch
short_description: Change some fields of Kubernetes objects, and leave the rest
version_added: 0.2.0
description:
  - Does what C(kubectl patch), C(label), C(annotate) and C(scale) do, and reports a change only if
    there was one. A second run changes nothing, also with a JSON patch.
  - It never creates. A named object that does not exist is waited for until O(timeout), and then
    the task fails as C(object_missing). Selectors that match nothing are no fault.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.targets
  - muster.cluster.connection
  - muster.cluster.connection.once
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  labels:
    description: Labels to set. A null value removes the label.
    type: dict
  annotations:
    description: Annotations to set. A null value removes the annotation.
    type: dict
  patch:
    description:
      - A map of the fields to change, in which null removes a field, or a list of JSON patch
        operations. Either may be JSON or YAML text.
      - Removing what is gone, and adding to a list what is in it, are no change.
    type: raw
  type:
    description:
      - How O(patch) is read. By default a list is V(json), and a map is V(strategic) for a built-in
        kind and V(merge) for a custom one.
    type: str
    choices:
      strategic: Lists such as C(containers) are merged item by item.
      merge: RFC 7386, in which a list is replaced whole.
      json: RFC 6902, a list of operations.
  subresource:
    description: The part of the object to patch, such as V(status) or V(scale).
    type: str
  wait:
    description: Wait until the objects are ready.
    type: bool
    default: false
seealso:
  - module: muster.cluster.kube_apply
  - module: muster.cluster.kube_node
"""

EXAMPLES = r"""
- name: Make a class the default
  muster.cluster.kube_patch:
    kind: StorageClass
    name: local-path
    annotations:
      storageclass.kubernetes.io/is-default-class: "true"

- name: Scale CoreDNS, and wait for its pods
  muster.cluster.kube_patch:
    kind: deploy/coredns
    namespace: kube-system
    patch:
      spec:
        replicas: 3
    wait: true

- name: Add an argument, once
  muster.cluster.kube_patch:
    kind: deploy/metrics-server
    namespace: kube-system
    patch:
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --kubelet-insecure-tls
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
      description: V(updated) or V(unchanged).
      type: str
    removed:
      description: The paths of the fields that the patch took away.
      returned: if there are any
      type: list
      elements: str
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
