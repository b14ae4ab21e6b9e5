# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_edit. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_edit
short_description: Change fields of an object by their paths
version_added: 0.2.0
description:
  - Changes only what it names, and loses nothing that another writer changes meanwhile. A missing
    object is a failure.
  - A path is like C(spec.containers[0].image), where a negative index counts from the end. Missing
    maps along it are made.
  - In new roles, use M(muster.cluster.kube_patch).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.namespace
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  state:
    description: There is only one.
    type: str
    choices: [present]
    default: present
  kind:
    description: The kind, as C(oc get) takes it.
    type: str
    required: true
  name:
    description: The name of the object.
    type: str
    required: true
  content:
    description: For each path, its new value. Null removes the field.
    type: dict
  edits:
    description:
      - In place of C(content), edits to make in order. Each has C(key), a path, and C(value).
      - A value that is text is read as YAML, unless the edit has C(value_type=str).
      - With C(action=append), the value is added to a list that does not have it yet.
      - With C(action=update), it is merged into a map. In a list it replaces the item that equals
        C(curr_value) or stands at C(index), and with neither it is appended.
    type: list
    elements: dict
  separator:
    description: What joins the parts of a path. Choose another for keys that have dots.
    type: str
    default: .
  file_name:
    description:
      - A manifest of the object, on the host. The edits are made to that, and the result replaces
        the object. The file is left as it is.
    type: str
  file_format:
    description: Has no effect. YAML and JSON are both read.
    type: str
    default: yaml
  force:
    description:
      - Delete the object and create it again if an immutable field differs. A namespace, volume,
        claim or CustomResourceDefinition never is.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Upgrade the router's image
  muster.cluster.oc_edit:
    kind: dc
    name: router
    content:
      spec.template.spec.containers[0].image: openshift/origin-haproxy-router:v3.11

- name: Set an annotation whose key has dots
  muster.cluster.oc_edit:
    kind: service
    name: router
    separator: "#"
    content:
      metadata#annotations#prometheus.io/scrape: "true"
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
      description: The object, without its secrets, as the one item.
      type: raw
    updated:
      description: Whether the object was changed.
      type: bool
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
