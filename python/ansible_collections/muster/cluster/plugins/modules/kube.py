# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube
short_description: Stand in for kubespray's module of the same name
version_added: 0.1.0
description:
  - Takes the calls that kubespray's roles make, and runs them on the engine of
    M(muster.cluster.kube_apply). Use that module in new roles.
  - C(export ANSIBLE_ACTION_PLUGINS=$(muster-library)) puts it in the place of kubespray's own.
  - An object whose immutable field differs is deleted and created again, unless it is a Namespace,
    a CustomResourceDefinition, a PersistentVolume or a claim.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  state:
    description: What is wanted.
    type: str
    choices:
      present: The objects in O(filename) exist, as it says.
      latest: The same as V(present).
      reloaded: The same as V(present).
      absent: The objects are gone. The task waits for their finalizers.
      stopped: The same as V(absent).
      exists: Nothing. RV(msg) says whether the objects exist.
    default: present
  filename:
    description:
      - Files, directories, patterns or URLs on the host, as a list or separated by commas.
      - With it, O(resource), O(name), O(label) and O(all) play no part.
    type: list
    elements: str
    aliases: [file, files, filenames]
  recursive:
    description: Read the subdirectories of a directory in O(filename) too.
    type: bool
    default: false
  resource:
    description:
      - The kind to delete or look for, as kubectl takes it, such as V(cm), V(deploy/web),
        V(svc,ds) or V(all).
    type: str
  name:
    description: The name of the object of kind O(resource).
    type: str
  label:
    description: A label selector for the objects of kind O(resource).
    type: str
  all:
    description:
      - Delete every object of kind O(resource) in the namespace or, with O(state=exists), look in
        every namespace.
    type: bool
    default: false
  namespace:
    description: The namespace to work in. An object in O(filename) may not name another.
    type: str
  force:
    description:
      - Fail a deletion whose file or kind is not there. Without it there is only a warning.
    type: bool
    default: false
  kubeconfig:
    description:
      - The kubeconfig's path on the host. The default is C(KUBECONFIG), then C(~/.kube/config),
        then the installer's admin file.
    type: str
  server:
    description: The API server's URL, instead of the kubeconfig's.
    type: str
  kubectl:
    description:
      - The path of kubectl, which need not exist. It is run only if it is a script that picks a
        kubeconfig or context, to ask which.
    type: str
  wait:
    description:
      - Makes no difference. As in kubectl it is not about readiness, and deletions are always
        waited for.
    type: bool
    default: false
  log_level:
    description: Makes no difference.
    type: int
    default: 0
  timeout:
    description:
      - Seconds for the whole call. kubespray's own module does not have this option.
      - Without it a fault is waited out for 60 seconds, or 15 under C(until), and the call may
        take 180. After a failure, the task's later retries and loop items wait for 2.
    type: float
"""

EXAMPLES = r"""
- name: Apply a manifest
  muster.cluster.kube:
    filename: /etc/kubernetes/addons/registry.yml
    namespace: kube-system
    state: latest

- name: Ask whether a namespace exists
  muster.cluster.kube:
    resource: namespace
    name: tools
    state: exists
  register: tools

- name: Remove an old binding
  muster.cluster.kube:
    resource: clusterrolebinding
    name: system:node-webhook
    state: absent
"""

RETURN = r"""
msg:
  description:
    - V(True) or V(False), as text, with O(state=exists). Otherwise C(success:) and what was done
      to each object, in kubectl's words.
  returned: always
  type: str
  sample: "success: serviceaccount/registry created deployment.apps/registry unchanged"
objects:
  description: The objects, as M(muster.cluster.kube_apply) returns them.
  returned: unless O(state=exists)
  type: list
  elements: dict
server:
  description: The API server's URL. C(kubeconfig) and C(context) say where it came from.
  returned: once a kubeconfig has been read
  type: str
cause:
  description: A stable name for what went wrong. It comes with C(fix) and, for a wait, C(stage).
  returned: on failure
  type: str
  sample: immutable_field
"""
