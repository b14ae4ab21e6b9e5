# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_config. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_config
short_description: Write a kubeconfig for the task's own user or for a service account
version_added: 0.2.0
description:
  - Merges one context, with its cluster and user, into a kubeconfig on the host or the controller.
    The file's other contexts and the entries that they use stay as they are.
  - The file is replaced in one step, and has the mode 0600. Neither the result nor the diff holds
    a secret.
  - An account's token stays until a third of its life is left, the account is made again, the
    server's keys change or O(ttl) does.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.connection.once
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  dest:
    description:
      - The file. Missing directories are made with the mode 0700, and a symbolic link is followed.
      - A leading C(~) is the home of the user that the task runs as. With O(on_controller) it is
        that of the user who runs Ansible, and a relative path starts at the playbook.
    type: path
    default: ~/.kube/config
  name:
    description:
      - The context's name. A context of that name is renewed if it has the same cluster and
        identity. Any other is kept as C(NAME-old), with a warning.
      - The default is the name of the task's own context, or C(NAMESPACE/ACCOUNT@CLUSTER) for an
        account. If that stands for another cluster or user in O(dest), C(@HOST:PORT) is added.
        Only a cluster that was built again takes the name from the context written for it before.
    type: str
  endpoint:
    description:
      - The server's URL to write.
      - The default is the first that is no loopback address of the one in
        C(kube-public/cluster-info), the task's own, and the one that the server advertises.
      - If the server's certificate is not valid for it, the context gets a C(tls-server-name) for
        which it is, with a warning.
    type: str
  service_account:
    description: The account whose token to write, instead of the task's own. It is waited for.
    type: str
  namespace:
    description:
      - The context's namespace, and that of O(service_account).
      - The default is that of the task's context. A context that exists keeps its own.
    type: str
  ttl:
    description:
      - How long a token of O(service_account) lives, in seconds or as a duration such as V(12h) or
        V(30d). The default is V(365d), and the least is V(10m). The server may grant less.
    type: raw
  on_controller:
    description:
      - Write O(dest) on the controller. The cluster is still reached from the host.
      - It implies O(once), and cannot be used with C(async).
    type: bool
    default: false
  current:
    description: Whether to make the context the current one. Unset, it is if the file has none.
    type: bool
  owner:
    description:
      - The user, by name or uid, who is to own the file and any new directory.
      - Without it a file keeps its owner, and a new one is that of the user who writes it.
    type: str
seealso:
  - module: muster.cluster.kube_token
"""

EXAMPLES = r"""
- name: Fetch the administrator's access
  muster.cluster.kube_config:
    name: production
    on_controller: true
  become: true

- name: Let the login user run kubectl
  muster.cluster.kube_config:
    kubeconfig: /etc/kubernetes/admin.conf
    dest: ~ubuntu/.kube/config
    owner: ubuntu
  become: true

- name: Write a kubeconfig for the pipeline
  muster.cluster.kube_config:
    dest: artifacts/deployer.conf
    service_account: deployer
    namespace: platform
    endpoint: https://api.example.org:6443
    ttl: 30d
    on_controller: true
"""

RETURN = r"""
msg:
  description: One line on what was done, or what went wrong.
  returned: always
  type: str
  sample: /root/.kube/config has the context "lab", for https://api.example.org:6443
dest:
  description: The file, past any symbolic link.
  returned: success
  type: str
name:
  description: The name of the context in it.
  returned: success
  type: str
endpoint:
  description: The server's URL in that context.
  returned: success
  type: str
expires:
  description: When its certificate or token ends, or null if that is not known.
  returned: success
  type: str
  sample: "2027-03-02T09:30:00Z"
server:
  description: The URL at which the task reached the API server.
  returned: once a kubeconfig has been read
  type: str
cause:
  description: A stable name for what went wrong.
  returned: on failure
  type: str
  sample: invalid_kubeconfig
fix:
  description: What to do about it.
  returned: on failure
  type: str
"""
