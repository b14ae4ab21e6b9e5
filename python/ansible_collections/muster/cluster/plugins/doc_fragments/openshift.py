# GNU General Public License v3.0 or later (see LICENSE)
"""What the drop-ins for openshift-ansible share.

Their pages keep to C() and M(), the markup that Ansible 2.9 can show.
"""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description: The path of a kubeconfig on the host.
    type: str
    default: /etc/origin/master/admin.kubeconfig
  debug:
    description: Has no effect. The original prints its C(oc) lines, and Muster runs none.
    type: bool
    default: false
  timeout:
    description:
      - How many seconds to wait for the API server and for what the task needs. The original lacks
        this option.
      - Without it the task waits 180 seconds, or 20 under C(until).
    type: float
notes:
  - This stands in for openshift-ansible 3.11's module of the same name.
    C(export ANSIBLE_ACTION_PLUGINS=$(muster-library)) puts it in that module's place.
  - When several masters run the task, one writes and reports the change.
  - A failure has C(cause), C(msg) and C(fix), and no C(module_results).
"""

    GRANT = r"""
options:
  state:
    description: Whether the grant is made or revoked.
    type: str
    choices: [present, absent]
    default: present
  resource_kind:
    description:
      - C(role) grants a role in C(namespace), and C(cluster-role) in the whole cluster.
      - C(scc) grants SecurityContextConstraints. On a server without them it only warns.
    type: str
    choices: [role, cluster-role, scc]
    required: true
  resource_name:
    description: The name of the role or of the SecurityContextConstraints.
    type: str
    required: true
  namespace:
    description: The namespace of the binding, with C(resource_kind=role).
    type: str
    default: default
  rolebinding_name:
    description: The binding to use. Without it, any binding that makes the grant counts.
    type: str
"""

    NAMESPACE = r"""
options:
  namespace:
    description: The namespace. C(none) means that of the kubeconfig's context.
    type: str
    default: default
"""

    STATE = r"""
options:
  state:
    description: C(present) creates or updates, C(absent) deletes, and C(list) only reads.
    type: str
    choices: [present, absent, list]
    default: present
"""
