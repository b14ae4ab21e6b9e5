# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_project. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_project
short_description: Manage a project
version_added: 0.1.0
description:
  - On plain Kubernetes a project is a Namespace. Either way the result holds the Namespace.
  - An option that is left out leaves its annotation as it is.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.state
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  name:
    description: The name of the project. Only C(state=list) can do without it.
    type: str
  display_name:
    description: The name that the console shows.
    type: str
  description:
    description: What the project is for.
    type: str
  node_selector:
    description:
      - Labels such as C(region=infra), which the nodes of its pods must have. An empty list means
        any node.
    type: list
    elements: str
  admin:
    description: A user who is given C(admin_role) when the project is created.
    type: str
  admin_role:
    description: The cluster role for C(admin).
    type: str
    default: admin
"""

EXAMPLES = r"""
- name: Create a project whose pods may run anywhere
  muster.cluster.oc_project:
    name: openshift-logging
    node_selector: []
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
