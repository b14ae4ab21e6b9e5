# GNU General Public License v3.0 or later (see LICENSE)

DOCUMENTATION = r"""
module: kube_hostname
short_description: Give a host a name that Kubernetes accepts
description:
  - Makes a valid Node name of the name given, and sets it as the running and the lasting
    hostname, with or without systemd. The name is then read back.
  - Keeps the host's own lines in C(/etc/hosts) right, and stops cloud-init from putting the old
    name back. After a failure part-way, every file is as it was.
  - Fails with C(hostname_duplicate), before touching either, if another host of the inventory
    maps to the same name, even one that C(--limit) hides.
  - Fails with C(kubelet_stale_name), after the rename, for as long as a kubelet runs under an
    earlier name.
version_added: 0.1.0
author: Muster maintainers (@muster)
options:
  name:
    description:
      - The name. It is lower-cased and put in IDNA's ASCII form, and each run of other characters
        becomes a hyphen. A result of more than 63 characters is refused, never cut.
      - The default is the first that is set of the variables C(kube_override_hostname),
        C(openshift_kubelet_name_override), C(kube_node_name) and C(inventory_hostname). It is
        refused if it comes to C(localhost). Under C(delegate_to) they are the delegate's.
    type: str
  form:
    description: How much of the name to keep. An IPv4 address always stays whole.
    type: str
    choices: [as_given, short, fqdn]
    default: as_given
  domain:
    description:
      - The domain for a name that has none. With O(form=fqdn) it also replaces any other domain,
        and with O(form=short) it is not used.
    type: str
  state:
    description:
      - V(present) sets the name.
      - V(checked) changes nothing. It fails with C(hostname_invalid) if Kubernetes would reject the
        current name, and offers the valid one in RV(node_name). Capitals pass, since the kubelet
        lowers them. Duplicates and a stale kubelet are reported too.
    type: str
    choices: [present, checked]
    default: present
  restart_kubelet:
    description: Restart the service of a kubelet that runs under an earlier name.
    type: bool
    default: false
  rename_joined:
    description:
      - Rename a host even though it holds the credential of a Node of another name. It must then
        join the cluster again. Without this, the task fails with C(node_joined).
    type: bool
    default: false
attributes:
  check_mode:
    description: Can predict the outcome without changing the host.
    support: full
  diff_mode:
    description: Shows the running name and each file, before and after.
    support: full
  facts:
    description: Updates the facts that hold the hostname.
    support: full
  async:
    description: Can run in the background.
    support: full
  platform:
    description: The hosts that it works on.
    support: N/A
    platforms: linux
notes:
  - O(state=present) needs root.
seealso:
  - plugin: muster.cluster.dns1123
    plugin_type: filter
  - plugin: muster.cluster.nodes
    plugin_type: inventory
"""

EXAMPLES = r"""
- name: Give each host the name that the installer will use
  muster.cluster.kube_hostname:
  become: true

- name: Fix the name that the machine came with, and let the kubelet read it
  muster.cluster.kube_hostname:
    name: "{{ ansible_facts.nodename }}"
    form: short
    restart_kubelet: true
  become: true

- name: Stop early if Kubernetes would reject a hostname
  muster.cluster.kube_hostname:
    state: checked
"""

RETURN = r"""
node_name:
  description: The host's Node name. When O(state=checked) fails, the valid name to give it.
  returned: when there is one
  type: str
  sample: vm-10-205-centos
previous:
  description: The running name before the task.
  returned: when the host was reached
  type: str
  sample: vm_10_205_centos
files:
  description: The files that were changed, or would be.
  returned: when O(state=present) and the name is set
  type: list
  elements: str
  sample: [/etc/hostname, /etc/hosts]
installer_vars:
  description:
    - What kubespray or openshift-ansible must be given to call the Node RV(node_name). It is empty
      if they already would.
  returned: when O(state=present) and the name is set
  type: dict
  sample: {kube_override_hostname: vm-10-205-centos}
kubelet_restarted:
  description: Whether a kubelet was restarted, or would be.
  returned: when O(state=present) and the name is set
  type: bool
kubelet_name:
  description: The name under which the kubelet runs, or null if that is not known.
  returned: with the cause C(kubelet_stale_name)
  type: str
hosts:
  description: The inventory's hosts that map to RV(node_name), ten or so at most.
  returned: with the cause C(hostname_duplicate)
  type: list
  elements: str
ansible_facts:
  description: C(ansible_hostname), C(ansible_nodename), C(ansible_fqdn) and C(ansible_domain).
  returned: success
  type: dict
cause:
  description: The stable name of what went wrong.
  returned: failure
  type: str
  sample: hostname_duplicate
msg:
  description: What was seen.
  returned: failure
  type: str
fix:
  description: What to do about it.
  returned: failure
  type: str
"""
