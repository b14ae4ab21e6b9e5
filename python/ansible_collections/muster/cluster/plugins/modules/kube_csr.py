# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_csr. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_csr
short_description: Verify and approve the certificate requests of kubelets
version_added: 0.2.0
description:
  - Approves the pending client and serving requests of the named Nodes' kubelets.
  - It verifies the signer, subject, usages, key and signature of each, who asked, and that every
    name and address is the Node's own or in O(addresses).
  - Whatever else is pending for those Nodes stays so, and is listed in RV(refused). It never denies
    a request, and never touches another Node's.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.connection.once
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  nodes:
    description:
      - The Nodes' names. They need not have registered yet.
      - The default is the Node of the play's host, also under C(delegate_to), as for
        M(muster.cluster.kube_node).
    type: list
    elements: str
  addresses:
    description:
      - Further DNS names, IP addresses and networks, such as V(192.0.2.0/24), that a serving
        certificate of any of O(nodes) may have.
      - What belongs to another Node or to the API server passes only if it is listed exactly.
    type: list
    elements: str
  trust_node_addresses:
    description:
      - Whether the addresses in a Node's status, which its kubelet writes, count as its own.
      - With V(false), only the Node's name and O(addresses) do.
    type: bool
    default: true
  rejoin:
    description:
      - Let a bootstrap identity have a client certificate for a Node whose kubelet is reporting,
        as when the machine has only just been reset.
      - Whoever holds that identity can then take over the Node and read its pods' Secrets.
    type: bool
    default: false
  wait:
    description:
      - Approve requests as they come, until every Node has registered and its kubelet has a serving
        certificate. At O(timeout) the task fails with what is missing.
      - Check mode does not wait.
    type: bool
    default: false
notes:
  - O(nodes) that is given but empty or null, as from an unset variable, is refused.
seealso:
  - module: muster.cluster.kube_node
  - module: muster.cluster.kube_wait
"""

EXAMPLES = r"""
- name: Approve this host's requests as its kubelet makes them
  muster.cluster.kube_csr:
    wait: true
  delegate_to: "{{ groups['kube_control_plane'][0] }}"

- name: Approve what two Nodes have pending, for addresses in one network only
  muster.cluster.kube_csr:
    nodes: [worker-1, worker-2]
    addresses: [192.0.2.0/24]
    trust_node_addresses: false
  register: requests
  failed_when: requests is failed or requests.refused | length > 0
"""

RETURN = r"""
msg:
  description: One line on what was done, or what went wrong.
  returned: always
  type: str
  sample: 2 approved, 0 refused
approved:
  description: The names of the requests that this task approved, or in check mode would.
  returned: unless the options are wrong
  type: list
  elements: str
  sample: [csr-8b2kq]
refused:
  description: The Nodes' requests that stay pending.
  returned: unless the options are wrong
  type: list
  elements: dict
  contains:
    name:
      description: The request's name.
      type: str
    node:
      description: The Node that it names, or that made it.
      type: str
    reason:
      description: All that speaks against it.
      type: str
      sample: IP:192.0.2.7 belongs to Node worker-2
objects:
  description: The requests that passed, as M(muster.cluster.kube_apply) returns its objects.
  returned: unless the options are wrong
  type: list
  elements: dict
  contains:
    api_version:
      description: Its group and version.
      type: str
    kind:
      description: V(CertificateSigningRequest).
      type: str
    namespace:
      description: Null.
      type: str
    name:
      description: Its name.
      type: str
    action:
      description: V(approved), or V(unchanged) if something else decided it first.
      type: str
server:
  description: The API server's URL.
  returned: once a kubeconfig has been read
  type: str
cause:
  description: A stable name for what went wrong.
  returned: on failure
  type: str
  sample: object_missing
fix:
  description: What to do about it.
  returned: on failure
  type: str
"""
