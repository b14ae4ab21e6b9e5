---
# ansible-playbook -i INVENTORY muster.cluster.rolling -e rolling_reboot=true
- name: Check the inventory
  ansible.builtin.import_playbook: parts/inventory.yml

# Workers come first, because they need only one live master.
- name: Service the workers
  hosts: "{{ rolling_groups.k8s_cluster | reject('in', rolling_groups.kube_control_plane) | list }}"
  serial: "{{ rolling_serial | default(1) }}"
  strategy: ansible.builtin.linear
  become: true
  gather_facts: false
  vars:
    rolling_groups: "{{ groups | muster.cluster.cluster_groups }}"
  tasks:
    - name: Service a batch
      ansible.builtin.import_tasks: parts/batch.yml

- name: Service the masters
  hosts: "{{ (groups | muster.cluster.cluster_groups).kube_control_plane }}"
  serial: 1
  strategy: ansible.builtin.linear
  become: true
  gather_facts: false
  tasks:
    - name: Service a batch
      ansible.builtin.import_tasks: parts/batch.yml

- name: End the job, so that the next run starts afresh
  hosts: "{{ (groups | muster.cluster.cluster_groups).k8s_cluster }}"
  strategy: ansible.builtin.linear
  gather_facts: false
  tasks:
    - name: Stop after a failure
      ansible.builtin.import_tasks: parts/stop.yml

    - name: Forget which Nodes are done
      ansible.builtin.import_role:
        name: muster.cluster.rolling
        tasks_from: forget.yml
