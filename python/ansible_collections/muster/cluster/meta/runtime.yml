requires_ansible: ">=2.16.0"
action_groups:
  kube:
    - kube_apply
    - kube_config
    - kube_create
    - kube_csr
    - kube_delete
    - kube_doctor
    - kube_info
    - kube_node
    - kube_patch
    - kube_token
    - kube_wait
    # The short names in library/. Ansible ignores them while that directory is not in use.
    - ansible.legacy.kube_apply
    - ansible.legacy.kube_config
    - ansible.legacy.kube_create
    - ansible.legacy.kube_csr
    - ansible.legacy.kube_delete
    - ansible.legacy.kube_doctor
    - ansible.legacy.kube_info
    - ansible.legacy.kube_node
    - ansible.legacy.kube_patch
    - ansible.legacy.kube_token
    - ansible.legacy.kube_wait
