---
# Without this, a playbook that matches no hosts would succeed.
- name: Check the inventory
  hosts: all:localhost
  gather_facts: false
  strategy: ansible.builtin.linear
  tasks:
    - name: Require the groups of an installer
      ansible.builtin.assert:
        that: (groups | muster.cluster.cluster_groups).k8s_cluster | length > 0
        fail_msg: >-
          The inventory has no host in kubespray's groups (kube_control_plane, kube_node) or in
          openshift-ansible's (masters, nodes, workers). Give the cluster's inventory with -i.
        quiet: true
      run_once: true  # noqa: run-once[task]
      when: groups.new_workers is undefined
