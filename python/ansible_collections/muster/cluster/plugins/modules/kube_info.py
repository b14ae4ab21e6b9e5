# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_info. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_info
short_description: Get or list Kubernetes objects
version_added: 0.1.0
description:
  - Reads one object, or a list of them in pages of 500, once the API server is ready.
  - An object that does not exist gives an empty list. A server that cannot be reached and a
    missing right are failures, and so is an unknown kind without O(allow_missing_kind).
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.selector
  - muster.cluster.connection
  - muster.cluster.attributes
  - muster.cluster.attributes.read_only
notes:
  - The server's warnings, such as that a kind is deprecated, are shown once each.
  - Secrets come back with their values. Set C(no_log) on a task that reads them.
"""

EXAMPLES = r"""
- name: Read CoreDNS's configuration
  muster.cluster.kube_info:
    kind: cm
    name: coredns
    namespace: kube-system
  register: coredns

- name: List the DNS pods that are not running
  muster.cluster.kube_info:
    kind: Pod
    label_selectors:
      - k8s-app=kube-dns
    field_selectors:
      - status.phase!=Running
  register: stuck

- name: Ask whether the Prometheus operator's kinds are installed, for monitors.api_found
  muster.cluster.kube_info:
    kind: servicemonitors.monitoring.coreos.com
    namespace: monitoring
    allow_missing_kind: true
  register: monitors
"""

RETURN = r"""
resources:
  description: The objects as the server holds them, each with its C(apiVersion) and C(kind).
  returned: success
  type: list
  elements: dict
api_found:
  description: Whether the server has every kind in O(kind). See O(allow_missing_kind).
  returned: success
  type: bool
  version_added: 0.2.0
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
