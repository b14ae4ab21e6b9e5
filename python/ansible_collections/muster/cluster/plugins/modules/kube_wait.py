# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_wait. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_wait
short_description: Wait until a Kubernetes cluster is ready, stage by stage
version_added: 0.1.0
description:
  - Checks each stage from the server's name to ready objects, in order and to one deadline, with
    credentials and certificate checks on.
  - It also waits for a kubeconfig that has not been written yet.
  - What is normal while a cluster starts is waited out. What waiting cannot cure fails in seconds.
    Either way a failure names its stage and cause.
  - With O(etcd), the members are checked first, up to the stage V(ready). If no other option names
    a cluster or something in it, no API server is asked.
  - It only reads. In particular it never creates the C(default) service account.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.etcd
  - muster.cluster.objects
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
      - C(bind clusterroles/view) and C(use) name one object, and are checked in the namespace,
        although the resource is cluster-scoped.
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
  servers:
    description:
      - API servers to check side by side, instead of the kubeconfig's one. An answer through a
        balancer proves only one back end.
    type: list
    elements: str
  require:
    description: How many of O(servers), and of O(etcd.endpoints), must get to the last stage.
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

- name: Wait for a load balancer's address
  muster.cluster.kube_wait:
    namespace: ingress-nginx
    objects:
      - kind: Service
        name: ingress-nginx-controller
        jsonpath: "{.status.loadBalancer.ingress[0].ip}"

- name: Wait until an upgraded kubelet has reported, and its Node is Ready
  muster.cluster.kube_wait:
    objects:
      - kind: Node
        name: worker1
        fresh: true
        jsonpath: "{.status.nodeInfo.kubeletVersion}=v1.34.1"

- name: Wait for etcd alone, with the certificates that a broker will use
  muster.cluster.kube_wait:
    etcd:
      endpoints: [https://etcd1:2379, https://etcd2:2379, https://etcd3:2379]
      ca_cert: /etc/etcd/ca.crt
      client_cert: /etc/broker/etcd-client.crt
      client_key: /etc/broker/etcd-client.key
    require: quorum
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
  description:
    - Each C(server) with C(ready) and, if it was seen failing, C(stage), C(cause), C(msg) and
      C(fix).
  returned: when O(servers) is given
  type: list
  elements: dict
etcd:
  description: Each etcd member, in the form of RV(servers).
  returned: when O(etcd) is given
  type: list
  elements: dict
reason:
  description: Why an etcd member that was reached is of no use.
  returned: when a member of O(etcd) fails with C(etcd_unavailable)
  type: str
  choices: [no_quorum, stalled, unhealthy, not_etcd]
waiting_for:
  description:
    - Each object in the way, with C(api_version), C(kind), C(namespace), C(name) and C(reason).
  returned: on the cause C(object_not_ready)
  type: list
  elements: dict
failing_checks:
  description: The names of the checks that fail in the API server's C(/readyz).
  returned: when the server named them
  type: list
  elements: str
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
