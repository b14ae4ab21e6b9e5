---
# Requires that the masters in rolling_examined are healthy, and etcd too.

- name: Gather the masters' facts, which their Nodes' names may be made of
  ansible.builtin.setup:
    gather_subset: min
  loop: "{{ rolling_examined }}"
  loop_control:
    loop_var: rolling_master
  delegate_to: "{{ rolling_master }}"
  delegate_facts: true
  when: hostvars[rolling_master].ansible_facts.nodename is undefined

# Only the doctor finds a master's own API server behind a balancer, and etcd from its files.
- name: Require healthy API servers and etcd members
  vars:
    rolling_findings: >-
      {{ rolling_examination.findings | selectattr('area', 'in', ['api', 'etcd']) | list }}
    rolling_is_healthy: >-
      {{ rolling_examination.server is defined
         and 'error' not in rolling_findings | map(attribute='severity')
         and 'not_finished' not in rolling_findings | map(attribute='cause') }}
  muster.cluster.kube_doctor:
    fail: false
  module_defaults:
    group/muster.cluster.kube: "{{ hostvars[rolling_master].muster_connection | default({}) }}"
  loop: "{{ rolling_examined }}"
  loop_control:
    loop_var: rolling_master
  delegate_to: "{{ rolling_master }}"
  register: rolling_examination
  until: rolling_is_healthy
  failed_when: not rolling_is_healthy
  retries: "{{ rolling_timeout | int // 5 }}"
  delay: 5

- name: Require what a live master can see
  module_defaults:
    group/muster.cluster.kube: "{{ live_master_connection }}"
  delegate_to: "{{ live_master_host }}"
  become: "{{ live_master_host != 'localhost' }}"
  block:
    - name: Require healthy members of rolling_etcd
      muster.cluster.kube_wait:
        etcd: "{{ rolling_etcd }}"
        stage: ready
        timeout: "{{ rolling_timeout }}"
      when: rolling_etcd | length > 0

    - name: Require that the other masters' Nodes are Ready
      muster.cluster.kube_wait:
        objects:
          - kind: Node
            name: "{{ hostvars[rolling_master] | muster.cluster.node_name(rolling_nodes) }}"
            fresh: true
        service_accounts: []
        timeout: "{{ rolling_timeout }}"
      loop: "{{ rolling_examined | reject('eq', inventory_hostname) | list }}"
      loop_control:
        loop_var: rolling_master
