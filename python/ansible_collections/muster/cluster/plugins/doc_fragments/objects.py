# GNU General Public License v3.0 or later (see LICENSE)
"""The option of kube_wait that names objects to wait for."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  objects:
    description:
      - Objects to wait for, by watch. All entries must hold together.
      - A failed Job or Pod, or a Deployment past its progress deadline, ends the wait at once. A
        timeout gives the state of the pods and recent warning events.
    type: list
    elements: dict
    suboptions:
      kind:
        description: The kind as kubectl takes it, such as V(Deployment), V(ds) or V(jobs.batch).
        type: str
        required: true
      api_version:
        description: The group and version of the kind, if not the server's preferred one.
        type: str
      name:
        description:
          - The object's name. Without it, every object that matches the selectors is waited for,
            and there must be at least one.
        type: str
      namespace:
        description: The objects' namespace, if not the task's.
        type: str
      all_namespaces:
        description: Look in every namespace.
        type: bool
      label_selectors:
        description: Label selectors, which must all match.
        type: list
        elements: str
      field_selectors:
        description: Field selectors, which must all match.
        type: list
        elements: str
      count:
        description: Go on once this many of the matching objects hold, whatever the others do.
        type: int
      state:
        description:
          - V(ready) goes by a rule for the kind. A kind without a rule is ready when it exists and
            its C(Ready) condition, if it has one, is true.
          - V(present) needs only that the objects exist, and V(absent) that they do not.
        type: str
        choices: [ready, present, absent]
        default: ready
      condition:
        description:
          - A status condition to wait for instead of the kind's rule. It is text such as
            V(Available) or V(Degraded=False), or a dictionary with C(type) and, if needed,
            C(status) and C(reason).
        type: raw
      jsonpath:
        description:
          - A value to wait for instead of the kind's rule, as C(kubectl wait --for=jsonpath=) takes
            it. C({.path}) waits until there is a value, C({.path}=value) until it is that one, and
            C({.path}!=value) until it is another.
          - With O(objects[].condition) or O(objects[].fresh), those must hold too.
        type: str
      fresh:
        description:
          - For Nodes. A Node counts only if its kubelet has reported since the wait began, by
            renewing its Lease or by posting its status.
          - Without it, a Node stays Ready for most of a minute after its kubelet stops.
        type: bool
"""
