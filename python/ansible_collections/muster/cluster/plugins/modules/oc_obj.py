# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_obj. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_obj
short_description: Create, replace, delete or list objects of any kind
version_added: 0.1.0
description:
  - An update replaces the object's content. Labels and annotations that others set stay, and so
    does what the cluster filled in, such as a Service's addresses.
  - In new roles, use M(muster.cluster.kube_apply) and M(muster.cluster.kube_info).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.openshift.state
  - muster.cluster.openshift.namespace
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  kind:
    description: The kind, as C(oc get) takes it, such as C(dc), C(svc,route) or C(all).
    type: str
    required: true
  name:
    description:
      - The name of the object. C(state=present) needs it, and C(state=absent) needs it or
        C(selector).
    type: str
  selector:
    description: A label selector, in place of C(name).
    type: str
  field_selector:
    description: A field selector, in place of C(name).
    type: str
  all_namespaces:
    description: Look in every namespace.
    type: bool
    default: false
  files:
    description: Manifests on the host, of which only the first is read, as in the original.
    type: list
    elements: str
  content:
    description:
      - In place of C(files), the manifest under the key C(data), or some top-level fields of the
        object.
      - Paths such as C(spec.replicas) are refused. M(muster.cluster.oc_edit) takes those.
    type: dict
  delete_after:
    description: Delete C(files) once the objects are in place.
    type: bool
    default: false
  force:
    description:
      - Delete the object and create it again if an immutable field differs. A namespace, volume,
        claim or CustomResourceDefinition never is.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Create the router's service from a file
  muster.cluster.oc_obj:
    kind: service
    name: router
    files:
      - /tmp/router.yml

- name: List the masters
  muster.cluster.oc_obj:
    state: list
    kind: node
    selector: node-role.kubernetes.io/master=true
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
