# GNU General Public License v3.0 or later (see LICENSE)
"""The options that every module which talks to a cluster takes."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description:
      - A kubeconfig on the host, as a path, a list of paths (or paths joined by C(:)) to merge as
        kubectl does, or its content as a dictionary or as text.
      - A task that names no kubeconfig, server or credentials reads the host's C(K8S_AUTH_*)
        variables, such as E(K8S_AUTH_HOST) and E(K8S_AUTH_API_KEY), as kubernetes.core does.
      - The default is E(KUBECONFIG), then C(~/.kube/config), then the admin files of kubeadm,
        OpenShift, k3s and RKE2, then the service account of the Pod that the task runs in. A file
        that is not there yet is waited for.
      - Exec credential plugins run on the host, with no terminal and for at most 15 seconds.
      - Its C(proxy-url) is used, or else E(HTTPS_PROXY), E(HTTP_PROXY) and E(NO_PROXY).
    type: raw
  context:
    description: The kubeconfig's context to use instead of its current one.
    type: str
  server:
    description:
      - The API server's URL. It replaces the kubeconfig's.
      - With O(token) or O(client_cert) and no O(kubeconfig), no kubeconfig is read.
    type: str
  ca_cert:
    description: The CA certificates that the server's must chain to, as a path or as PEM.
    type: str
  client_cert:
    description:
      - A client certificate, with any chain, as a path or as PEM.
      - It replaces the kubeconfig's credentials.
    type: str
  client_key:
    description: The unencrypted key of O(client_cert), as a path or as PEM.
    type: str
  token:
    description: A bearer token. It replaces the kubeconfig's credentials.
    type: str
  validate_certs:
    description: Whether to check the server's certificate. Unset, the kubeconfig decides.
    type: bool
  tls_server_name:
    description: The name to ask for and to expect in the server's certificate.
    type: str
  timeout:
    description: Seconds for the whole task, waiting included. With V(0), everything is tried once.
    type: float
    default: 180
"""

    ONCE = r"""
options:
  once:
    description:
      - Run on one host of each cluster, and give that cluster's other hosts its result, reported as
        unchanged. A host that cannot tell which cluster it belongs to gets a result too, with a
        warning.
      - Without it every host runs, but one at a time may write, so the others find nothing to do.
    type: bool
    default: false
"""
