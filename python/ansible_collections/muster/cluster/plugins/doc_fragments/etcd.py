# GNU General Public License v3.0 or later (see LICENSE)
"""The option that names an etcd cluster."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  etcd:
    description: etcd members to ask directly, each by itself.
    type: dict
    suboptions:
      endpoints:
        description: The members' client URLs. One without a scheme is C(https).
        type: list
        elements: str
        required: true
      ca_cert:
        description: The CA certificates that the members' must chain to, as a path or as PEM.
        type: str
      client_cert:
        description: A client certificate, with any chain, as a path or as PEM.
        type: str
      client_key:
        description: The key of O(etcd.client_cert), as a path or as PEM.
        type: str
"""
