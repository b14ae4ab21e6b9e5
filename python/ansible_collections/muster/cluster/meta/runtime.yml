requires_ansible: ">=2.16.0"
action_groups:
  kube:
    - kube_apply
    - kube_create
    - kube_doctor
    - kube_info
    - kube_wait
