# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_wait. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_wait
short_description: Wait until a Kubernetes cluster is ready, stage by stage
version_added: 0.1.0
description:
  - Climbs from the server's name to ready objects, in order and to one deadline, with credentials
    and certificate checks on. It also waits for a kubeconfig that has not been written yet.
  - What is normal while a cluster starts is waited out. What waiting cannot cure fails in seconds.
    Either way a failure names its stage and cause.
  - It only reads. In particular it never creates the C(default) service account.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.attributes
  - muster.cluster.attributes.read_only
options:
  stage:
    description:
      - The last stage to reach. The default is V(service_accounts), or V(objects) when O(objects)
        is given.
    type: str
    choices: [dns, tcp, tls, ready, auth, apis, namespace, service_accounts, objects]
  permissions:
    description:
      - Rights that the user must have, checked at stage V(auth).
      - Each is text such as C(create deployments.apps) or C(get pods/log), or a dictionary with
        C(verbs), C(resource) and, if needed, C(group), C(subresource), C(name) and C(namespace).
        The namespace C(*) means all of them.
    type: list
    elements: raw
  apis:
    description:
      - APIs that must be served. Each is a C(group/version), a C(group/version/Kind), a group, or
        a kind as kubectl takes it (C(certificates.cert-manager.io)).
    type: list
    elements: str
  namespace:
    description: The namespace that must exist. The default is the context's, or else C(default).
    type: str
  service_accounts:
    description: Service accounts that must exist in O(namespace).
    type: list
    elements: str
    default: [default]
  objects:
    description: Objects that must be ready.
    type: list
    elements: dict
  servers:
    description:
      - API servers to climb side by side, instead of the kubeconfig's one. An answer through a
        balancer proves only one back end.
    type: list
    elements: str
  require:
    description: How many of O(servers) must get to the last stage.
    type: str
    choices: [all, quorum, any]
    default: all
"""

EXAMPLES = r"""
- name: Wait until pods can be created in the default namespace
  muster.cluster.kube_wait:

- name: Wait for the API server alone, before a controller-manager exists
  muster.cluster.kube_wait:
    stage: ready
    timeout: 300

- name: Wait for two of three masters, and for the installer's rights on them
  muster.cluster.kube_wait:
    servers: [master1:6443, master2:6443, master3:6443]
    require: quorum
    namespace: kube-system
    permissions:
      - create daemonsets.apps
"""

RETURN = r"""
stages:
  description: The stages that hold, in order.
  returned: always
  type: list
  elements: dict
  contains:
    name:
      description: The stage.
      type: str
      sample: ready
    seconds:
      description: How long it took, from when the stage before it held.
      type: float
    seen:
      description: The evidence.
      type: str
      sample: /readyz is ok
elapsed:
  description: Seconds that the whole wait took.
  returned: always
  type: float
servers:
  description: Each server with C(ready) and, if it was seen failing, C(stage), C(cause) and C(msg).
  returned: when O(servers) is given
  type: list
  elements: dict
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
