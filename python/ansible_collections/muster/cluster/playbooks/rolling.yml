---
# ansible-playbook -i INVENTORY muster.cluster.rolling -e rolling_reboot=true
- name: Check the inventory
  ansible.builtin.import_playbook: parts/inventory.yml

# Workers come first, because they need only one live master.
- name: Service the workers
  hosts: "{{ rolling_groups.k8s_cluster | reject('in', rolling_groups.kube_control_plane) | list }}"
  serial: "{{ rolling_serial | default(1) }}"
  strategy: ansible.builtin.linear
  any_errors_fatal: true
  become: true
  gather_facts: false
  vars:
    rolling_groups: "{{ groups | muster.cluster.cluster_groups }}"
  roles:
    - muster.cluster.rolling

- name: Service the masters
  hosts: "{{ (groups | muster.cluster.cluster_groups).kube_control_plane }}"
  serial: 1
  strategy: ansible.builtin.linear
  any_errors_fatal: true
  become: true
  gather_facts: false
  roles:
    - muster.cluster.rolling

- name: End the job, so that the next run starts afresh
  hosts: "{{ (groups | muster.cluster.cluster_groups).k8s_cluster }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Forget which Nodes are done
      ansible.builtin.import_role:
        name: muster.cluster.rolling
        tasks_from: forget.yml
