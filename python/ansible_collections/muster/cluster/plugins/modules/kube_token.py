# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_token. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_token
short_description: Get a bootstrap token and the kubeadm join line, or a service account's token
version_added: 0.2.0
description:
  - Gives a bootstrap token such as C(kubeadm token create) makes, with the CA's hash and the
    C(kubeadm join) line. If the cluster has the ConfigMap C(kube-public/cluster-info), the task
    returns once that is signed for the token.
  - A token that this module made with the same O(ttl) is reused while over half of its life is
    left. Other tokens are never reused, changed or deleted.
  - With O(service_account) it gives a new token of that account, as C(kubectl create token) does.
    The cluster stores nothing for it, so the task reports no change.
notes:
  - The result holds the token. Set C(no_log) on the task if the play runs with C(-v).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.connection.once
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  ttl:
    description:
      - How long a new token lives, in seconds or as a duration such as V(90m), V(1h30m) or V(7d).
      - The default for a bootstrap token is V(24h), and with V(0) it never expires.
      - The default for an account's token is V(1h), and the least is V(10m). The server may grant
        less than is asked.
    type: raw
  service_account:
    description: The account whose token to give, instead of a bootstrap token. It is waited for.
    type: str
  namespace:
    description: The namespace of O(service_account). The default is the context's.
    type: str
seealso:
  - module: muster.cluster.kube_node
"""

EXAMPLES = r"""
- name: Get the join line from the first master
  muster.cluster.kube_token:
  delegate_to: "{{ groups.kube_control_plane[0] }}"
  register: join

- name: Join the cluster
  ansible.builtin.command:
    cmd: "{{ join.join_command }}"
    creates: /etc/kubernetes/kubelet.conf
  no_log: true

- name: Get a token for the deployer
  muster.cluster.kube_token:
    service_account: deployer
    namespace: platform
    ttl: 2h
  register: deployer
"""

RETURN = r"""
msg:
  description: One line on what was done, or what went wrong.
  returned: always
  type: str
  sample: 1 unchanged
token:
  description: The token. In check mode it is null, unless an existing one is reused.
  returned: success
  type: str
expires:
  description: When it ends, or null if it never does.
  returned: success
  type: str
  sample: "2026-03-02T09:30:00Z"
ca_cert_hash:
  description: The value for C(--discovery-token-ca-cert-hash), or null if no CA is known.
  returned: for a bootstrap token
  type: str
  sample: sha256:8cb2de97839780a412b93877f8507ad6c94f73add17d5d7058e91741c9d5ec78
ca_cert_hashes:
  description: The same for each certificate of the CA bundle. RV(ca_cert_hash) is the first.
  returned: for a bootstrap token
  type: list
  elements: str
join_command:
  description:
    - The C(kubeadm join) line for a worker, or null if no CA is known.
    - In check mode it has the word V(TOKEN) in place of a token that is not made yet.
  returned: for a bootstrap token
  type: str
objects:
  description: The bootstrap token's Secret, and what was done to it.
  returned: once the options have been checked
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
      description: Its namespace.
      type: str
    name:
      description: Its name, which holds only the token's public half.
      type: str
    action:
      description: V(created) or V(unchanged).
      type: str
unconfirmed:
  description: A creation that got no answer and may have landed, in the form of RV(objects).
  returned: when the server failed during the write
  type: list
  elements: dict
server:
  description: The API server's URL.
  returned: once a kubeconfig has been read
  type: str
cause:
  description: A stable name for what went wrong.
  returned: on failure
  type: str
  sample: object_not_ready
fix:
  description: What to do about it.
  returned: on failure
  type: str
"""
