---
- name: Ask the API server of {{ live_master_candidate }}
  muster.cluster.kube_wait:
    stage: auth
    timeout: "{{ live_master_queue[0][1] }}"
  module_defaults:
    group/muster.cluster.kube: "{{ live_master_options }}"
  delegate_to: "{{ live_master_delegate }}"
  become: "{{ live_master_delegate != 'localhost' }}"
  register: live_master_answer
  ignore_errors: true
  ignore_unreachable: true

- name: Take this master
  when: live_master_answer is reachable and live_master_answer is succeeded
  block:
    - name: Set live_master_host and live_master_connection
      ansible.builtin.set_fact:
        live_master_host: "{{ live_master_delegate }}"
        live_master_connection: "{{ live_master_options }}"
      no_log: true  # The options may hold a token.

    - name: Remember the choice for later batches
      ansible.builtin.set_fact:
        live_master_last: "{{ live_master_candidate }}"
      delegate_to: localhost
      delegate_facts: true

- name: Try the next master
  ansible.builtin.include_tasks: next.yml
  when: live_master_answer is unreachable or live_master_answer is failed
