# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_doctor. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_doctor
short_description: Find out why a Kubernetes cluster is not coming up
version_added: 0.1.0
description:
  - Examines the hostname and kubelet, the clock, the host's certificates and keys, DNS, the proxy,
    etcd, every stage of the API and the host's own Node, and reports all findings together, worst
    first.
  - It needs no options on a kubeadm, OpenShift, RKE, RKE2 or k3s host. Without an administrator's
    kubeconfig it borrows the kubelet's.
  - It only reads, tries everything once and returns within ten seconds, whatever O(timeout) is.
    A check that needs longer gives the warning V(not_finished).
  - With O(etcd) and no connection option, no API server is asked.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.etcd
  - muster.cluster.attributes
  - muster.cluster.attributes.read_only
options:
  names:
    description: Host names that must resolve, without a search domain capturing or delaying them.
    type: list
    elements: str
  resolv_conf:
    description:
      - A file on the host by which to look O(names) up instead of C(/etc/resolv.conf), such as the
        one that the kubelet gives to pods. Without O(names), the API server's name is tried.
    type: path
  pki_dirs:
    description: Directories of certificates and keys to examine, instead of the installers' own.
    type: list
    elements: path
  fail:
    description: Whether a finding of error severity fails the task.
    type: bool
    default: true
notes:
  - Keys and kubeconfigs are usually root's. What the user may not read is a warning.
seealso:
  - module: muster.cluster.kube_wait
"""

EXAMPLES = r"""
# Ad hoc: ansible masters --become -m muster.cluster.kube_doctor

- name: Say why, if the cluster does not come up
  block:
    - name: Wait for the cluster
      muster.cluster.kube_wait:
  rescue:
    - name: Examine the host
      muster.cluster.kube_doctor:

- name: Check that pods will find the registry, and go on either way
  muster.cluster.kube_doctor:
    names: [registry.apps.prod.example.com]
    resolv_conf: /etc/kubernetes/pod-resolv.conf
    fail: false
  register: examination
"""

RETURN = r"""
findings:
  description: What is wrong. Errors come first, and a likely cause before its effects.
  returned: always
  type: list
  elements: dict
  contains:
    severity:
      description: V(error) if something does not work, else V(warning).
      type: str
      choices: [error, warning]
    area:
      description: The part of the examination that found it.
      type: str
      choices: [hostname, kubelet, clock, pki, dns, proxy, etcd, api, node]
    cause:
      description: A stable name for it.
      type: str
      sample: tls_stale_ca
    msg:
      description: What was seen.
      type: str
    fix:
      description: What to do about it.
      type: str
    stage:
      description: The stage of the API or of etcd that did not hold.
      returned: when it belongs to one
      type: str
    file:
      description: The certificate or kubeconfig.
      returned: in the area V(pki)
      type: str
    service:
      description: The service that should run the kubelet.
      returned: when an installed kubelet is down
      type: str
    log:
      description: The line of its log that says why, with secrets hidden. Null if there is none.
      returned: when an installed kubelet is down
      type: str
    node:
      description: The name of the host's Node.
      returned: in the area V(node), and for V(node_joined)
      type: str
    request:
      description: The name of the pending CertificateSigningRequest.
      returned: when the finding is about one
      type: str
healthy:
  description: Whether no finding is an error.
  returned: always
  type: bool
report:
  description: The findings as short lines for a terminal, then what was in order or skipped.
  returned: always
  type: list
  elements: str
server:
  description: The API server's URL.
  returned: when one was asked
  type: str
kubeconfig:
  description: The kubeconfig that was used, if any.
  returned: when an API server was asked
  type: str
context:
  description: The context that was used, if any.
  returned: when an API server was asked
  type: str
cause:
  description: The cause of the worst finding.
  returned: on failure
  type: str
fix:
  description: What to do about the worst finding.
  returned: on failure
  type: str
"""
