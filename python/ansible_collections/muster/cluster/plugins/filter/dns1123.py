# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: dns1123
short_description: Make a valid Kubernetes Node name
description:
  - Gives the name that M(muster.cluster.kube_hostname) would set. A valid name stays as it is.
  - Fails on a name that cannot be made valid, such as one of more than 63 characters.
version_added: 0.1.0
author: Muster maintainers (@muster)
positional: form, domain
options:
  _input:
    description: A host's name.
    type: str
    required: true
  form:
    description: How much of the name to keep. An IPv4 address always stays whole.
    type: str
    choices: [as_given, short, fqdn]
    default: as_given
  domain:
    description: The domain for a name that has none. With O(form=fqdn) it replaces any other.
    type: str
"""

EXAMPLES = r"""
# vm_10_205_centos becomes vm-10-205-centos
kube_override_hostname: "{{ inventory_hostname | muster.cluster.dns1123 }}"

# master1
short_name: "{{ 'Master1.Example.COM.' | muster.cluster.dns1123(form='short') }}"
"""

RETURN = r"""
_value:
  description: The Node name.
  type: str
"""

from typing import Any

from ansible.errors import AnsibleFilterError

from ..plugin_utils.failure import Failure
from ..plugin_utils.transport import libraries


def dns1123(given: object, form: str = "as_given", domain: str | None = None) -> str:
    text = str(given)  # First, so that an undefined variable is reported as one.
    if given is None or isinstance(given, (bool, list, tuple, dict)):
        raise AnsibleFilterError(f"invalid_arguments: dns1123 takes one name, and got {text}.")
    try:
        return str(
            libraries.call("node_name", {"name": text, "form": form, "domain": domain})["value"]
        )
    except Failure as failure:
        raise AnsibleFilterError(str(failure)) from None


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"dns1123": dns1123}
