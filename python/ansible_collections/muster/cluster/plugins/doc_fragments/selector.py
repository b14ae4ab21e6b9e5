# GNU General Public License v3.0 or later (see LICENSE)
"""The options that say what kube_info and the lookup read."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kind:
    description:
      - The kind as kubectl takes it, such as V(ConfigMap), V(cm), V(deploy.apps), V(cm,secret) or
        V(deploy/coredns), or a category such as V(all).
    type: str
    required: true
  api_version:
    description: The group and version of the kind, if not the server's preferred one.
    type: str
  name:
    description: The name of one object. Without it, objects are listed.
    type: str
  namespace:
    description:
      - Where to look. Without it, a list covers all namespaces, and O(name) is looked for in the
        context's namespace or else in C(default).
    type: str
  label_selectors:
    description: Label selectors, which must all match.
    type: list
    elements: str
  field_selectors:
    description: Field selectors, which must all match.
    type: list
    elements: str
  allow_missing_kind:
    description:
      - Take a kind that the server does not have for one with no objects, at once, instead of
        failing.
    type: bool
    default: false
    version_added: 0.2.0
"""
