---
- name: Choose a master
  ansible.builtin.include_role:
    name: muster.cluster.live_master

- name: Remove the mark of a finished Node
  muster.cluster.kube_node:
    name: "{{ rolling_node_name }}"
    annotations: "{{ {rolling_done_mark: none} }}"
  module_defaults:
    group/muster.cluster.kube: "{{ live_master_connection }}"
  delegate_to: "{{ live_master_host }}"
  become: "{{ live_master_host != 'localhost' }}"
