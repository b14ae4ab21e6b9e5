---
- name: Check that the control plane can spare this master
  ansible.builtin.include_tasks: health.yml
  vars:
    rolling_examined: "{{ rolling_other_masters or [inventory_hostname] }}"
  when: inventory_hostname in rolling_masters

- name: Drain the Node
  muster.cluster.kube_node:
    name: "{{ rolling_node_name }}"
    state: drained
    annotations: "{{ {rolling_cordon_mark: none if rolling_stays_cordoned else 'true'} }}"
    timeout: "{{ rolling_drain.timeout | default(rolling_timeout) }}"
  module_defaults:
    group/muster.cluster.kube: "{{ live_master_connection | combine(rolling_drain) }}"
  delegate_to: "{{ live_master_host }}"
  become: "{{ live_master_host != 'localhost' }}"

- name: Say what a failure from here on leaves
  ansible.builtin.debug:
    msg: >-
      {{ rolling_node_name }} is cordoned, and stays so if a step fails. Running the playbook again
      goes on from there.
  when: not ansible_check_mode

- name: Run the tasks of rolling_tasks
  ansible.builtin.include_tasks: "{{ rolling_tasks_path }}"
  when: rolling_tasks | length > 0

- name: Run the handlers that they notified
  ansible.builtin.meta: flush_handlers

- name: Reboot
  ansible.builtin.reboot:
    reboot_command: "{{ rolling_reboot_command | default(omit) }}"
    boot_time_command: "{{ rolling_boot_time_command | default(omit) }}"
    reboot_timeout: "{{ rolling_timeout }}"
  register: rolling_rebooting
  when: rolling_reboot | bool

- name: Choose a master again, since the last one may have gone down
  ansible.builtin.include_role:
    name: muster.cluster.live_master
  vars:
    live_master_timeout: "{{ rolling_timeout }}"

# A kubelet renews its Lease before it posts its status, which until then is the last boot's.
- name: Wait until the kubelet reports that the Node is Ready
  muster.cluster.kube_wait:
    objects:
      - kind: Node
        name: "{{ rolling_node_name }}"
        fresh: true
        jsonpath: >-
          {{ '{.status.nodeInfo.bootID}!=' ~ rolling_boot_id
             if rolling_rebooting is changed and rolling_boot_id else omit }}
    service_accounts: []
    timeout: "{{ rolling_timeout }}"
  module_defaults:
    group/muster.cluster.kube: "{{ live_master_connection }}"
  delegate_to: "{{ live_master_host }}"
  become: "{{ live_master_host != 'localhost' }}"
  when: not ansible_check_mode

- name: Check that this master is back
  ansible.builtin.include_tasks: health.yml
  vars:
    rolling_examined: ["{{ inventory_hostname }}"]
  when: inventory_hostname in rolling_masters and not ansible_check_mode

- name: Uncordon the Node, unless it was cordoned before
  muster.cluster.kube_node:
    name: "{{ rolling_node_name }}"
    state: "{{ 'present' if rolling_stays_cordoned else 'uncordoned' }}"
    annotations: "{{ {rolling_cordon_mark: none, rolling_done_mark: rolling_job | string} }}"
  module_defaults:
    group/muster.cluster.kube: "{{ live_master_connection }}"
  delegate_to: "{{ live_master_host }}"
  become: "{{ live_master_host != 'localhost' }}"
