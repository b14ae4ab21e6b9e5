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
          The inventory has no host in kubespray's groups (kube_control_plane, kube_node), in
          openshift-ansible's (masters, nodes, workers), in k3s-ansible's (server, agent) or in
          RKE2's (rke2_servers, rke2_agents). Give the cluster's inventory with -i. For other
          groups, give a muster.cluster.nodes source that has the option roles.
        quiet: true
      run_once: true  # noqa: run-once[task]
      when: groups.new_workers is undefined
