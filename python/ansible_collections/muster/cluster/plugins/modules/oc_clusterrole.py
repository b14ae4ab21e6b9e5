# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_clusterrole. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_clusterrole
short_description: Manage a ClusterRole
version_added: 0.1.0
description: The role's rules become C(rules).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.state
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  name:
    description: The name of the role. Only C(state=list) can do without it.
    type: str
  rules:
    description: The rules, as in a manifest. Each needs C(verbs).
    type: list
    elements: dict
"""

EXAMPLES = r"""
- name: Let its holders read nodes
  muster.cluster.oc_clusterrole:
    name: node-reader
    rules:
      - apiGroups: [""]
        resources: [nodes]
        verbs: [get, list]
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
        - After a write, a list of the one role. Under C(state=list), the role itself, or C([{}]) if
          it is missing. After a deletion, C({}).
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
