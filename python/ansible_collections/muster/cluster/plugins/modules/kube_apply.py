# GNU General Public License v3.0 or later (see LICENSE)
"""Documentation and options of kube_apply. The action plugin of the same name runs it."""

DOCUMENTATION = r"""
module: kube_apply
short_description: Create, update or delete Kubernetes objects, once and idempotently
version_added: 0.1.0
description:
  - Reads manifests as kubectl does, waits until the API server is ready, checks every object and
    the user's rights, and only then writes what differs, in dependency order.
  - Run it on all masters. One of them writes, and only that one reports a change.
  - It removes only what an earlier apply named or the manifest replaces. That apply may be
    Muster's or kubectl's. What C(kubectl create), another command or a controller has set stays.
  - It warns when a manifest looks like a fragment, or undoes an earlier task of the same run.
author: Muster maintainers (@muster)
extends_documentation_fragment:
  - muster.cluster.connection
  - muster.cluster.connection.once
  - muster.cluster.attributes
  - muster.cluster.attributes.diff
options:
  src:
    description:
      - A file, a directory or an http(s) URL, or a list of them, read on the host.
      - Of a directory, the C(.yaml), C(.yml) and C(.json) files are read, in order of name.
      - A directory with a kustomization is rendered by the host's C(kubectl), C(oc) or
        C(kustomize). A Helm chart is refused, and is for C(kubernetes.core.helm).
    type: raw
  files:
    description:
      - A file or a directory on the controller, or a list of them, found as
        M(ansible.builtin.copy) finds its source. Directories are read as in O(src).
      - The content is never templated. A file that is encrypted with Ansible Vault is decrypted.
      - A kustomization is rendered by the controller's C(kubectl), C(oc) or C(kustomize).
    type: raw
  recursive:
    description:
      - Read the subdirectories of a directory in O(src) or O(files) too.
      - One with a kustomization is rendered as a whole. The task fails if one of those builds on
        another, as an overlay does on its base, or if there is a Helm chart among them.
    type: bool
    default: false
  definition:
    description: An object, a list of objects, or YAML or JSON text.
    type: raw
  template:
    description:
      - A Jinja template on the controller, or a list of them, found as
        M(ansible.builtin.template) finds its source.
    type: raw
  namespace:
    description:
      - The namespace of objects that name none. The default is the context's, or else C(default).
    type: str
  state:
    description: What is wanted of the objects.
    type: str
    choices:
      present: They exist, as the manifests say.
      created: They exist. One that already does is never touched.
      absent: They do not exist.
    default: present
  wait:
    description: Return only when the objects are ready or, with O(state=absent), gone.
    type: bool
    default: false
  recreate:
    description:
      - Delete and create an object whose immutable field differs, instead of failing.
      - Only the server's own validation of a field leads to that, never a webhook or a policy.
      - It is never done to a Namespace, a CustomResourceDefinition, a PersistentVolume, a claim,
        or any object whose deletion would take a claim with it. The user must be allowed to list
        claims, so that Muster can tell.
    type: bool
    default: false
  force_conflicts:
    description:
      - Put back a field of the manifest that someone else has changed, for example with
        C(kubectl edit). With V(false) the task fails as C(field_conflict) instead.
    type: bool
    default: true
  field_manager:
    description:
      - The name under which the task owns the fields that its manifests name. It removes only
        what was applied under the same name, so tasks with different names can each own a part
        of one object.
      - Without it the name is C(muster), which also carries on from C(kubectl apply).
    type: str
  prune:
    description:
      - The name of a set. Objects that an earlier run of the set applied, and this one does not
        name, are deleted once the rest is written and, with O(wait), ready.
      - With O(state=absent) the whole set is deleted, and no manifests are needed.
      - The set is recorded as an ApplySet, in a Secret of this name in O(namespace).
        V(configmap/NAME) uses a ConfigMap.
    type: str
  prune_allow:
    description:
      - Kinds that O(prune) may delete although more than the object would be lost. Otherwise they
        are left, with a warning. V(PersistentVolumeClaim) also covers what would take a claim
        with it.
    type: list
    elements: str
    choices: [Namespace, CustomResourceDefinition, PersistentVolume, PersistentVolumeClaim, Node]
  return_resources:
    description: Return the live objects in RV(resources).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Create a namespace and an account in it, unless they exist
  muster.cluster.kube_apply:
    state: created
    definition:
      - apiVersion: v1
        kind: Namespace
        metadata: {name: tools}
      - apiVersion: v1
        kind: ServiceAccount
        metadata: {name: deployer, namespace: tools}

- name: Install an add-on from a directory on the masters, and wait for its pods
  muster.cluster.kube_apply:
    src: /etc/kubernetes/addons/dns
    namespace: kube-system
    wait: true
    timeout: 300

- name: Keep an add-on to exactly what its directory has
  muster.cluster.kube_apply:
    src: /etc/kubernetes/addons/monitoring
    namespace: monitoring
    prune: monitoring

- name: Apply the role's files/monitoring, whose alerting rules are not for Jinja
  muster.cluster.kube_apply:
    files: monitoring
    recursive: true

- name: Apply a kustomize overlay that lies beside the playbook
  muster.cluster.kube_apply:
    files: shop/overlays/production

- name: Label a Secret that another task applies, and leave the rest of it alone
  muster.cluster.kube_apply:
    field_manager: backup
    definition:
      apiVersion: v1
      kind: Secret
      metadata: {name: database, namespace: tools, labels: {backup: nightly}}

- name: Store a generated password on the first run only
  muster.cluster.kube_apply:
    template: password.yml.j2
    state: created
    once: true
"""

