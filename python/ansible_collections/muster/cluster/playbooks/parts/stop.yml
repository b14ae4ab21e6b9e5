---
# any_errors_fatal would not do: Ansible goes on to the next batch if a host was unreachable.
- name: Require that the last batch was finished
  vars:
    rolling_failed: "{{ hostvars['localhost'].rolling_unfinished | default([]) }}"
  ansible.builtin.assert:
    that: rolling_failed | length == 0
    fail_msg: Stopped, because {{ rolling_failed | join(', ') }} failed. Run again to go on.
    quiet: true
  run_once: true  # noqa: run-once[task]
