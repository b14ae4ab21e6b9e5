# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_serviceaccount. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_serviceaccount
short_description: Manage a ServiceAccount
version_added: 0.1.0
description: Secrets are added to those that the account has, and none is taken away.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.state
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  name:
    description: The name of the account.
    type: str
    required: true
  namespace:
    description: Its namespace.
    type: str
    required: true
  secrets:
    description: The names of Secrets that its pods may mount.
    type: list
    elements: str
  image_pull_secrets:
    description: The names of Secrets with which its pods pull images.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Create the router's account
  muster.cluster.oc_serviceaccount:
    name: router
    namespace: default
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
        - The account, as the one item. One that is missing under C(state=list) is C({}). After a
          deletion this is C({}) itself.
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