RETURN = r"""
msg:
  description: One line on what was done, or what went wrong.
  returned: always
  type: str
  sample: 1 updated (ConfigMap mon/rules), 199 unchanged
resources:
  description:
    - The objects as the server has them when the task ends, in the order of RV(objects). A Secret
      comes without its C(data). Check mode gives those that exist, as they are.
  returned: with O(return_resources)
  type: list
  elements: dict
objects:
  description:
    - Every object, in the order of writing. After a failure, only those that were written.
  returned: once the manifests have been read
  type: list
  elements: dict
  contains:
    api_version:
      description: Its API version.
      type: str
    kind:
      description: Its kind.
      type: str
    namespace:
      description: Its namespace, or null for an object of the whole cluster.
      type: str
    name:
      description: Its name.
      type: str
    action:
      description: What was done, or in check mode would be.
      type: str
      choices: [created, updated, recreated, deleted, unchanged]
    removed:
      description:
        - The path of each field that the write took away, or in check mode would.
      returned: when a field is removed
      type: list
      elements: str
      sample: [.data.password, '.spec.taints[key="spot"]']
unconfirmed:
  description: Writes that got no answer and may have landed, in the form of RV(objects).
  returned: when the server failed during a write
  type: list
  elements: dict
problems:
  description: Each problem, with C(cause), C(msg), C(fix), C(file), C(line) and C(object).
  returned: when the checks fail
  type: list
  elements: dict
missing:
  description: The rights that the user lacks, with C(verb), C(group), C(resource), C(namespace).
  returned: when rights are missing
  type: list
  elements: dict
rbac:
  description: Objects that an administrator could apply to grant RV(missing).
  returned: when rights are missing
  type: list
  elements: dict
abridged:
  description: How many entries of RV(problems), RV(missing) and RV(objects) are left out.
  returned: when a long failure is only printed, by a play without C(register) or C(-v)
  type: str
ran_on:
  description: The host that did the work.
  returned: with O(once)
  type: str
passed_over:
  description: Hosts that could not do it, each with C(host), C(cause) and C(msg).
  returned: with O(once)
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
