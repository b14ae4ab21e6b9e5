# GNU General Public License v3.0 or later (see LICENSE)

from __future__ import annotations

DOCUMENTATION = r"""
name: kube
short_description: Get or list Kubernetes objects from the controller
version_added: 0.2.0
description:
  - Reads what M(muster.cluster.kube_info) reads, with the same options.
  - It runs on the controller, so that is the host whose paths and variables the options speak of.
    Relative paths start from the playbook's directory.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.selector
  - muster.cluster.connection
options:
  _terms:
    description: Kinds, or objects as C(KIND/NAME), in place of O(kind). Each is read in turn.
    type: list
    elements: str
  kind:
    description: The kind as kubectl takes it, if no term gives it.
    type: str
    required: false
  cluster_info:
    description: Ask about the server itself, in place of objects. It needs no rights.
    type: str
    choices:
      version: A map whose key C(kubernetes) has the server's C(major), C(minor) and C(gitVersion).
      api_groups: The names of the API groups that it serves.
notes:
  - Use C(query) to get a list however many objects there are. C(lookup) gives a single one bare.
  - C(module_defaults), C(environment) and C(become) do not apply to a lookup.
  - Text in the objects is never run as a template.
  - Secrets come back with their values. Set C(no_log) on a task that uses them.
seealso:
  - module: muster.cluster.kube_info
"""

EXAMPLES = r"""
- name: Show CoreDNS's configuration
  ansible.builtin.debug:
    msg: "{{ lookup('muster.cluster.kube', 'cm/coredns', namespace='kube-system').data.Corefile }}"

- name: Go through the Nodes that have a GPU
  ansible.builtin.debug:
    msg: "{{ item.status.capacity }}"
  loop: "{{ query('muster.cluster.kube', kind='Node', label_selectors=['example.com/gpu']) }}"

- name: Add the monitors if Prometheus's operator is installed
  muster.cluster.kube_apply:
    files: monitors.yaml
  when: "'monitoring.coreos.com' in lookup('muster.cluster.kube', cluster_info='api_groups')"
"""

RETURN = r"""
_list:
  description:
    - The objects as the server holds them. One that does not exist is left out.
    - With O(cluster_info), the one answer.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..plugin_utils import kubernetes_core
from ..plugin_utils.failure import Failure, Result
from ..plugin_utils.options import argument_spec, validate
from ..plugin_utils.transport import libraries
from ..plugin_utils.transport.child import Child
from ..plugin_utils.transport.slices import Slices

SPEC = argument_spec("kube_info")
ABOUT_THE_SERVER = {
    **SPEC,
    "kind": {"type": "str"},
    "cluster_info": {"type": "str", "choices": ["version", "api_groups"]},
}


class LookupModule(LookupBase):
    def run(
        self, terms: list[Any], variables: dict[str, Any] | None = None, **given: Any
    ) -> list[Any]:
        given = {name: it for name, it in given.items() if not _is_omit(it, variables or {})}
        try:
            libraries.encode([terms, given])  # So that an undefined variable is reported as one.
            subject = given.pop("cluster_info", None)
            kubernetes_core.review("lookup", given)
            if subject is not None:
                if terms or "kind" in given:
                    raise Failure.arguments("Give a kind or cluster_info, and not both.")
                options = validate(ABOUT_THE_SERVER, {**given, "cluster_info": subject})
                return [self._ask(options)["cluster_info"]]
            if terms and "kind" in given:
                raise Failure.arguments("Give the kind as a term or as kind, and not as both.")
            questions = [{**given, "kind": term} for term in terms] or [given]
            answers = [self._ask(validate(SPEC, options)) for options in questions]
            return [found for answer in answers for found in answer["resources"]]
        except Failure as failure:
            told = "{msg} ({cause})\nFix: {fix}".format_map(failure.result)
            raise AnsibleLookupError(told) from None

    def _ask(self, options: dict[str, Any]) -> Result:
        request = {"args": options}
        child = Child(self._loader.get_basedir())
        result = Slices(child, "kube_info", request, "lookup", no_log=False).to_the_end()
        for warning in result.get("warnings", []):
            Display().warning(warning)
        if result.get("failed"):
            raise Failure(result["cause"], result["msg"], result["fix"])
        return result


def _is_omit(value: object, variables: dict[str, Any]) -> bool:
    """Ansible leaves `omit` in a lookup's options: as text before 2.19, and then as an object."""
    return value == variables.get("omit") if isinstance(value, str) else repr(value) == "<<Omit>>"
