# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_label. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_label
short_description: Label nodes, pods or namespaces
version_added: 0.1.0
description:
  - The default C(state=present) removes every label that it is not given, as the original does. Use
    C(state=add) to keep them.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  state:
    description:
      - C(add) sets C(labels), C(present) also removes all others, C(absent) removes C(labels), and
        C(list) only reads.
    type: str
    choices: [present, absent, list, add]
    default: present
  kind:
    description: The kind of the objects.
    type: str
    choices: [node, pod, namespace]
    default: node
  name:
    description: The name of one object. A write needs this or C(selector).
    type: str
  selector:
    description: A label selector, in place of C(name).
    type: str
  namespace:
    description: The namespace of pods, if not that of the kubeconfig's context.
    type: str
  labels:
    description: Each item has C(key) and, unless C(state=absent), C(value).
    type: list
    elements: dict
"""

EXAMPLES = r"""
- name: Mark a node for logging
  muster.cluster.oc_label:
    state: add
    name: node1
    labels:
      - key: logging-infra-fluentd
        value: "true"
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
      description: The object or, without a name, a List with C(items), as the one item.
      type: raw
    labels:
      description: The labels of each object.
      type: list
      elements: dict
    item_count:
      description: How many items C(labels) has.
      type: int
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
