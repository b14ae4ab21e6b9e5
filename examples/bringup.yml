---
- name: Bring up the masters
  hosts: kube_control_plane
  become: true
  gather_facts: false
  tasks:
    - name: Give each host a name that Kubernetes accepts
      muster.cluster.kube_hostname:
        restart_kubelet: true
      register: naming

    - name: Show the names
      ansible.builtin.debug:
        msg: "{{ naming.previous }} -> {{ naming.node_name }}"
      when: naming.previous != naming.node_name

    # An installer's roles would start the control plane here.

    - name: Wait for the control plane
      muster.cluster.kube_wait:
      register: waiting

    - name: Show the stages
      ansible.builtin.debug:
        msg: |-
          {% for stage in waiting.stages %}
          {{ '%-16s %5.2f s  %s' | format(stage.name, stage.seconds, stage.seen) }}
          {% endfor %}
      run_once: true  # noqa: run-once[task]

    - name: Create the namespace, unless it exists
      muster.cluster.kube_apply:
        state: created
        definition:
          apiVersion: v1
          kind: Namespace
          metadata:
            name: platform

    - name: Create the deployer's account
      muster.cluster.kube_apply:
        namespace: platform
        definition:
          - apiVersion: v1
            kind: ServiceAccount
            metadata:
              name: deployer
          - apiVersion: rbac.authorization.k8s.io/v1
            kind: RoleBinding
            metadata:
              name: deployer
            roleRef:
              apiGroup: rbac.authorization.k8s.io
              kind: ClusterRole
              name: edit
            subjects:
              - kind: ServiceAccount
                name: deployer
                namespace: platform
      register: account

    - name: Show what was written
      ansible.builtin.debug:
        msg: |-
          {% for object in account.objects %}
          {{ object.kind }} {{ object.name }}: {{ object.action }}
          {% endfor %}
      when: account is changed  # noqa: no-handler
