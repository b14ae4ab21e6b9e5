---
# Renames workers that kubeadm has joined. A Node cannot be renamed, so a new one replaces it.
# Give the host its new name in the inventory (or set kube_node_name for it), and then run:
#
#   ansible-playbook -i hosts.ini rename-node.yml --limit NEW_NAME
#
# The new Node gets the inventory's node_labels and node_taints, and nothing of the old Node's.
# If a run fails, run it again: a host that is in no cluster is renamed and joined.
- name: Replace each Node that has another name than its host should
  hosts: kube_node:!kube_control_plane
  serial: 1
  become: true
  gather_facts: false
  vars:
    old_name: "{{ subject.stdout | regex_findall('system:node:([a-z0-9.-]+)') | join }}"
    new_name: "{{ naming.node_name }}"
  roles:
    - muster.cluster.live_master
  tasks:
    - name: Check the new name before anything is changed
      muster.cluster.kube_hostname:
        rename_joined: true
        restart_kubelet: true
      check_mode: true
      changed_when: false
      register: naming

    - name: Read the name under which the host has joined, if it has
      ansible.builtin.command:
        cmd: openssl x509 -noout -subject -in /var/lib/kubelet/pki/kubelet-client-current.pem
        removes: /etc/kubernetes/kubelet.conf
      check_mode: false
      changed_when: false
      register: subject

    - name: Take the old Node out of the cluster
      when: old_name != new_name
      delegate_to: "{{ live_master_host }}"
      become: "{{ live_master_host != 'localhost' }}"
      module_defaults:
        group/muster.cluster.kube: "{{ live_master_connection }}"
      block:
        # First, so that no host leaves a cluster that it could not join again.
        - name: Get a token
          muster.cluster.kube_token:
          register: bootstrap
          no_log: true

        - name: Look for the old Node
          muster.cluster.kube_info:
            kind: Node
            field_selectors: ["metadata.name={{ old_name }}"]
          register: old

        - name: Drain it
          muster.cluster.kube_node:
            name: "{{ old_name }}"
            state: drained
          when: old.resources | length > 0

        - name: Delete it
          muster.cluster.kube_node:
            name: "{{ old_name }}"
            state: absent
          when: old.resources | length > 0

    - name: Join under the new name
      when: old_name != new_name and not ansible_check_mode
      block:
        - name: Reset the host
          ansible.builtin.command: kubeadm reset --force
          changed_when: true

        - name: Rename it
          muster.cluster.kube_hostname:

        - name: Join
          ansible.builtin.command: "{{ bootstrap.join_command }}"
          changed_when: true
          no_log: true
      rescue:
        - name: Say why, without the token
          ansible.builtin.fail:
            msg: "{{ ansible_failed_result.stderr | default(ansible_failed_result.msg) }}"

    - name: Bring the new Node into service
      when: not ansible_check_mode
      delegate_to: "{{ live_master_host }}"
      become: "{{ live_master_host != 'localhost' }}"
      module_defaults:
        group/muster.cluster.kube: "{{ live_master_connection }}"
      block:
        - name: Label and taint it
          muster.cluster.kube_node:
            name: "{{ new_name }}"
            labels: "{{ node_labels | default({}) }}"
            taints: "{{ node_taints | default([]) }}"

        - name: Wait until it is Ready
          muster.cluster.kube_wait:
            objects:
              - {kind: Node, name: "{{ new_name }}"}

        - name: Approve its serving certificate, if its kubelet asks for one
          muster.cluster.kube_csr:
            nodes: ["{{ new_name }}"]
            wait: true
