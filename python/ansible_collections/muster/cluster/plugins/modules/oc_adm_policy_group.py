# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_adm_policy_group. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_adm_policy_group
short_description: Grant a role or an SCC to a group
version_added: 0.1.0
description: A grant that another writer makes at the same time is not lost.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.grant
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  group:
    description: The group's name.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Let the auditors read the cluster
  muster.cluster.oc_adm_policy_group:
    group: auditors
    resource_kind: cluster-role
    resource_name: cluster-reader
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
        - A list of the binding or the SecurityContextConstraints. After a role is revoked, C({}).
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
