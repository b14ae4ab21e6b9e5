# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation of oc_csr_approve. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: oc_csr_approve
short_description: Approve the client and serving certificate requests of Nodes
version_added: 0.2.0
description:
  - Approves each kubelet's requests as they come, until its Node has registered and it has a
    serving certificate. It takes the options of both 3.11 and 4.x.
  - It verifies each request as M(muster.cluster.kube_csr) does, which is the module for new roles.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.openshift
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  nodename:
    description: The Node's name, as in 4.x. Give this or C(node_list).
    type: str
  node_list:
    description:
      - The Nodes' names, as in 3.11.
      - As that release needs, a Node that exists may bootstrap again, and C(system:admin) may ask
        in a kubelet's place.
    type: list
    elements: str
  oc_conf:
    description: What 3.11 calls C(kubeconfig).
    type: str
  addresses:
    description:
      - Further DNS names, IP addresses and networks that a serving certificate may have. The
        original lacks this option.
    type: list
    elements: str
  oc_bin:
    description: Has no effect, since Muster runs no C(oc).
    type: str
  run_attempts:
    description: Has no effect. Use C(timeout).
    type: int
"""

EXAMPLES = r"""
- name: Let this worker join an OpenShift 4 cluster
  muster.cluster.oc_csr_approve:
    kubeconfig: ~/.kube/config
    nodename: worker-1.example.com
  delegate_to: localhost

- name: Let two nodes join an OpenShift 3.11 cluster
  muster.cluster.oc_csr_approve:
    oc_conf: /etc/origin/master/admin.kubeconfig
    node_list: [node1.example.com, node2.example.com]
"""

RETURN = r"""
client_approve_results:
  description:
    - A line for each client request that was approved, as C(oc) prints it.
    - With C(nodename), each begins with that name, and a last one says that the Node is present.
  returned: unless the options are wrong
  type: list
  elements: str
server_approve_results:
  description: The same for serving requests. The last says that the kubelet answers, if it does.
  returned: unless the options are wrong
  type: list
  elements: str
refused:
  description: The C(name), C(node) and C(reason) of each request that stays pending.
  returned: unless the options are wrong
  type: list
  elements: dict
rc:
  description: 0, or 1 on failure.
  returned: unless the options are wrong
  type: int
cause:
  description: A stable name for what went wrong. It comes with C(fix).
  returned: on failure
  type: str
  sample: object_missing
"""
