---
# ansible-playbook -i INVENTORY muster.cluster.prepare
- name: Check the inventory
  ansible.builtin.import_playbook: parts/inventory.yml

- name: Prepare the hosts for an installer
  hosts: "{{ prepare_groups.k8s_cluster + prepare_groups.etcd + prepare_newcomers }}"
  become: true
  gather_facts: false
  vars:
    prepare_groups: "{{ groups | muster.cluster.cluster_groups }}"
    # The hosts that openshift-ansible's scale-up playbooks add.
    prepare_newcomers: >-
      {{ ['new_masters', 'new_nodes', 'new_etcd', 'new_workers']
         | select('in', groups) | map('extract', groups) | flatten }}
  tasks:
    - name: Gather the facts that a Node's name may be made of
      ansible.builtin.setup:
        gather_subset: min
      register: prepare_facts
      # Ansible's own modules need a newer Python than Muster's, and most names need no facts.
      ignore_errors: "{{ inventory_hostname is not match('[0-9.]+$') }}"

    - name: Give each host a name that Kubernetes accepts
      muster.cluster.kube_hostname:
        # Most installers leave its own name to a machine that is listed by its address.
        name: >-
          {{ hostvars[inventory_hostname] | muster.cluster.node_name
             if inventory_hostname is match('[0-9.]+$') else omit }}
        state: "{{ 'present' if prepare_rename | default(true) | bool else 'checked' }}"
        restart_kubelet: "{{ prepare_restart_kubelet | default(false) }}"
      register: prepare_naming

    - name: Show the new name  # noqa: no-handler
      ansible.builtin.debug:
        msg: >-
          {{ prepare_facts.ansible_facts.ansible_nodename | default(inventory_hostname) }}
          -> {{ prepare_naming.node_name }}
      when: prepare_naming is changed

    - name: Examine the host
      muster.cluster.kube_doctor:
        names: "{{ prepare_names | default([]) }}"
        fail: false
      register: prepare_examination

    - name: Report what is wrong
      vars:
        # The installer has yet to bring these up. In check mode the rename is pending.
        prepare_pending: >-
          {{ ['kubelet', 'etcd', 'api', 'node']
             + (['hostname'] if ansible_check_mode and prepare_naming is changed else []) }}
        prepare_findings: >-
          {{ prepare_examination.findings | rejectattr('area', 'in', prepare_pending) | list }}
      ansible.builtin.debug:
        msg: "{{ prepare_findings }}"
      when: prepare_findings | length > 0
      failed_when: "'error' in prepare_findings | map(attribute='severity')"
