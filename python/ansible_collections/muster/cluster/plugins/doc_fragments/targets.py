# GNU General Public License v3.0 or later (see LICENSE)
"""The options that say which objects kube_patch and kube_delete are for."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kind:
    description:
      - The kind as kubectl takes it, such as V(ConfigMap), V(cm), V(deploy.apps), V(cm,secret) or
        V(deploy/coredns).
    type: str
    required: true
  api_version:
    description: The group and version of the kind, if not the server's preferred one.
    type: str
  name:
    description: The name of one object.
    type: str
  namespace:
    description: Where the objects are. The default is the context's namespace, or else C(default).
    type: str
  all_namespaces:
    description: Look in every namespace.
    type: bool
    default: false
  label_selectors:
    description: Label selectors, which must all match.
    type: list
    elements: str
  field_selectors:
    description: Field selectors, which must all match.
    type: list
    elements: str
  all:
    description: Take every object of the kind, in place of a name or selectors.
    type: bool
    default: false
notes:
  - A name, namespace or selector that is given but empty or null, as from an unset variable, is
    refused.
"""
