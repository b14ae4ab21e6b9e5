# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_secret. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_secret
short_description: Manage a Secret
version_added: 0.1.0
description:
  - The Secret's keys become those of C(files) or C(contents). With neither, an existing Secret
    keeps its keys.
  - Values are in the result only under C(state=list) or C(decode), and never in a diff.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.state
  - muster.cluster.openshift.namespace
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  name:
    description: The name of the Secret. Only C(state=list) can do without it.
    type: str
  type:
    description: Its type. A lone key C(.dockercfg) or C(.dockerconfigjson) implies one.
    type: str
  annotations:
    description: Annotations to set.
    type: dict
  files:
    description: Keys from files on the host. Each item has C(name), the key, and C(path).
    type: list
    elements: dict
  contents:
    description:
      - In place of C(files), keys from text. Each item has C(path), whose last part is the key, and
        C(data).
    type: list
    elements: dict
  delete_after:
    description: Delete C(files) once the Secret is in place.
    type: bool
    default: false
  decode:
    description: Return the values as text, in C(module_results.decoded).
    type: bool
    default: false
  force:
    description:
      - Delete the Secret and create it again if an immutable field, such as its type, differs.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Store the registry's certificate
  muster.cluster.oc_secret:
    name: registry-certificates
    files:
      - name: registry.crt
        path: /etc/origin/master/registry.crt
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
    exists:
      description: Whether something was found.
      type: bool
    decoded:
      description: The text of each key with C(decode), and otherwise empty.
      type: dict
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
