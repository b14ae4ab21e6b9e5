---
- name: Choose a master for the whole batch
  run_once: true  # noqa: run-once[task]
  block:
    - name: Require a master
      ansible.builtin.assert:
        that: live_master_all | length > 0
        fail_msg: >-
          The inventory has no host in kube_control_plane or masters. For a control plane that is
          elsewhere, set muster_kubeconfig to a kubeconfig on the controller.
        quiet: true

    - name: Line up the masters
      ansible.builtin.set_fact:
        live_master_queue: "{{ live_master_attempts }}"
        live_master_passed_over: {}

    - name: Try the first master
      ansible.builtin.include_tasks: attempt.yml
