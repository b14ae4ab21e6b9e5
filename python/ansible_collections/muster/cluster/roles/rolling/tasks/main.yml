---
- name: Require something to do
  ansible.builtin.assert:
    that: (rolling_tasks_path is file) if rolling_tasks else (rolling_reboot | bool)
    fail_msg: >-
      {{ 'rolling_tasks: there is no file ' ~ rolling_tasks_path ~ '.' if rolling_tasks else
         'Say what to do to each node, with -e rolling_tasks=FILE or -e rolling_reboot=true.' }}
    quiet: true

- name: Read the tasks without running them, so that no Node is drained for a faulty file
  ansible.builtin.include_tasks:
    file: "{{ rolling_tasks_path }}"
    apply:
      tags: [never]
      when: false
  when: rolling_tasks | length > 0

# This also keeps a node from being drained if Ansible cannot reach it.
- name: Gather facts
  ansible.builtin.setup:
    gather_subset: min

- name: Choose a master
  ansible.builtin.include_role:
    name: muster.cluster.live_master

- name: Read the Node
  muster.cluster.kube_info:
    kind: Node
    name: "{{ rolling_node_name }}"
  module_defaults:
    group/muster.cluster.kube: "{{ live_master_connection }}"
  delegate_to: "{{ live_master_host }}"
  become: "{{ live_master_host != 'localhost' }}"
  register: rolling_found

- name: Read all Nodes, since the inventory may know the hosts by their addresses
  muster.cluster.kube_info:
    kind: Node
  module_defaults:
    group/muster.cluster.kube: "{{ live_master_connection }}"
  delegate_to: "{{ live_master_host }}"
  become: "{{ live_master_host != 'localhost' }}"
  register: rolling_listed
  when: rolling_found.resources | length == 0

- name: Require the Node
  ansible.builtin.assert:
    that: rolling_matches | length > 0
    fail_msg: >-
      The cluster at {{ rolling_found.server }} has no Node {{ rolling_node_name }}. If the Node of
      {{ inventory_hostname }} has another name, set kube_node_name for this host. If it has none,
      leave the host out with --limit.
    quiet: true

- name: Pass over a Node that an earlier run finished
  ansible.builtin.debug:
    msg: >-
      {{ rolling_node_name }} had the job "{{ rolling_job }}" in a run that stopped before its end.
      To do it again, give rolling_job another name.
  when: rolling_marks.get(rolling_done_mark) == rolling_job | string

- name: Service the node
  ansible.builtin.include_tasks: service.yml
  when: rolling_marks.get(rolling_done_mark) != rolling_job | string
