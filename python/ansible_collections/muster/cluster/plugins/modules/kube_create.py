# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_create. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_create
short_description: Make a kubectl create or oc create line idempotent
version_added: 0.1.0
description:
  - The host's own kubectl or oc renders the object in a client dry run, with no shell. The object
    then goes the way of M(muster.cluster.kube_apply), with its checks, its waiting for the server
    and its true C(changed).
  - An object that exists is left as it is, unless O(update) is set.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.connection.once
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  cmd:
    description:
      - A C(kubectl create) or C(oc create) line. It is split into words as by
        M(ansible.builtin.command), and variables such as C($HOME) are not expanded.
      - Its connection flags, such as C(--kubeconfig), C(--config), C(--context), C(--token) and
        C(--as), come before the task's options.
      - The values of C(--from-literal), C(--docker-password) and C(--token) stay out of results,
        errors and the program's own command line.
      - Give either this or O(argv).
    type: str
  argv:
    description: The line as a list of words, which need no quoting.
    type: list
    elements: str
  stdin:
    description: What C(-f -) reads.
    type: str
  chdir:
    description: The directory on the host that the line's relative paths start from.
    type: path
  namespace:
    description: The namespace for a line that names none. The default is the context's.
    type: str
  update:
    description:
      - Make an object that exists match the line, as C(| kubectl apply -f -) would.
      - A key that has left the line is removed.
    type: bool
    default: false
  wait:
    description: Wait until the objects are ready.
    type: bool
    default: false
seealso:
  - module: muster.cluster.kube_apply
"""

EXAMPLES = r"""
- name: Create the router's account, on one master, once the API server is ready
  muster.cluster.kube_create:
    cmd: oc create serviceaccount router -n default

- name: Keep the registry's credentials current
  muster.cluster.kube_create:
    cmd: >-
      kubectl create secret docker-registry pull -n apps --docker-server=registry.example.com
      --docker-username=ci --docker-password={{ registry_password | quote }}
    update: true
"""

RETURN = r"""
objects:
  description: Each object, and what was done to it.
  returned: always
  type: list
  elements: dict
  contains:
    api_version:
      description: Its group and version.
      type: str
    kind:
      description: Its kind.
      type: str
    namespace:
      description: Its namespace, or null if it belongs to the whole cluster.
      type: str
    name:
      description: Its name.
      type: str
    action:
      description: V(created), V(updated) or V(unchanged).
      type: str
    removed:
      description:
        - The path of each field that the write took away, or in check mode would.
      returned: when a field is removed
      type: list
      elements: str
      sample: [.data.password, '.spec.taints[key="spot"]']
server:
  description: The API server's URL.
  returned: once a kubeconfig has been read
  type: str
kubeconfig:
  description: The kubeconfig that was used, if any.
  returned: once a kubeconfig has been read
  type: str
context:
  description: The context that was used, if any.
  returned: once a kubeconfig has been read
  type: str
stage:
  description: The stage that did not hold.
  returned: on a failure that belongs to a stage
  type: str
cause:
  description: A stable name for what went wrong.
  returned: on failure
  type: str
  sample: tcp_refused
fix:
  description: What to do about it.
  returned: on failure
  type: str
"""
