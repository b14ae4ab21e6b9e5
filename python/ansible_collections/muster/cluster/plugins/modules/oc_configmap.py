# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_configmap. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_configmap
short_description: Manage a ConfigMap
version_added: 0.1.0
description: The ConfigMap's keys become those of C(from_file) and C(from_literal).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.state
  - muster.cluster.openshift.namespace
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  name:
    description: The name of the ConfigMap.
    type: str
    required: true
  from_file:
    description: For each key, the path of a file on the host.
    type: dict
  from_literal:
    description: For each key, its text.
    type: dict
"""

EXAMPLES = r"""
- name: Store a configuration file
  muster.cluster.oc_configmap:
    name: fluentd
    namespace: openshift-logging
    from_file:
      fluent.conf: /tmp/fluent.conf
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
        - The ConfigMap, as the one item. One that is missing under C(state=list) is C({}). After a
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
